package rakuten

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/japanese"

	"github.com/orderonce/orderonce/evidence"
)

const (
	mugURL   = "https://item.rakuten.co.jp/utsuwa/mug-01/"
	mugOrder = "400001-20260310-0000000042"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// mugPage is the item page as a browser saves it.
func mugPage(t testing.TB) string {
	t.Helper()
	html, err := japanese.EUCJP.NewDecoder().String(fixture(t, "item.euc-jp.html"))
	if err != nil {
		t.Fatal(err)
	}
	return html
}

func served(html string) evidence.Page {
	return evidence.Page{URL: mugURL, Status: http.StatusOK, HTML: []byte(html)}
}

// edited fails if there is nothing to replace, which would test the wrong page.
func edited(t testing.TB, html, from, to string) string {
	t.Helper()
	if !strings.Contains(html, from) {
		t.Fatalf("the fixture does not hold %q", from)
	}
	return strings.Replace(html, from, to, 1)
}

func wantError(t testing.TB, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want %q with %q in it", err, kind, words)
	}
}
