package orderfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	first  = `{"site":"demo","intent":{"色":"𠮷","n":12345678901234567890}}`
	second = `{"site":"demo","intent":{"色":"赤"}}`
	both   = first + "\n\n" + second + "\n"
)

func saved(e encoding.Encoding, text string) string {
	out, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return out
}

func readEntries(data []byte) ([]entry, error) {
	text, err := Config{}.readText(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return readJSON(text)
}

func TestAFileGivesTheSameOrdersAndLinesHoweverItWasSaved(t *testing.T) {
	for name, file := range map[string]string{
		"plain":          both,
		"BOM and CRLF":   "\uFEFF" + strings.ReplaceAll(both, "\n", "\r\n"),
		"CR":             strings.ReplaceAll(both, "\n", "\r"),
		"CRLF twice":     strings.ReplaceAll(both, "\n", "\r\r\n"),
		"joined by copy": "\uFEFF" + first + "\n \u3000\t\n\uFEFF" + second + "\x1a",
		"an array":       "[" + first + ",\n\n" + second + "]",
		"UTF-16LE":       saved(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), both),
		"UTF-16BE":       saved(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), both),
	} {
		got, err := readEntries([]byte(file))
		if err != nil || len(got) != 2 || string(got[0].body) != first || string(got[1].body) != second || got[0].line != 1 || got[1].line != 3 {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestADamagedFileIsRefusedWithItsLineAndCause(t *testing.T) {
	wide := saved(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), both)
	for file, want := range map[string]string{
		"":                                       "no order",
		"[" + first + ",\n]":                     "line 2: malformed JSON: there is a comma before",
		"PK\x03\x04\x14\x00":                     "a workbook",
		"[]\n":                                   "no order",
		saved(japanese.ShiftJIS, "\n"+second):    "line 2: is not UTF-8",
		saved(utf32.All[0], both):                "UTF-32",
		wide[:len(wide)-1]:                       "line 3: has U+FFFD",
		strings.Replace(wide, "\x42\xd8", "", 1): "line 1: has U+FFFD",
		both + first[:20]:                        "line 4: malformed JSON: the order has no end",
		"[" + first + ",\n" + second:             "line 2: the array has no closing ]",
		"[" + first + "\n" + second + "]":        "line 2: malformed JSON: a comma",
		"[" + first + ",7]":                      "line 1, item 2: an order must be a JSON object",
		first + "\nsite,item_url\n":              `line 2: an order must be a JSON object, not "site,item_url"`,
		strings.Repeat("{}", maxOrders+1):        "more than 100000 orders",
		"{\n\"site\": \"demo\",\n}":              "line 1: malformed JSON, seen on line 3",
	} {
		if _, err := readEntries([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: %v, want %q", file, err, want)
		}
	}
}

func TestUTF16WithNoBOMIsReadOnlyWhenItIsNamed(t *testing.T) {
	for name, order := range map[string]unicode.Endianness{"utf-16le": unicode.LittleEndian, "utf-16be": unicode.BigEndian} {
		for _, text := range []string{both, "{}"} {
			file := saved(unicode.UTF16(order, unicode.IgnoreBOM), text)
			if got, err := (Config{Encoding: name}).readText(strings.NewReader(file)); err != nil || got != text {
				t.Errorf("%s: %q, %v", name, got, err)
			}
			if _, err := readEntries([]byte(file)); err == nil || !strings.Contains(err.Error(), "UTF-16 with no BOM") {
				t.Errorf("%s without its name: %v", name, err)
			}
		}
	}
}

// If this id changed, a file that an older orderctl submitted would buy again.
func TestTheIDThatIsMadeFromAnOrdersContentNeverChanges(t *testing.T) {
	o, err := (&batch{Config: Config{Batch: "order"}}).check(entry{body: []byte(`{"site":"demo","intent":{"n":1},"priority":2,"mode":"dry_run",
		"account":"main","assigned_worker":"w1","expires_at":"2030-01-01T09:00:00+09:00","settle_currency":"usd"}`)})
	if err != nil || o.ID != "order-e7faa60f543a31bb6f03" {
		t.Errorf("%v, %v", o.ID, err)
	}
}

func FuzzReadEntries(f *testing.F) {
	for _, seed := range []string{both, "[" + first + ",\r" + second + "]", "\xff\xfe{\x00}\x00", "[{},", "{\n\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := readEntries(data)
		if err == nil && len(entries) == 0 {
			t.Error("neither an order nor an error")
		}
		for _, e := range entries {
			if !json.Valid(e.body) || e.body[0] != '{' || e.line < 1 {
				t.Errorf("%+v", e)
			}
		}
	})
}
