package orderfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/orderonce/orderonce/internal/display"
)

// column is what a header cell means. The zero value is a column that is skipped.
type column struct {
	// field is a plain field's name, or option, checkout or metadata.
	field string
	// name follows the colon in option:Color, checkout:city or metadata:ref.
	name string
}

func (c column) String() string {
	if c.name == "" {
		return c.field
	}
	return c.field + ":" + c.name
}

// ofItem reports whether the column describes the row's item, and not its order.
func (c column) ofItem() bool {
	return slices.Contains([]string{"item_url", "quantity", "variant_id", "expected_title", "option"}, c.field)
}

const plainColumns = "task_id, site, item_url, quantity, variant_id, expected_title, max_total, currency, max_total_yen, pay, " +
	"mode, account, assigned_worker, priority, expires_at, not_before, kind, settle_currency"

var (
	namedColumn = regexp.MustCompile(`(?is)^(option|checkout|metadata)s?\s*[:：.](.+)$`)
	// A profile may name a value so, and the capital is then part of the name.
	camelCase = regexp.MustCompile(`^[a-z]+[A-Z]\w*$`)
	wordGap   = regexp.MustCompile(`[-_\s\p{Zs}]+`)
)

// columnKey makes "Item URL" and "item_url" the same.
func columnKey(heading string) string {
	return wordGap.ReplaceAllString(strings.ToLower(trimCell(width.Fold.String(heading))), "_")
}

func parseColumn(heading string) (column, bool) {
	parts := namedColumn.FindStringSubmatch(heading)
	if parts == nil {
		key := columnKey(heading)
		return column{field: key}, slices.Contains(strings.Split(plainColumns, ", "), key)
	}
	// An option's name is the shop's label, and a metadata name is the caller's own: both stay as typed.
	c := column{field: strings.ToLower(parts[1]), name: trimCell(parts[2])}
	if c.field == "checkout" && !camelCase.MatchString(c.name) {
		c.name = strings.Join(strings.Fields(strings.ToLower(c.name)), "_")
	}
	return c, true
}

// readColumns gives each cell of the header its meaning. An unknown column is an
// error, as a misspelt limit that was ignored would buy wrongly.
func (r csvReader) readColumns(table csvTable) ([]column, error) {
	columns := make([]column, len(table.header.cells))
	seen := map[column]bool{}
	var faults, unknown []error
	for i, heading := range table.header.cells {
		name := heading
		if heading == "" {
			name = columnLetters(i)
		}
		c, known := parseColumn(heading)
		switch {
		case slices.ContainsFunc(r.SkipColumns, func(skipped string) bool { return columnKey(skipped) == columnKey(name) }):
		case heading == "" && !table.uses(i):
		case heading == "":
			faults = append(faults, fmt.Errorf("row %d: column %s has values and no header; name it, or leave it out with %s %[2]s",
				table.header.number, name, r.option("SkipColumns")))
		case !known:
			unknown = append(unknown, fmt.Errorf("row %d: the column %.60q is unknown; rename it, or leave it out with %s %.60[2]q",
				table.header.number, name, r.option("SkipColumns")))
		case seen[c]:
			faults = append(faults, fmt.Errorf("row %d: the column %s is there twice", table.header.number, c))
		default:
			columns[i], seen[c] = c, true
		}
	}
	if len(unknown) > 0 {
		known := errors.New("the columns are " + plainColumns + ", option:NAME, checkout:NAME and metadata:NAME")
		return nil, errors.Join(known, display.FirstFaults(append(unknown, faults...)))
	}
	return columns, display.FirstFaults(faults)
}

// uses reports whether any row has something in the column.
func (t csvTable) uses(column int) bool {
	return slices.ContainsFunc(t.rows, func(row csvRow) bool { return column < len(row.cells) && row.cells[column] != "" })
}

// columnLetters names a column as a spreadsheet does: A for 0, AA for 26.
func columnLetters(index int) string {
	if index < 0 {
		return ""
	}
	return columnLetters(index/26-1) + string(rune('A'+index%26))
}
