package orderfile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/width"

	"github.com/orderonce/orderonce/internal/sheet"
)

// damage is a form that a spreadsheet leaves where it has changed a cell.
type damage struct {
	form *regexp.Regexp
	// description ends the sentence "the cell looks like".
	description string
}

const monthName = `(?:Jan|Feb|M[aä]r|Mrz|Apr|Ma[yi]|Jun|Jul|Aug|Sep|O[ck]t|Nov|De[cz])`

var (
	lostValue = damage{regexp.MustCompile(`^(?:#[A-Z/0]{3,}[!?]|#N/?[AV]|#{3,}|Err:[0-9]+|=.+)$`), "a formula or its error, not a value"}
	lostText  = damage{regexp.MustCompile(`^[?\s]+$|\?{3}`), "text whose characters were lost in saving"}
	// A spreadsheet keeps 15 digits of a number, and writes zeros for the rest.
	lostDigits = damage{
		regexp.MustCompile(`^(?:[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]+|[0-9][.,][0-9]+[Ee]-?[0-9]+|[1-9][0-9]{14}0+)$`),
		"a number whose last digits a spreadsheet has dropped",
	}
	madeNumber = damage{
		regexp.MustCompile(`^(?:[0-9]+[.,]0+|[0-9]{1,3}(?:[.,'’\p{Zs}][0-9]{3})+(?:[.,]0+)?)$`),
		"an id that a spreadsheet has formatted as a number",
	}
	madeDate = damage{
		regexp.MustCompile(`^(?:[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:19|20)[0-9]{2}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}|` +
			`(?:19|20)[0-9]{2}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|(?:[0-9]{4}年)?[0-9]{1,2}月(?:[0-9]{1,2}日)?|` +
			`[0-9]{1,2}(?:-|\.? )(?i:` + monthName + `)\.?(?:[- ][0-9]{2,4})?|` + monthName + `[- ][0-9]{1,2}(?:, [0-9]{4})?)(?:[ T][0-9:]{4,8}(?: [AP]M)?)?$`),
		"text that a spreadsheet has turned into a date",
	}

	// dateName marks an option or a checkout value that is meant to hold a date.
	dateName    = regexp.MustCompile(`(?i)date|day|日`)
	textFormula = regexp.MustCompile(`^="([^"]*)"$`)
)

// damages are what the column's cells are checked for. The columns of numbers
// and times have readers of their own, which take none of these forms.
func (c column) damages() []damage {
	switch c.field {
	case "task_id", "variant_id", "account", "assigned_worker":
		return []damage{lostValue, lostText, lostDigits, madeNumber, madeDate}
	case "option", "checkout", "expected_title":
		if !dateName.MatchString(c.name) {
			return []damage{lostValue, lostText, lostDigits, madeDate}
		}
	case "site", "metadata":
		return []damage{lostValue, lostDigits}
	}
	return []damage{lostValue, lostText, lostDigits}
}

// cellText returns what a cell says. Text that is marked as meant, with the
// apostrophe that export writes or as ="007", is not checked for damage.
func (c column) cellText(cell string) (string, error) {
	if strings.ContainsFunc(cell, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		return "", fmt.Errorf("%.60q has a control character", cell)
	}
	if parts := textFormula.FindStringSubmatch(cell); parts != nil {
		return parts[1], nil
	}
	text, marked := strings.CutPrefix(cell, "'")
	for _, d := range c.damages() {
		switch {
		case !d.form.MatchString(text):
		case marked:
			return text, nil
		default:
			return "", fmt.Errorf("%.60q looks like %s; format the column as text and type the cell again, or if it is right, write %.61q",
				cell, d.description, "'"+cell)
		}
	}
	if marked && sheet.Reinterpreted(text) {
		return text, nil
	}
	return cell, nil // The apostrophe of 't Zand is part of the name.
}

var (
	// A spreadsheet saves 007 as 7, 26.0 as 26, 09:00 as 9:00 and true as TRUE.
	rewrittenText = regexp.MustCompile(`^(?:[0+][0-9]+|[0-9]+[.,][0-9]*0|[0-9]{1,2}:[0-9]{2}|true|True|false|False)$`)
	// Excel saves a date and a time without the seconds.
	withSeconds = regexp.MustCompile(` [0-9]+:[0-9]+:(?:0[1-9]|[1-5][0-9])$`)
)

// isFragile reports whether opening and saving the file could change the order's
// content in this cell, and leave no sign of damage.
func (c column) isFragile(cell string) bool {
	switch c.field {
	case "option", "checkout", "expected_title", "variant_id", "account", "assigned_worker":
		return rewrittenText.MatchString(cell) || madeDate.form.MatchString(cell)
	case "expires_at", "not_before":
		return withSeconds.MatchString(cell)
	}
	return false
}

// wholeNumber has no more than two zeros after the point: "1.000" and "1,000" are 1 or 1000.
var wholeNumber = regexp.MustCompile(`^([-+]?[0-9]+)(?:[.,]00?)?$`)

func parseWhole(text string) (int, error) {
	parts := wholeNumber.FindStringSubmatch(width.Fold.String(text))
	if parts == nil {
		return 0, fmt.Errorf("%.60q is not a whole number in plain digits", text)
	}
	n, err := strconv.ParseInt(parts[1], 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%.60q is too large", text)
	}
	return int(n), nil
}

func parseYesNo(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "1":
		return true, nil
	case "false", "no", "n", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.60q is not yes, no, true or false", text)
}

// parseDateTime takes only dates that start with the year, as 01/02/2026 is in
// January or February, and needs a time, as a date alone could mean its start or its end.
func parseDateTime(text string, zone *time.Location) (time.Time, error) {
	spelt := strings.NewReplacer("/", "-", "T", " ").Replace(text)
	for _, layout := range []string{"2006-1-2 15:04:05Z07:00", "2006-1-2 15:04Z07:00", "2006-1-2 15:04:05", "2006-1-2 15:04"} {
		if t, err := time.ParseInLocation(layout, spelt, zone); err == nil && !t.IsZero() {
			return t.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%.60q is not a year, month, day and time, as in 2026-08-01 18:00", text)
}
