package orderfile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

const (
	cleanSheet = `task_id,site,item_url,quantity,max_total,option:色,checkout:post_code
po-1,demo,http://s.test/cup,2,"1,250.00 USD",白,00501
po-2,demo,http://s.test/pot,,1980 JPY,,
po-1,demo,http://s.test/lid,1,,,
`
	cleanOrders = `{"task_id":"po-1","site":"demo","intent":{"max_total":{"minor":125000,"currency":"USD"},"items":[` +
		`{"item_url":"http://s.test/cup","quantity":2,"options":{"色":"白"}},{"item_url":"http://s.test/lid","quantity":1}],"checkout":{"post_code":"00501"}}}
{"task_id":"po-2","site":"demo","intent":{"item_url":"http://s.test/pot","quantity":1,"max_total_yen":1980}}`
)

// ordersOf returns the file's orders, one on each line.
func ordersOf(file, encodingName string, skip ...string) (string, error) {
	cfg := Config{Site: "default", Encoding: encodingName, SkipColumns: skip, Location: time.FixedZone("", 9*60*60),
		OptionNames: map[string]string{"Encoding": "--encoding", "SkipColumns": "--skip-column"}}
	text, err := cfg.readText(strings.NewReader(file))
	if err != nil {
		return "", err
	}
	entries, err := csvReader{cfg}.read(text)
	var bodies []string
	for _, e := range entries {
		bodies = append(bodies, strings.TrimSpace(string(e.body)))
	}
	return strings.Join(bodies, "\n"), err
}

func separatedBy(separator string) string {
	return strings.NewReplacer(`"1,250.00 USD"`, "1,250.00 USD", ",", separator).Replace(cleanSheet)
}

func TestASheetGivesTheSameOrdersHoweverItWasSaved(t *testing.T) {
	header, rows, _ := strings.Cut(cleanSheet, "\n")
	for name, file := range map[string]string{
		"commas":              cleanSheet,
		"BOM and CRLF":        "\uFEFF" + strings.ReplaceAll(cleanSheet, "\n", "\r\n"),
		"semicolons":          strings.Replace(separatedBy(";"), "1,250.00 USD", "1.250,00 USD", 1),
		"Unicode text":        saved(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), separatedBy("\t")),
		"a sep line":          "sep=|\n" + separatedBy("|"),
		"a title":             "[Draft] \"March\"; orders,,\n,,,\n\n" + cleanSheet,
		"empty rows":          strings.ReplaceAll(cleanSheet, "\n", "\n,,,,,,\n\n"),
		"an empty column":     "," + strings.ReplaceAll(cleanSheet, "\n", "\n,"),
		"headers for people":  "Task ID,SITE,\"Item\nURL\", Quantity ,Max-Total,Option: 色,Checkout: Post Code\n" + rows,
		"spaces around cells": strings.NewReplacer(`"1,250.00 USD"`, `"1,250.00 USD"`, ",", ", ").Replace(cleanSheet),
		"short rows":          strings.ReplaceAll(cleanSheet, ",,\n", "\n"),
		"two files joined":    strings.Replace(cleanSheet, "po-2", "\uFEFF"+header+"\npo-2", 1),
		"the limit repeated":  strings.Replace(cleanSheet, "lid,1,,", "lid,1.0,USD 1250,", 1),
		"marked as text":      strings.Replace(cleanSheet, "00501", "'00501", 1),
		"a text formula":      strings.Replace(cleanSheet, "00501", `="00501"`, 1),
	} {
		if got, err := ordersOf(file, ""); err != nil || got != cleanOrders || jsonStart.MatchString(file) {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}

func TestALegacyEncodingIsReadOnlyWhenItIsNamed(t *testing.T) {
	for name, file := range map[string]string{"Shift_JIS": saved(japanese.ShiftJIS, cleanSheet), "gbk": saved(simplifiedchinese.GBK, cleanSheet)} {
		if got, err := ordersOf(file, name); err != nil || got != cleanOrders {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
		if _, err := ordersOf(file, ""); err == nil || !strings.Contains(err.Error(), "--encoding") {
			t.Errorf("%s without its name: %v", name, err)
		}
		if got, err := ordersOf("\uFEFF"+cleanSheet, name); err != nil || got != cleanOrders {
			t.Errorf("a BOM must count before the name %s: %v\n%s", name, err, got)
		}
		if _, err := ordersOf(cleanSheet, name); err == nil || !strings.Contains(err.Error(), "looks like UTF-8") {
			t.Errorf("UTF-8 named %s: %v", name, err)
		}
	}
}

func TestEveryColumnReachesItsField(t *testing.T) {
	got, err := ordersOf("item_url\tvariant_id\texpected_title\tmax_total\tcurrency\tpay\tmode\taccount\tassigned_worker\tpriority\t"+
		"expires_at\tsettle_currency\tmetadata:Ref\tcheckout:homeTown\tcheckout:delivery_date\tNotes\t\n"+
		"s.test/tv\t'1.0\t27\" screen\t$12.5\tcad\tNo\tDry run\tmain\tw1\t-2\t2030/1/2 9:00\tusd\t1/2/2030\t't Zand\t2030-01-05\tsoon\tx\n"+
		strings.Repeat("\t", 15)+"a remark\t\n", "", "notes", "Q")
	const want = `{"site":"default","intent":{"item_url":"s.test/tv","quantity":1,"variant_id":"1.0","expected_title":"27\" screen","pay":false,` +
		`"max_total":{"minor":1250,"currency":"CAD"},"checkout":{"delivery_date":"2030-01-05","homeTown":"'t Zand"}},"priority":-2,"mode":"dry_run",` +
		`"account":"main","assigned_worker":"w1","expires_at":"2030-01-02T00:00:00Z","metadata":{"Ref":"1/2/2030"},"settle_currency":"USD"}`
	if err != nil || got != want {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestADamagedOrAmbiguousCellIsRefusedWithItsRow(t *testing.T) {
	for heading, cells := range map[string][]string{
		"task_id": {
			"1.23E+11", "1,23457E+11", "1E+11", "1234567890123450", "2-Jan", "Mar-26", "02. Okt", "1/2/2026", "2026/1/2", "1月2日",
			"01.02.26", "1/2/2026 0:00", "1001.0", "1,001", "#REF!", "#N/A", "#####", "=A1",
		},
		"variant_id":      {"4.90123E+12", "27.0", "???"},
		"option:size":     {"4-Mar", "?", "a\x01"},
		"checkout:street": {"2001/2/3", "9.01235E+10"},
		"quantity":        {"0", "-1", "1,000", "1.000", "2.5", "1/2/1900", "2 pcs", "4294967297"},
		"max_total":       {"12.50", "1.23E+11", "2-Jan", "1,250 USD"},
		"max_total_yen":   {"1.980", "12.50 USD"},
		"expires_at":      {"01/02/2030 10:00", "2030-01-02", "47485"},
		"pay":             {"maybe"},
	} {
		for _, cell := range cells {
			file := fmt.Sprintf("Orders\n\nitem_url;%s;metadata:note\ns.test/a;;\"two\nlines\"\n\ns.test/b;%s;\n", heading, cell)
			if got, err := ordersOf(file, ""); err == nil || !strings.Contains(err.Error(), "row 6: "+heading+": ") || strings.Contains(got, "test/b") {
				t.Errorf("%s %q: %v\n%s", heading, cell, err, got)
			}
		}
	}
}

func TestAnIDThatIsWholeIsKeptAsItIs(t *testing.T) {
	for _, id := range []string{"007", "12e3", "2026-001", "1-2", "may-1", "123456789012340", "12345678901234567891", "20260102"} {
		if got, err := ordersOf("task_id,item_url\n"+id+",s.test/a\n", ""); err != nil || !strings.Contains(got, `"task_id":"`+id+`"`) {
			t.Errorf("%s: %v\n%s", id, err, got)
		}
	}
}

func TestASheetThatCouldBuyWronglyIsRefusedWithItsCause(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(cleanSheet, from, to, 1) }
	var tooMany strings.Builder
	for i := range maxItems + 1 {
		fmt.Fprintf(&tooMany, "a,s.test/%d\n", i)
	}
	for file, want := range map[string]string{
		"url,qty\ns.test/a,1\n":                          "has no header",
		"item_url\n":                                     "no order",
		edit("max_total", "Max price"):                   `row 1: the column "Max price" is unknown; rename it, or leave it out with --skip-column "Max price"`,
		edit("max_total", ""):                            "column E has values and no header",
		edit("max_total", "Quantity"):                    "the column quantity is there twice",
		"po-0,demo,s.test/a\n" + cleanSheet:              "row 1: has a URL in the column item_url, but stands above the header",
		edit(`"1,250.00 USD"`, "1,250.00 USD"):           "row 2: has 8 cells",
		edit(`USD"`, "USD"):                              `row 2: a cell that starts with "`,
		cleanSheet[:len(cleanSheet)-6]:                   "row 4: has 3 of the header's 7 cells",
		edit("po-2", ""):                                 "row 3: task_id: is empty",
		edit("lid,1,,", "lid,1,9 USD,"):                  `row 4: max_total: is "9.00 USD", but row 2 gives the same order "1250.00 USD"`,
		edit("lid,1,,,", "lid,1,,,00502"):                `row 4: checkout:post_code: is "00502", but row 2`,
		edit("lid,1,,", "cup,1,,白"):                      "row 4: has the same task_id and item as row 2",
		edit("http://s.test/pot", "A teapot"):            `row 3: item_url: "A teapot" is not a web address`,
		cleanSheet + "Total,,,3,,,\n":                    "row 5: item_url: is empty",
		"task_id,item_url\n" + tooMany.String():          "row 52: the order of row 2 has 50 items",
		"item_url,max_total,max_total_yen\n/a,5 JPY,6\n": "row 2: max_total: is",
	} {
		if _, err := ordersOf(file, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestALimitIsReadOnlyIfItMeansOneAmount(t *testing.T) {
	for _, c := range []struct{ text, currency, want string }{
		{"12.50 USD", "", "12.50 USD"}, {"12,5 €", "", "12.50 EUR"}, {"1.250,00 eur", "", "1250.00 EUR"},
		{"1\u202f250,00\u00a0€", "", "1250.00 EUR"}, {"CHF 1'250", "", "1250.00 CHF"}, {"1,25,000.00", "INR", "125000.00 INR"},
		{"$1,250.00 USD", "", "1250.00 USD"}, {"1,250,000", "USD", "1250000.00 USD"}, {"￥１，９８０", "JPY", "1980 JPY"},
		{`\1,980`, "JPY", "1980 JPY"}, {"1,980円", "", "1980 JPY"}, {"1980.00", "JPY", "1980 JPY"}, {"1.250 KWD", "", "1.250 KWD"},

		{"1,250 USD", "", "could mean 1250 or about 1"}, {"1.250 EUR", "", "could mean"}, {"1.980", "JPY", "could mean"},
		{"1,250 KWD", "", "could mean"}, {"$12.50", "", "which currency"}, {"¥1980", "", "which currency"}, {"12", "", "which currency"},
		{"12 EUR", "USD", "is not in USD"}, {"$12", "JPY", "is not in JPY"}, {"12,50", "JPY", "0 digits after"},
		{"1,2,3", "USD", "not grouped"}, {"12 50", "USD", "not grouped"}, {"-12", "USD", "no currency code"}, {"(12)", "USD", "no currency code"},
		{"3万", "JPY", "no currency code"}, {"12%", "USD", "no currency code"}, {".5", "USD", "not an amount"}, {"0", "USD", "more than zero"},
		{"99999999999999999999", "USD", "too large"},
	} {
		limit, err := Config{}.parseLimit(c.text, c.currency)
		if limit.String() != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%q in %q: got %v, %v, want %s", c.text, c.currency, limit, err, c.want)
		}
	}
}

func FuzzReadCSV(f *testing.F) {
	for _, seed := range []string{cleanSheet, separatedBy("\t"), "sep=;\n\n\"a\n" + separatedBy(";"), "item_url\n/a\"\"\n\"/b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		got, err := ordersOf(file, "")
		for body := range strings.SplitSeq(got, "\n") {
			if err == nil && !json.Valid([]byte(body)) {
				t.Errorf("neither an order nor an error: %q", body)
			}
		}
	})
}

func TestAnOrdersCurrencyHoldsForALimitOnAnotherOfItsRows(t *testing.T) {
	const header = "task_id,item_url,max_total,currency\n"
	for _, byDefault := range []string{"", "USD"} {
		reader := csvReader{Config{Currency: byDefault}}
		for _, rows := range []string{"a,/cup,,jpy\na,/pot,5000,\n", "a,/cup,5000,\nb,/lid,,EUR\na,/pot,,JPY\n"} {
			entries, err := reader.read(header + rows)
			if err != nil {
				t.Errorf("%q with the default %q: %v", rows, byDefault, err)
			} else if body := string(entries[0].body); !strings.Contains(body, `"max_total_yen":5000`) {
				t.Errorf("%q with the default %q: %s", rows, byDefault, body)
			}
		}
		if _, err := reader.read(header + "a,/cup,,JPY\na,/pot,50 USD,\n"); err == nil || !strings.Contains(err.Error(), "is not in JPY") {
			t.Errorf("a limit in another currency than its order's: %v", err)
		}
	}
}
