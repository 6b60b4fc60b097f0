package yen_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/internal/yen"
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

func TestAnAmountIsReadInEachFormThatShopsWrite(t *testing.T) {
	for text, want := range readable {
		if got, err := yen.Parse(text); err != nil || got != want {
			t.Errorf("Parse(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestTextThatCouldBeMisreadIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range unreadable {
		if got, err := yen.Parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("Parse(%q) = %d, %v; want an error about %q", text, got, err, cause)
		}
	}
}

func TestFormatGroupsThousands(t *testing.T) {
	for amount, want := range map[int64]string{0: "0", 999: "999", 1000: "1,000", -123456: "-123,456", 1234567: "1,234,567"} {
		if got := yen.Format(amount); got != want {
			t.Errorf("Format(%d) = %q, want %q", amount, got, want)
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
	f.Fuzz(func(t *testing.T, text string) {
		amount, err := yen.Parse(text)
		if err != nil {
			return
		}
		digits := strings.Map(func(r rune) rune {
			switch {
			case r >= '0' && r <= '9':
				return r
			case r >= '０' && r <= '９':
				return r - '０' + '0'
			}
			return -1
		}, text)
		if digits != strconv.FormatInt(amount, 10) {
			t.Fatalf("Parse(%q) = %d, but its digits are %s", text, amount, digits)
		}
		if again, err := yen.Parse(yen.Format(amount) + "円"); err != nil || again != amount {
			t.Fatalf("%d was written and read back as %d, %v", amount, again, err)
		}
	})
}
