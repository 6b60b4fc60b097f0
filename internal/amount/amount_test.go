package amount_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
)

var readable = map[string]int64{
	"31,000円":            31000,
	"３１，０００円":            31000,
	"31\u00a0000":        31000,
	"31\u202f000\u00a0円": 31000,
	"30,000円":            30000,
	"0円":                 0,
	"980":                980,
	"￥1,234,567":         1234567,
	"JP¥1,000":           1000,
	"JPY 1,000":          1000,
	"1,000 yen":          1000,
	"\n  1,000\n  円\n":   1000,
	"合計31,000円（税込）":      31000,
	"お支払い金額：　¥31,000 税込":     31000,
	"Order total: ¥31,000":   31000,
	"¥500 (tax is included)": 500,
}

// Each text is beside the cause that its error must name.
var unreadable = map[string]string{
	"":                         "no number",
	"円":                        "no number",
	"計算中":                      "no number",
	"1,000円 31,000円":           "more than one",
	"31 000円":                  "more than one",
	"31,\n000円":                "more than one",
	"31'000円":                  "more than one",
	"31、000円":                  "more than one",
	"1,000円(送料500円)":           "more than one",
	"$310":                     "another currency",
	"310 €":                    "another currency",
	"¥310 (CNY)":               "another currency",
	"310元":                     "another currency",
	"RMB ¥310":                 "another currency",
	"CN¥310":                   "before the number",
	"310 kr":                   "no 円",
	"310 ポイント":                 "no 円",
	"31.000円":                  "not whole",
	"310.00":                   "not whole",
	"3,10,00円":                 "not whole",
	"1,000\u00a0000円":          "not whole",
	"000円":                     "not whole",
	",500円":                    "before the number",
	"-1,000円":                  "before the number",
	"▲1,000円":                  "before the number",
	"¥-1,000":                  "no 円",
	"¥31k":                     "after the number",
	"¥31,":                     "after the number",
	"1,000円〜":                  "after the number",
	"1,000円 + 送料":              "after the number",
	"3万円":                      "numeral",
	"三万1,000円":                 "numeral",
	"31²円":                     "numeral",
	"٣1,000円":                  "numeral",
	"\u202e000,13円":            "invisible",
	"1,000\xff円":               "UTF-8",
	"1,000,000,000,000円":       "too large",
	"18446744073709551617 yen": "too large",
}

func TestYenIsReadInEachFormThatShopsWrite(t *testing.T) {
	for text, want := range readable {
		if got, err := amount.Yen.Parse(text); err != nil || got != orderqueue.Yen(want) {
			t.Errorf("Parse(%q) = %v, %v; want %d", text, got, err, want)
		}
	}
}

func TestYenThatCouldBeMisreadIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range unreadable {
		if got, err := amount.Yen.Parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("Parse(%q) = %v, %v; want an error about %q", text, got, err, cause)
		}
	}
}

func format(t testing.TB, currency, example string, signs ...string) *amount.Format {
	t.Helper()
	f, err := amount.NewFormat(currency, example, signs...)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestAnAmountIsReadByItsCurrencyAndNumberFormatOrNotAtAll(t *testing.T) {
	const refused = -1
	for _, tc := range []struct {
		format *amount.Format
		texts  map[string]int64
	}{
		{format(t, "USD", ""), map[string]int64{
			"$12.50": 1250, "Total: $1,234.50": 123450, "$12": 1200, "$12.5": 1250, "$0.05": 5, "US $12.50": 1250,
			"$12.50 USD": 1250, "USD 12.50": 1250, "12.50$": 1250, "$12.50 incl. tax": 1250, "TOTAL $3.00": 300,
			"$1.234": refused, "$12,50": refused, "$1.234,50": refused, "$12.50.1": refused, "$.50": refused, "$12.": refused,
			"CA$12.50": refused, "AU $12.50": refused, "$12.50 CAD": refused, "€12.50": refused, "1,250円": refused,
			"-$12.50": refused, "($12.50)": refused, "$12 50": refused, "$12.50/month": refused, "50¢": refused,
		}},
		{format(t, "EUR", "1.234,56"), map[string]int64{
			"12,50 €": 1250, "1.234 €": 123400, "€ 1.234,50": 123450, "1\u202f234,50\u00a0€": 123450, "12,50 € inkl. MwSt.": 1250,
			"12.50 €": refused, "1,234 €": refused, "1,234.50 €": refused, "12,50 $": refused,
		}},
		{format(t, "SEK", "1 234,56"), map[string]int64{"1 234,50 kr": 123450, "1 234 kr.": 123400, "12 50 kr": refused, "12 krav": refused}},
		{format(t, "CHF", "1'234.56"), map[string]int64{"CHF 1’234.50": 123450, "Fr. 12.50": 1250, "CHF 1,234.50": refused}},
		{format(t, "INR", "1,23,456.78"), map[string]int64{"₹1,23,456.50": 12345650, "Rs. 1,234": 123400, "₹12,50": refused}},
		{format(t, "CNY", ""), map[string]int64{"¥12.50": 1250, "12.50元": 1250, "1,250円": refused, "JP¥1,250": refused}},
		{format(t, "CLP", "1.234,56"), map[string]int64{"$1.234": 1234, "$1,234": refused}},
		{format(t, "KWD", "1,234.56", "KD"), map[string]int64{"KD 1.234": 1234, "1,234.500 KWD": 1234500, "KD 1,234": refused}},
	} {
		for text, want := range tc.texts {
			got, err := tc.format.Parse(text)
			if (err != nil) != (want == refused) || err == nil && got != (orderqueue.Money{Minor: want, Currency: tc.format.Currency()}) {
				t.Errorf("in %s, %q gave %v, %v; want %d", tc.format.Currency(), text, got, err, want)
			}
		}
	}
}

func TestAWrongNumberFormatNeverGivesAnotherAmount(t *testing.T) {
	formats := []*amount.Format{}
	for _, example := range []string{"1,234.56", "1.234,56", "1 234,56", "1 234.56", "1'234.56", "1,23,456.78"} {
		formats = append(formats, format(t, "EUR", example))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		whole, cents := random.Int64N(1<<random.IntN(30)), random.Int64N(2)*random.Int64N(100)
		for _, marks := range [][2]string{{",", "."}, {".", ","}, {" ", ","}, {"'", "."}, {"", "."}, {"", ","}} {
			text := strings.ReplaceAll(yen.Format(whole), ",", marks[0])
			if cents > 0 {
				text += fmt.Sprintf("%s%02d", marks[1], cents)
			}
			read := 0
			for _, f := range formats {
				got, err := f.Parse(text + " €")
				if err != nil {
					continue
				}
				read++
				if got.Minor != whole*100+cents {
					t.Fatalf("%q was read as %v", text, got)
				}
			}
			if read == 0 {
				t.Fatalf("no format reads %q", text)
			}
		}
	}
}

func TestNumbersFromAPagesDataAreExact(t *testing.T) {
	dollars := format(t, "USD", "1.234,56")
	for text, want := range map[string]string{"12.5": "12.50 USD", "12.5000": "12.50 USD", "0": "0.00 USD", "12.505": "", "1e3": "", "-1": "", "1,250": ""} {
		if got, _ := dollars.ParseNumber(text); got.String() != want {
			t.Errorf("ParseNumber(%q) = %v, want %q", text, got, want)
		}
	}
	for text, want := range map[string]string{"1250": "12.50 USD", "12.50": "", "-1": "", "1000000000000": ""} {
		if got, _ := dollars.ParseMinor(text); got.String() != want {
			t.Errorf("ParseMinor(%q) = %v, want %q", text, got, want)
		}
	}
}

func TestASignCountsOnlyIfItIsTheAmountsOwn(t *testing.T) {
	for texts, want := range map[[3]string]bool{
		{"", "4,510円", ""}: true, {"", "4,510", "円(税込)"}: true, {"合計 ￥", "4,510", ""}: true,
		{"", "4,510", "ポイント"}: false, {"500円", "4,510", ""}: false, {"", "4,510", "¥500"}: false, {"CN¥", "4,510", ""}: false,
	} {
		if got := amount.Yen.HasSign(texts[0], texts[1], texts[2]); got != want {
			t.Errorf("HasSign(%q) = %t", texts, got)
		}
	}
}

func TestAFormatThatIsNotKnownIsRefused(t *testing.T) {
	for given, cause := range map[[2]string]string{{"$", ""}: "ISO 4217", {"USD", "#,##0.00"}: "write one of", {"KWD", ""}: "two amounts"} {
		if _, err := amount.NewFormat(given[0], given[1]); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("NewFormat(%q) gave %v, want an error about %q", given, err, cause)
		}
	}
}

// FuzzParse checks that an amount is made of every digit in the text, in order:
// none is dropped, so a total is never read as less than it shows.
func FuzzParse(f *testing.F) {
	for text := range readable {
		f.Add(text)
	}
	for text := range unreadable {
		f.Add(text)
	}
	f.Add("$1,234.5")
	f.Add("0,05 €")
	formats := map[*amount.Format]string{amount.Yen: "", format(f, "USD", ""): ".", format(f, "EUR", "1.234,56"): ","}
	f.Fuzz(func(t *testing.T, text string) {
		for format, point := range formats {
			got, err := format.Parse(text)
			if err != nil {
				continue
			}
			digits := strings.Map(func(r rune) rune {
				if r >= '！' && r <= '～' {
					r += '!' - '！'
				}
				if r >= '0' && r <= '9' || string(r) == point {
					return r
				}
				return -1
			}, text)
			if point != "" {
				whole, cents, _ := strings.Cut(strings.Trim(digits, point), point)
				digits = whole + (cents + "00")[:max(2, len(cents))]
			}
			if want, err := strconv.ParseInt(digits, 10, 64); err != nil || got.Minor != want {
				t.Fatalf("%q was read as %v, but its digits are %s", text, got, digits)
			}
		}
	})
}

func TestASharedSignIsRefusedBesideAnotherCurrencysEverydayName(t *testing.T) {
	if got, err := format(t, "USD", "").Parse("$12 (Canadian dollars)"); err == nil {
		t.Errorf("Canadian dollars were read as %v", got)
	}
	for text, currency := range map[string]string{
		"CDN $12": "CAD", "Can $12": "CAD", "Mex $12": "MXN", "NTD $12": "TWD", "新台幣 $12": "TWD",
		"$12 (US)": "USD", "美金 $12": "USD", "港幣 $12": "HKD", "人民币 ¥12": "CNY", "¥12 (日圓)": "JPY",
	} {
		for _, shop := range []string{"USD", "CAD", "MXN", "TWD", "HKD", "CNY", "JPY"} {
			if got, err := format(t, shop, "").Parse(text); (err == nil) != (shop == currency) {
				t.Errorf("in %s, %q gave %v, %v", shop, text, got, err)
			}
		}
	}
}

func TestASharedSignDoesNotCountBesideAnotherCurrencysCode(t *testing.T) {
	for texts, want := range map[[3]string]bool{
		{"CAD", "$12.50", ""}: false, {"", "$12.50", "CAD"}: false, {"$", "12.50", "CAD"}: false,
		{"CAD $", "12.50", ""}: false, {"CA $", "12.50", ""}: false,

		{"USD", "$12.50", ""}: true, {"$", "12.50", "USD"}: true, {"US $", "12.50", ""}: true, {"Total $", "12.50", ""}: true,
		{"DUE", "$12.50", "TAX"}: true, {"17 CAD", "$12.50", "EUR 11"}: true,
		{"", "$12.50", "ALL TAXE"}: true, {"SHOW ALL", "$12.50", "TRY IT F"}: true,
	} {
		if got := format(t, "USD", "").HasSign(texts[0], texts[1], texts[2]); got != want {
			t.Errorf("HasSign(%q) = %t", texts, got)
		}
	}
}
