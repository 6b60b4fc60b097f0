package orderfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/display"
	"github.com/orderonce/orderonce/internal/iso4217"
	"github.com/orderonce/orderonce/internal/jsontext"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// csvReader turns the rows of a CSV file into orders.
type csvReader struct{ Config }

// csvOrder is the rows that have one task_id.
type csvOrder struct {
	rows  []int
	items []trading.BasketItem
	// cells are those that describe the whole order. Any of its rows may give one.
	cells map[column]orderCell
	// faulty is true once a fault in a row was reported.
	faulty bool
}

type orderCell struct {
	row int
	// text is in the form that canonical gives, so that equal values are equal text.
	text string
}

// read returns the orders that have no fault, and the faults of the others.
func (r csvReader) read(text string) ([]entry, error) {
	table, err := readCSVTable(text)
	if err != nil {
		return nil, err
	}
	columns, err := r.readColumns(table)
	if err != nil {
		return nil, err
	}
	if slices.Contains(columns, column{field: "site"}) {
		r.Site = "" // An empty cell must not send its order to another shop than its neighbours'.
	}
	orders, faults := r.group(table, columns)
	var entries []entry
	for _, o := range orders {
		if o.faulty {
			continue
		}
		body, err := o.body(r.Site)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{line: o.rows[0], isRow: true, body: body})
	}
	if len(entries)+len(faults) == 0 {
		return nil, errors.New("there is no order in it")
	}
	r.noteFragileID(orders)
	r.noteFragileContent(table, columns)
	return entries, display.FirstFaults(faults)
}

// group makes one order of the rows that share a task_id, wherever they stand.
func (r csvReader) group(table csvTable, columns []column) (orders []*csvOrder, faults []error) {
	idColumn := slices.Index(columns, column{field: "task_id"})
	hasIDs := idColumn >= 0 && table.uses(idColumn)
	byID, currencyOf := map[string]*csvOrder{}, orderCurrencies(table, columns)
	for _, row := range table.rows {
		if slices.Equal(row.cells, table.header.cells) {
			continue // Two files were joined.
		}
		cells, rowFaults := r.readRow(row, columns, currencyOf[row.text(columns, "task_id")])
		if len(cells)+len(rowFaults) == 0 {
			continue // It has only cells that are skipped.
		}
		id := cells[column{field: "task_id"}]
		o := byID[id]
		if o == nil || id == "" {
			o = &csvOrder{cells: map[column]orderCell{}}
			byID[id], orders = o, append(orders, o)
		}
		switch {
		case len(rowFaults) > 0:
		case id == "" && hasIDs:
			rowFaults = append(rowFaults, errors.New("task_id: is empty, so the row could be an order of its own or part of the one above; fill it in"))
		default:
			rowFaults = o.add(row.number, columns, cells)
		}
		for _, fault := range rowFaults {
			o.faulty, faults = true, append(faults, fmt.Errorf("row %d: %w", row.number, fault))
		}
	}
	return orders, faults
}

// orderCurrencies gives the currency of each task_id that has one. It is needed
// before the rows are read, as the limit may stand on another row.
func orderCurrencies(table csvTable, columns []column) map[string]string {
	currencies := map[string]string{}
	for _, row := range table.rows {
		if id := row.text(columns, "task_id"); id != "" {
			currencies[id] = cmp.Or(currencies[id], row.text(columns, "currency"))
		}
	}
	return currencies
}

// text is what the row says in a plain column. It is empty for a damaged cell, which readRow reports.
func (row csvRow) text(columns []column, field string) string {
	i := slices.Index(columns, column{field: field})
	if i < 0 || i >= len(row.cells) {
		return ""
	}
	text, _ := columns[i].cellText(row.cells[i])
	return text
}

// readRow returns the cells that are not empty or skipped, in canonical form.
func (r csvReader) readRow(row csvRow, columns []column, orderCurrency string) (cells map[column]string, faults []error) {
	if len(row.cells) > len(columns) {
		return nil, []error{fmt.Errorf("has %d cells, and the header has %d; put quotes around a cell that holds the separator",
			len(row.cells), len(columns))}
	}
	r.Currency = strings.ToUpper(cmp.Or(row.text(columns, "currency"), orderCurrency, r.Currency))
	cells = map[column]string{}
	for i, cell := range row.cells {
		c := columns[i]
		if c.field == "" || cell == "" {
			continue
		}
		text, err := c.cellText(cell)
		if err == nil {
			text, err = r.canonical(c, text)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", c, err))
			continue
		}
		cells[c] = text
	}
	return cells, faults
}

// canonical checks a cell's text, and spells its value in one fixed way.
func (r csvReader) canonical(c column, text string) (string, error) {
	switch c.field {
	case "item_url":
		if !webAddress.MatchString(text) {
			return "", fmt.Errorf("%.60q is not a web address; a link is saved as the text that its cell shows", text)
		}
	case "quantity", "priority":
		n, err := parseWhole(text)
		if err == nil && n < 1 && c.field == "quantity" {
			err = fmt.Errorf("must be 1 or more, not %d; remove the row to buy none", n)
		}
		return strconv.Itoa(n), err
	case "max_total":
		limit, err := r.parseLimit(text, r.Currency)
		return limit.String(), err
	case "max_total_yen":
		limit, err := r.parseLimit(text, "JPY")
		return limit.String(), err
	case "currency":
		return parseCurrency(text)
	case "settle_currency":
		return strings.ToUpper(text), nil
	case "pay":
		pay, err := parseYesNo(text)
		return strconv.FormatBool(pay), err
	case "mode":
		return columnKey(text), nil
	case "expires_at", "not_before":
		moment, err := parseDateTime(text, r.Location)
		return moment.Format(time.RFC3339Nano), err
	}
	return text, nil
}

func parseCurrency(text string) (string, error) {
	code := strings.ToUpper(text)
	if _, known := iso4217.Decimals(code); !known {
		return "", fmt.Errorf("%.60q is not a currency code, such as USD", text)
	}
	return code, nil
}

// add takes a row's item, and its cells for the order.
func (o *csvOrder) add(row int, columns []column, cells map[column]string) (faults []error) {
	item := trading.BasketItem{Quantity: 1}
	for _, c := range columns {
		text, given := cells[c]
		if c.field == "max_total_yen" {
			c.field = "max_total" // An order has one limit, in whichever column.
		}
		switch earlier, said := o.cells[c]; {
		case !given:
		case c.ofItem():
			setItemCell(&item, c, text)
		case !said:
			o.cells[c] = orderCell{row, text}
		case earlier.text != text:
			faults = append(faults, fmt.Errorf("%s: is %.60q, but row %d gives the same order %.60q; it holds for the whole order, so give one value",
				c, text, earlier.row, earlier.text))
		}
	}
	if len(o.items) == maxItems {
		return append(faults, fmt.Errorf("the order of row %d has %d items already, which is the most", o.rows[0], maxItems))
	}
	twin := slices.IndexFunc(o.items, func(other trading.BasketItem) bool {
		return other.ItemURL == item.ItemURL && other.VariantID == item.VariantID && maps.Equal(other.Options, item.Options)
	})
	switch {
	case item.ItemURL == "":
		return append(faults, errors.New("item_url: is empty"))
	case twin >= 0:
		return append(faults, fmt.Errorf("has the same task_id and item as row %d; keep one row, with the whole quantity", o.rows[twin]))
	}
	o.rows, o.items = append(o.rows, row), append(o.items, item)
	return faults
}

// maxItems is the limit of an intent's items.
const maxItems = 50

func setItemCell(item *trading.BasketItem, c column, text string) {
	switch c.field {
	case "item_url":
		item.ItemURL = text
	case "quantity":
		item.Quantity, _ = strconv.Atoi(text) // canonical wrote it.
	case "variant_id":
		item.VariantID = text
	case "expected_title":
		item.ExpectedTitle = text
	case "option":
		item.Options = withValue(item.Options, c.name, text)
	}
}

func withValue(values map[string]string, name, value string) map[string]string {
	if values == nil {
		values = map[string]string{}
	}
	values[name] = value
	return values
}

// compareItems must never change, or a sheet would conflict with the tasks that it made.
func compareItems(a, b trading.BasketItem) int {
	options := func(item trading.BasketItem) string { return fmt.Sprintf("%q", item.Options) } // fmt sorts a map's keys.
	return cmp.Or(cmp.Compare(a.ItemURL, b.ItemURL), cmp.Compare(a.VariantID, b.VariantID), cmp.Compare(options(a), options(b)))
}

// body is the order as the API takes it.
func (o *csvOrder) body(defaultSite string) (_ []byte, err error) {
	// The queue compares items in their order, which must not change when the sheet is sorted.
	items := slices.SortedFunc(slices.Values(o.items), compareItems)
	req, intent := orderqueue.Request{Site: defaultSite}, trading.Intent{Items: items}
	for c, cell := range o.cells {
		switch text := cell.text; c.field {
		case "task_id":
			req.ID = text
		case "site":
			req.Site = text
		case "mode":
			req.Mode = orderqueue.Mode(text)
		case "account":
			req.Account = text
		case "assigned_worker":
			req.AssignedWorker = text
		case "settle_currency":
			req.SettleCurrency = text
		case "priority":
			req.Priority, err = strconv.Atoi(text)
		case "expires_at":
			req.ExpiresAt, err = time.Parse(time.RFC3339Nano, text)
		case "not_before":
			req.NotBefore, err = time.Parse(time.RFC3339Nano, text)
		case "kind":
			req.Kind = text
		case "metadata":
			req.Metadata = withValue(req.Metadata, c.name, text)
		case "max_total":
			intent.MaxTotal, err = orderqueue.ParseMoney(text)
		case "checkout":
			intent.Checkout = withValue(intent.Checkout, c.name, text)
		case "pay":
			if text == "false" {
				intent.Pay = new(false)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	req.Intent, err = EncodeIntent(intent)
	if err != nil {
		return nil, err
	}
	return jsontext.Encode(req)
}

var leadingZero = regexp.MustCompile(`^0[0-9]+$`)

// noteFragileID warns of the one damage that cannot be seen afterwards: 007 that has become 7.
func (r csvReader) noteFragileID(orders []*csvOrder) {
	for _, o := range orders {
		if id := o.cells[column{field: "task_id"}]; leadingZero.MatchString(id.text) {
			r.notef("row %d: a spreadsheet that opens this file may drop the zeros from the task_id %s. Saved so, the row would be "+
				"a new order. An id that starts with a letter is safe.", id.row, id.text)
			return
		}
	}
}

// noteFragileContent warns of the same for a row whose id is made from its content.
func (r csvReader) noteFragileContent(table csvTable, columns []column) {
	if i := slices.Index(columns, column{field: "task_id"}); i >= 0 && table.uses(i) {
		return
	}
	for _, row := range table.rows {
		for i, cell := range row.cells {
			if i < len(columns) && columns[i].isFragile(cell) {
				r.notef("row %d: %s: a spreadsheet that opens this file may rewrite %.60q. Saved so, the row would be a new order, "+
					"as it has no task_id. Put later orders in a new file.", row.number, columns[i], cell)
				return
			}
		}
	}
}
