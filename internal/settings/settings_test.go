package settings

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "RAKUTEN_SITE=demo\nRAKUTEN_ACCOUNT=本店\n"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"clean":                  clean,
		"BOM":                    "\uFEFF" + clean,
		"two files joined":       "\uFEFFRAKUTEN_SITE=demo\n\uFEFFRAKUTEN_ACCOUNT=本店",
		"CRLF":                   strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                     strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16 little-endian":   utf16(unicode.LittleEndian),
		"UTF-16 big-endian":      utf16(unicode.BigEndian),
		"quotes":                 "RAKUTEN_SITE=\"demo\"\nRAKUTEN_ACCOUNT='本店'\n",
		"export":                 "export RAKUTEN_SITE=demo\nexport\tRAKUTEN_ACCOUNT=\"本店\"\n",
		"spaces":                 "  RAKUTEN_SITE = demo \t\n\n\nRAKUTEN_ACCOUNT=本店\u3000\n",
		"comments":               "# it's\nRAKUTEN_SITE=demo # a # b\nRAKUTEN_ACCOUNT='本店' # \"c\"\n",
		"blank then filled in":   "RAKUTEN_SITE= # fill in\n" + clean,
		"said twice":             clean + clean,
		"another program's key":  "KEY=\"-----BEGIN\nab cd\nEND-----\"\n" + clean,
		"another's broken quote": "KEY=\"oops\nRAKUTEN_SITE=\"demo\"\nRAKUTEN_ACCOUNT=本店\n",
	} {
		got, err := parseFile([]byte(text))
		if diff := cmp.Diff(map[string]string{"RAKUTEN_SITE": "demo", "RAKUTEN_ACCOUNT": "本店"}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAValueIsTakenAsItStands(t *testing.T) {
	for line, want := range map[string]string{
		`ab$HOME${X}cd`:       `ab$HOME${X}cd`,
		`"C:\new\report\"`:    `C:\new\report\`,
		`ab#cd==`:             `ab#cd==`,
		`"a # b"`:             `a # b`,
		`postgres://h/d?a=b'`: `postgres://h/d?a=b'`,
	} {
		got, err := parseFile([]byte("RAKUTEN_X=" + line))
		if err != nil || got["RAKUTEN_X"] != want {
			t.Errorf("%s gave %q, %v", line, got["RAKUTEN_X"], err)
		}
	}
}

func TestABadFileIsRefusedWithTheLineAndWithoutTheValue(t *testing.T) {
	for text, want := range map[string]string{
		"\nRAKUTEN_X secret":                     "line 2: must be NAME=value",
		"RAKUTEN_X=\"secret":                     "line 1: RAKUTEN_X: the quote is not closed",
		"RAKUTEN_X=\"a\"secret":                  "line 1: RAKUTEN_X: there is more after",
		"RAKUTEN_X=“secret”":                     "curly quotes",
		"RAKUTEN_X=secret\x96\x7b":               "line 1: RAKUTEN_X: is not UTF-8",
		"R\x00A\x00":                             "save it as UTF-8",
		"RAKUTEN_X=secret\nRAKUTEN_X=secret too": "line 2: RAKUTEN_X: has another value on line 1",
	} {
		_, err := parseFile([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestTheEnvironmentComesBeforeTheFile(t *testing.T) {
	t.Chdir(t.TempDir())
	if _, err := Load(nil, ""); err != nil {
		t.Fatalf("without a .env: %v", err)
	}
	if _, err := Load(nil, filepath.Join("no", "such.env")); err == nil {
		t.Error("a named file that is missing was ignored")
	}
	if err := os.WriteFile(".env", []byte("RAKUTEN_A=file\nRAKUTEN_B=file\nRAKUTEN_C=file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := Load([]string{"RAKUTEN_A=env\r", "RAKUTEN_C="}, "")
	if err != nil {
		t.Fatal(err)
	}
	got := []string{s.String("RAKUTEN_A", "default"), s.String("RAKUTEN_B", "default"), s.String("RAKUTEN_C", "default")}
	if diff := cmp.Diff([]string{"env", "file", "default"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestValuesAreReadByTypeAndListedWithTheirDefaults(t *testing.T) {
	s := FromEnviron([]string{"B=Yes", "I=0", "S=1.5", "C=LIVE", "L=a, b c"})
	got := []any{
		s.Bool("B", false), s.Int("I", 7, 0, 9), s.Int("U", 0, 1, 9), s.Seconds("S", time.Minute),
		s.Choice("C", "dry_run", "dry_run", "live"), s.List("L"),
	}
	if diff := cmp.Diff([]any{true, 0, 0, 1500 * time.Millisecond, "live", []string{"a", "b", "c"}}, got); diff != "" || s.Err() != nil {
		t.Error(diff, s.Err())
	}
	want := []Setting{{"B", "false"}, {"I", "7"}, {"U", ""}, {"S", "60"}, {"C", "dry_run"}, {"L", ""}}
	if diff := cmp.Diff(want, s.Asked()); diff != "" {
		t.Error(diff)
	}
}

func TestEveryBadValueIsNamed(t *testing.T) {
	s := FromEnviron([]string{"BOOL=maybe", "YEN=30,000", "PORT=70000", "ZERO=0", "UNIT=5m", "NAN=NaN", "HUGE=1e30", "MODE=liv"})
	s.Bool("BOOL", false)
	s.Int("YEN", 0, 1, math.MaxInt)
	s.Int("PORT", 80, 0, 65535)
	for _, name := range []string{"ZERO", "UNIT", "NAN", "HUGE"} {
		s.Seconds(name, time.Second)
	}
	s.Choice("MODE", "dry_run", "dry_run", "live")
	if s.Err() == nil {
		t.Fatal("no error")
	}
	for _, setting := range s.Asked() {
		if !strings.Contains(s.Err().Error(), setting.Name+": must be") {
			t.Errorf("%s is not named in:\n%v", setting.Name, s.Err())
		}
	}
}

func TestOnlyANameThatNoCommandReadsGetsAWarning(t *testing.T) {
	s := FromEnviron([]string{
		"PATH=/bin", "RAKUTEN_PURCHASE_MODE=live", "RAKUTEN_GATEWAY_PORT=1",
		"RAKUTEN_GATEWAY_PROT=1", "RAKUTEN_LEASE_TTL=9", "RAKUTEN_SOMETHING_ELSE=secret", "rakuten_site=demo",
	})
	want := []string{
		"RAKUTEN_GATEWAY_PROT is not a setting, and is ignored; did you mean RAKUTEN_GATEWAY_PORT?",
		"RAKUTEN_LEASE_TTL is not a setting, and is ignored; did you mean RAKUTEN_LEASE_TTL_SECONDS?",
		"RAKUTEN_SOMETHING_ELSE is not a setting, and is ignored",
		"rakuten_site is not a setting, and is ignored; did you mean RAKUTEN_SITE?",
	}
	if diff := cmp.Diff(want, s.Warnings()); diff != "" {
		t.Error(diff)
	}
}

func TestTheLoggerKeepsToItsSettings(t *testing.T) {
	var out bytes.Buffer
	log := FromEnviron([]string{"RAKUTEN_LOG_LEVEL=WARN", "RAKUTEN_LOG_FORMAT=json"}).Logger(&out)
	log.Info("quiet")
	log.Warn("loud")
	if text := out.String(); strings.Contains(text, "quiet") || !strings.Contains(text, `"msg":"loud"`) {
		t.Error(text)
	}
}

func FuzzParseFile(f *testing.F) {
	for _, seed := range []string{"RAKUTEN_A=b", "\uFEFFexport RAKUTEN_A = 'b' # c\r\n", "K=\"a\nb\"\nRAKUTEN_A=\"", "\xff\xfeR\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		values, _ := parseFile(data)
		for name, value := range values {
			if !utf8.ValidString(value) || strings.ContainsAny(value, "\x00\r\n") {
				t.Errorf("%s is %q", name, value)
			}
		}
	})
}
