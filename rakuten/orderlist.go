package rakuten

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

var orderNumberForm = regexp.MustCompile(`^(\d{1,12})-(\d{8})-\d{1,20}$`)

// orderNumber is what the text {shop id}-{YYYYMMDD}-{serial} tells.
type orderNumber struct {
	shopID int64
	day    time.Time
}

func parseOrderNumber(text string) (orderNumber, error) {
	if parts := orderNumberForm.FindStringSubmatch(text); parts != nil {
		shopID, _ := strconv.ParseInt(parts[1], 10, 64) // Twelve digits always fit.
		if day, err := time.ParseInLocation("20060102", parts[2], japan()); err == nil {
			return orderNumber{shopID: shopID, day: day}, nil
		}
	}
	return orderNumber{}, fmt.Errorf("the order number %q is not {shop id}-{YYYYMMDD}-{serial}", shorten(text))
}

type orderListData struct {
	OrdersFound scalar        `json:"ordersFound"`
	PageSize    scalar        `json:"pageSize"`
	OrderList   []listedOrder `json:"orderList"`
}

type listedOrder struct {
	OrderNumber scalar          `json:"orderNumber"`
	ShopName    lenientScalar   `json:"shopName"`
	OrderDate   lenientScalar   `json:"orderDate"`
	Items       json.RawMessage `json:"items"`
}

type listedItem struct {
	ItemName  lenientScalar `json:"itemName"`
	ItemPrice lenientScalar `json:"itemPrice"`
	ItemUnits lenientScalar `json:"itemUnits"`
	ItemURL   lenientScalar `json:"itemUrl"`
}

// ReadOrders reads the page of the order list that has the given number,
// counted from 1. The list shows neither totals nor states. Raw is the page's
// orderListData, which holds personal details.
//
// A caller may conclude from the result that an order does not exist, so the
// page must hold exactly as many orders as its own counts promise, and every
// one must have a number. Anything else is [trading.ErrNotUnderstood]. What else
// of an order cannot be read is left zero.
func ReadOrders(page evidence.Page, number int) (trading.OrderPage, error) {
	result := trading.OrderPage{Page: page}
	if err := checkPageNumber(number); err != nil {
		return result, err
	}
	raw, err := findOrderList(page)
	if err != nil {
		return result, err
	}
	orders, last, err := decodeOrderList(raw, number)
	if err != nil {
		return result, notUnderstood("order list, page %d: %v", number, err)
	}
	return trading.OrderPage{Orders: orders, Last: last, Raw: raw, Page: page}, nil
}

func checkPageNumber(number int) error {
	if number < 1 || number > 1<<20 {
		return fmt.Errorf("the order list has no page %d: pages count from 1", number)
	}
	return nil
}

func findOrderList(page evidence.Page) (json.RawMessage, error) {
	doc, err := parsePage(page)
	if err != nil {
		return nil, err
	}
	var state struct {
		List json.RawMessage `json:"orderListData"`
	}
	if json.Unmarshal(doc.state(), &state) != nil || len(state.List) == 0 || state.List[0] != '{' {
		return nil, notUnderstood("order list: no window.__INITIAL_STATE__ with orderListData")
	}
	return state.List, nil
}

func decodeOrderList(raw json.RawMessage, number int) (orders []trading.Order, last bool, err error) {
	var data orderListData
	if err := json.Unmarshal(raw, &data); err != nil {
		return nil, false, err
	}
	last, err = data.checkCounts(number)
	if err != nil {
		return nil, false, err
	}
	for i, listed := range data.OrderList {
		order, err := listed.order()
		if err != nil {
			return nil, false, fmt.Errorf("order %d: %w", i+1, err)
		}
		orders = append(orders, order)
	}
	// The site does not promise this order. Callers stop paging at the first old
	// order, so only a history that fits on one page may be sorted here.
	switch {
	case inOrderOfDates(orders):
	case number == 1 && last:
		slices.SortStableFunc(orders, newestFirst)
	default:
		return nil, false, errors.New("the orders are not newest first")
	}
	return orders, last, nil
}

// inOrderOfDates reports whether the orders that have a date run newest first.
func inOrderOfDates(orders []trading.Order) bool {
	dated := slices.DeleteFunc(slices.Clone(orders), func(o trading.Order) bool { return o.PlacedAt.IsZero() })
	return slices.IsSortedFunc(dated, newestFirst)
}

// newestFirst puts an order without a date at the front, so that no caller skips it as old.
func newestFirst(a, b trading.Order) int {
	if a.PlacedAt.IsZero() || b.PlacedAt.IsZero() {
		return a.PlacedAt.Compare(b.PlacedAt)
	}
	return b.PlacedAt.Compare(a.PlacedAt)
}

func (data orderListData) checkCounts(number int) (last bool, err error) {
	found, err := data.OrdersFound.count()
	if err != nil {
		return false, fmt.Errorf("ordersFound: %w", err)
	}
	size, err := data.PageSize.count()
	if err != nil || size == 0 {
		return false, fmt.Errorf("pageSize is %q", shorten(string(data.PageSize)))
	}
	if data.OrderList == nil {
		return false, errors.New("no orderList")
	}
	left := max(int64(found)-int64(number-1)*int64(size), 0)
	if want := min(left, int64(size)); int64(len(data.OrderList)) != want {
		return false, fmt.Errorf("it holds %d orders, but ordersFound %d and pageSize %d promise %d",
			len(data.OrderList), found, size, want)
	}
	return left <= int64(size), nil
}

var readableNumber = regexp.MustCompile(`^[\w-]*\d[\w-]*$`)

func (o listedOrder) order() (trading.Order, error) {
	order := trading.Order{Number: string(o.OrderNumber), ShopName: string(o.ShopName.scalar), Lines: o.lines()}
	if !readableNumber.MatchString(order.Number) {
		return trading.Order{}, fmt.Errorf("the order number is %q", shorten(order.Number))
	}
	if number, err := parseOrderNumber(order.Number); err == nil {
		order.ShopID = number.shopID
	}
	order.PlacedAt, _ = o.OrderDate.parseTime(time.UTC) // Zero means "not shown".
	return order, nil
}

// lines gives all of the order's lines or none, since some of them could be mistaken
// for the whole order.
func (o listedOrder) lines() []trading.Line {
	var items []listedItem
	if json.Unmarshal(o.Items, &items) != nil {
		return nil
	}
	var lines []trading.Line
	for _, item := range items {
		line := item.line()
		if line.Title == "" && line.ItemURL == "" {
			return nil
		}
		lines = append(lines, line)
	}
	return lines
}

func (item listedItem) line() trading.Line {
	line, link := trading.Line{Title: string(item.ItemName.scalar)}, string(item.ItemURL.scalar)
	// A link of an unknown form may well lead to the item that a task bought. It
	// is left out, like a withdrawn item's, so that it cannot rule the order out.
	switch ref, err := ParseItemURL(link); {
	case err == nil:
		line.ItemURL, line.VariantID = ref.URL(), ref.VariantID
	case errors.Is(err, errOtherCheckout):
		line.ItemURL = link
	}
	// Both are zero, which means "not shown", if they cannot be read.
	line.Quantity, _ = item.ItemUnits.count()
	line.Price, _ = item.ItemPrice.yen()
	line.PriceYen = line.Price.Minor
	return line
}
