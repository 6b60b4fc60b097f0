package evidence

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
)

func report(t *testing.T, store *Store, known ...Record) (string, []Problem) {
	t.Helper()
	var out strings.Builder
	problems, err := store.WriteReport(&out, "t1", known...)
	check(t, err)
	return out.String(), problems
}

func TestTheReportShowsStepsInOrderAndNothingOfASavedPageIsLive(t *testing.T) {
	const markup = `</pre><script>document.title="ran"</script><img src="/pixel" onerror="run()"><iframe src="/frame"></iframe>` +
		`<link rel="stylesheet" href="/css"><meta http-equiv="refresh" content="0;url=/next"><a href="/link">x</a>`
	store := newStore(t)
	step := sample("cart-add")
	step.Page.HTML, step.Note, step.State, step.Page.Method = []byte(markup), markup, markup, markup
	save(t, store, step)
	text, problems := report(t, store, save(t, store, sample("order-submit")))
	if len(problems) > 0 || !strings.Contains(text, "Every file matches") || strings.Contains(text, "No outside record") {
		t.Errorf("problems %v in:\n%s", problems, text)
	}

	document, err := html.Parse(strings.NewReader(text))
	check(t, err)
	var images []string
	for node := range document.Descendants() {
		if node.Type == html.ElementNode && slices.Contains([]string{"script", "iframe", "link"}, node.Data) {
			t.Errorf("the report has a <%s>", node.Data)
		}
		for _, attr := range node.Attr {
			switch {
			case attr.Key == "alt":
				images = append(images, attr.Val)
			case attr.Key == "src" && !strings.HasPrefix(attr.Val, "data:image/png;base64,"),
				attr.Key == "href" && !strings.HasPrefix(attr.Val, "#"), attr.Key == "onerror", attr.Val == "refresh":
				t.Errorf("the report has %s=%q", attr.Key, attr.Val)
			}
		}
	}
	if want := []string{"Screenshot of 01-cart-add", "Screenshot of 02-order-submit"}; !slices.Equal(images, want) {
		t.Errorf("images = %q", images)
	}
}

func TestTheReportNamesAChangedPageAndDoesNotShowIt(t *testing.T) {
	store := newStore(t)
	record := save(t, store, sample("cart-add"))
	check(t, os.WriteFile(filepath.Join(store.Dir(), record.Ref+pageSuffix), []byte("forged"), 0o600))
	text, problems := report(t, store)
	if len(problems) != 1 || !strings.Contains(text, "01-cart-add.html has changed") || strings.Contains(text, "forged") {
		t.Errorf("problems %v in:\n%s", problems, text)
	}
}

func TestTheReportReadsJapanesePagesInAnyEncoding(t *testing.T) {
	const body = "<script>hidden()</script><table><tr><th>ご注文の合計</th><td><b>1,000</b>円</td></tr></table>"
	for name, c := range map[string]struct {
		head     string
		encoding encoding.Encoding
	}{
		"declared EUC-JP":      {`<meta http-equiv="Content-Type" content="text/html; charset=EUC-JP">`, japanese.EUCJP},
		"undeclared EUC-JP":    {"", japanese.EUCJP},
		"undeclared Shift JIS": {"", japanese.ShiftJIS},
		"a browser's copy":     {`<meta charset="EUC-JP">`, encoding.Nop},
	} {
		page, err := c.encoding.NewEncoder().Bytes([]byte(c.head + body))
		check(t, err)
		store := newStore(t)
		save(t, store, Step{Name: "order-confirm", Page: Page{HTML: page}})
		if text, _ := report(t, store); !strings.Contains(text, "<pre>ご注文の合計 1,000円</pre>") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func FuzzPageText(f *testing.F) {
	for _, seed := range []string{"<p>a", "\xa4\xa2<script>", "\xff\xfe<\x00", `<meta charset="utf-8">` + "\x80"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		if text := visibleText(decodePage(page)); !utf8.ValidString(text) {
			t.Errorf("%q is not UTF-8", text)
		}
	})
}
