package orderfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// csvTable is the header of a CSV file and the rows below it. Cells are trimmed.
type csvTable struct {
	header csvRow
	rows   []csvRow
}

type csvRow struct {
	// number is what a spreadsheet calls the row: a cell of several lines counts once.
	number int
	cells  []string
}

// maxTitleLines bounds the search for the header.
const maxTitleLines = 50

var webAddress = regexp.MustCompile(`(?i)://|^/|[a-z0-9]\.[a-z]{2,}(:[0-9]+)?/`)

// readCSVTable splits text into cells. The header is the first row that has a
// cell item_url, and the separator is the one that makes it so.
func readCSVTable(text string) (csvTable, error) {
	text = strings.TrimRight(strings.ReplaceAll(text, "\uFEFF", ""), "\x1a")
	separators := ",;\t"
	if first, rest, _ := strings.Cut(text, "\n"); sepLine.MatchString(first) {
		// Excel does not show this line, so it is no row.
		separators, text = sepLine.FindStringSubmatch(first)[1], rest
	}
	rest := text
	for line := 0; line < maxTitleLines && rest != ""; line++ {
		for _, separator := range separators {
			cells, _ := newCSVReader(rest, separator).Read() // A line that cannot be read is no header.
			urlColumn := slices.IndexFunc(cells, func(cell string) bool { return columnKey(cell) == "item_url" })
			if urlColumn < 0 {
				continue
			}
			if err := checkTitle(text[:len(text)-len(rest)], separator, urlColumn); err != nil {
				return csvTable{}, err
			}
			rows, err := readCSVRows(rest, separator, line)
			if err != nil {
				return csvTable{}, err
			}
			return csvTable{header: rows[0], rows: rows[1:]}, nil
		}
		_, rest, _ = strings.Cut(rest, "\n")
	}
	return csvTable{}, fmt.Errorf("it is not JSON, and as CSV it has no header: none of its first %d lines has the cell item_url, "+
		"set apart by commas, semicolons or tabs", maxTitleLines)
}

var sepLine = regexp.MustCompile(`(?i)^"?sep=([,;\t|])"?[,;\t ]*$`)

func newCSVReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.TrimLeadingSpace = separator != '\t' // It would trim the tab after an empty cell.
	return reader
}

// checkTitle keeps an order from being skipped as a title, as it would be in a
// sheet that was sorted together with its header.
func checkTitle(title string, separator rune, urlColumn int) error {
	for i, line := range strings.Split(title, "\n") {
		if cells := splitLine(line, separator); urlColumn < len(cells) && webAddress.MatchString(cells[urlColumn]) {
			return fmt.Errorf("row %d: has a URL in the column item_url, but stands above the header; move it below, or remove it", i+1)
		}
	}
	return nil
}

// splitLine takes a quote inside a cell for text.
func splitLine(line string, separator rune) []string {
	reader := newCSVReader(line, separator)
	reader.LazyQuotes = true
	cells, _ := reader.Read() // It fails only for an empty line, which has no cells.
	return cells
}

// readCSVRows returns the header, which text starts with, and the rows that are
// not empty. rowsAbove is how many rows stood before text.
func readCSVRows(text string, separator rune, rowsAbove int) ([]csvRow, error) {
	var rows []csvRow
	for reader := newCSVReader(text, separator); ; {
		start := reader.InputOffset()
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		written := text[start:reader.InputOffset()]
		record := strings.TrimLeft(written, "\n")
		emptyLines := len(written) - len(record)
		row := csvRow{number: rowsAbove + emptyLines + 1}
		rowsAbove = row.number
		oneLine := !strings.Contains(strings.TrimSuffix(record, "\n"), "\n")
		switch {
		case errors.Is(err, csv.ErrBareQuote) && oneLine:
			// Google Sheets writes 27" so between tabs. LazyQuotes for the whole
			// file would let one open quote swallow the rows after it.
			cells = splitLine(record, separator)
		case err != nil:
			return nil, fmt.Errorf(`row %d: a cell that starts with " must end with one, and any " inside it must be doubled`, row.number)
		}
		for _, cell := range cells {
			row.cells = append(row.cells, trimCell(cell))
		}
		switch {
		case !slices.ContainsFunc(row.cells, func(cell string) bool { return cell != "" }):
			continue
		case len(rows) > 0 && len(cells) < len(rows[0].cells) && !strings.HasSuffix(record, "\n"):
			return nil, fmt.Errorf("row %d: has %d of the header's %d cells, and no line end; was the file cut short?",
				row.number, len(cells), len(rows[0].cells))
		case len(rows) > maxOrders:
			return nil, errTooManyOrders
		}
		rows = append(rows, row)
	}
}

// trimCell also drops the zero-width space that comes with text from a web page.
func trimCell(cell string) string {
	return strings.TrimFunc(cell, func(c rune) bool { return unicode.IsSpace(c) || c == '\u200b' })
}
