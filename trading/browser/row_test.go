package browser

import (
	"regexp"
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/amount"
)

// rowShowing returns a row in which a field with the pattern finds the text.
func rowShowing(t *testing.T, currency, numbers, pattern, text string) (*row, *field) {
	t.Helper()
	amounts, err := amount.NewFormat(currency, numbers)
	must(t, err)
	f := &field{at: profileKey{key: "it"}}
	if pattern != "" {
		f.pattern = regexp.MustCompile(pattern)
	}
	return &row{site: &Site{profile: &Profile{amounts: amounts}}, match: match{Each: map[string][]match{"it": {{Text: text}}}}}, f
}

func TestAPatternCannotCutAnAmountOrDropItsCountry(t *testing.T) {
	const refused = 0
	for _, c := range []struct {
		currency, numbers, pattern, text string
		want                             int64
	}{
		{"JPY", "", `(\d+)円`, "800円", 800},
		{"JPY", "", `(\d+)円`, "12,800円", refused},
		{"JPY", "", `(\d+)円`, "１２，800円", refused},
		{"JPY", "", `([\d,]+)円`, "2点 12,800円", 12800},
		{"JPY", "", `¥([\d,]+)`, "¥1,980.00", 1980},
		{"USD", "", `\$([\d.]+)`, "$234.50", 23450},
		{"USD", "", `\$([\d.]+)`, "$1,234.50", refused},
		{"USD", "", `\$(\d+)`, "$12.05", refused},
		{"USD", "", `\$(\d+)`, "$12,000", refused},
		{"USD", "", `\$[\d,.]+`, "Total US$12.50", 1250},
		{"USD", "", `\$[\d,.]+`, "Total CA$12.50", refused},
		{"EUR", "1 234,56", `([\d,]+) €`, "1 234,56 €", refused},
		{"EUR", "1 234,56", `([\d,]+) €`, "Articles : 2 34,56 €", 3456},
		{"EUR", "1.234,56", `([\d.,]+) €`, "1 234,56 €", refused},
		{"EUR", "1.234,56", `([\d.,]+) €`, "01.03.2026 199,00 €", 19900},
		{"EUR", "1.234,56", `([\d.,]+) €`, "Bestellung 10422 199,00 €", 19900},
		{"EUR", "1.234,56", `([\d.,]+) €`, "MwSt. 31,77 199,00 €", 19900},
		{"CHF", "", `CHF ([\d.]+)`, "CHF 1’234.50", refused},
		{"JPY", "", `([\d,]+)円`, "数量 2 800円", 800},
		{"USD", "", `\$[\d,.]+`, "Total CAD$12.50", refused},
		{"USD", "", `\$[\d,.]+`, "Total CDN$12.50", refused},
	} {
		r, f := rowShowing(t, c.currency, c.numbers, c.pattern, c.text)
		if got := r.amount(f); got.Minor != c.want || (r.err != nil) != (c.want == refused) {
			t.Errorf("%s reads %q as %s, %v; want %d", c.pattern, c.text, got, r.err, c.want)
		}
	}
}

func TestACountIsOneWholeNumber(t *testing.T) {
	const refused = 0
	for _, c := range []struct {
		pattern, text string
		want          int64
	}{
		{"", "数量: 2", 2}, {"", "× 2", 2}, {"", "Qty.2", 2}, {"", "Qty. 2", 2}, {"", "2.00", 2}, {`^(\d+)x`, "2x 4 cm tile", 2},
		{"", ".5 kg", refused}, {"", "1½", refused}, {"", "1万", refused}, {"", "₹499", refused}, {`(\d+) pcs`, "1,002 pcs", refused},
	} {
		r, f := rowShowing(t, "USD", "", c.pattern, c.text)
		if got := r.count(f); got != c.want || (r.err != nil) != (c.want == refused) {
			t.Errorf("%q reads as %d, %v; want %d", c.text, got, r.err, c.want)
		}
	}
}

func TestADeadlineWithoutATimeLastsToTheEndOfItsDay(t *testing.T) {
	for text, want := range map[string]string{"2026/8/1まで": "2026-08-01 23:59:59", "2026/8/1 15:00まで": "2026-08-01 15:00:00"} {
		r, f := rowShowing(t, "JPY", "", "", text)
		r.site.cfg.Now, f.dates.zone = time.Now, time.UTC
		if got := r.deadline(f).Format(time.DateTime); got != want {
			t.Errorf("%s reads as %s, %v", text, got, r.err)
		}
	}
}
