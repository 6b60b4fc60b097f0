package rakuten

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/PuerkitoBio/goquery"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/unicode/norm"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

var (
	blockNotice     = regexp.MustCompile(`^Reference#\w+(\.\w+)+$`)
	stateAssignment = regexp.MustCompile(`window\.__INITIAL_STATE__\s*=\s*`)
)

// document is a page that is neither a sign-in form nor a refusal.
type document struct {
	// shown has no scripts or styles, so its text is what a person could read.
	shown   *goquery.Document
	scripts *goquery.Selection
}

// statusError is an HTTP status that says nothing about the account.
type statusError int

func (e statusError) Error() string { return fmt.Sprintf("the site answered HTTP %d", int(e)) }

// parsePage parses a page for every reader, so that none mistakes a sign-in form or a
// refusal for an empty page.
func parsePage(page evidence.Page) (document, error) {
	if err := checkSignedIn(page.URL); err != nil {
		return document{}, err
	}
	html := page.HTML
	// An item page is EUC-JP on the wire. A browser hands it on as UTF-8 and
	// leaves the old declaration in it, so only the bytes can tell.
	if !utf8.Valid(html) {
		var err error
		html, err = japanese.EUCJP.NewDecoder().Bytes(html)
		if err != nil {
			return document{}, notUnderstood("it is neither UTF-8 nor EUC-JP: %v", err)
		}
	}
	shown, err := goquery.NewDocumentFromReader(bytes.NewReader(html))
	if err != nil {
		return document{}, notUnderstood("it is not HTML: %v", err)
	}
	doc := document{shown: shown, scripts: shown.Find("script").Remove()}
	shown.Find("style, noscript, template").Remove()
	return doc, doc.checkNotRefused(page.Status)
}

func checkSignedIn(address string) error {
	u, err := url.Parse(address)
	if err != nil {
		return notUnderstood("its address is %q", shorten(address))
	}
	host := strings.ToLower(u.Hostname())
	switch {
	case !slices.Contains(signInHosts(), host):
		return nil
	case strings.HasPrefix(u.Path, "/session/upgrade"):
		return fmt.Errorf("%w: %s asks for the password again", trading.ErrSignedOut, host)
	}
	return fmt.Errorf("%w: the site sent us to %s", trading.ErrSignedOut, host)
}

// A signed-in request for the history may pass through both of these and come back.
const (
	signInHost = "login.account.rakuten.com"
	memberHost = "member.id.rakuten.co.jp"
)

func signInHosts() []string { return []string{signInHost, "grp01.id.rakuten.co.jp"} }

func (d document) checkNotRefused(status int) error {
	body := textOf(d.shown.Find("body"))
	switch {
	case blockNotice.MatchString(body):
		return fmt.Errorf("%w: the page says only %s", trading.ErrBlocked, shorten(body))
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		return &trading.ThrottledError{}
	case strings.HasPrefix(textOf(d.shown.Find("head title")), "アクセスが集中しております"):
		return fmt.Errorf("%w: the page is titled アクセスが集中しております", trading.ErrBlocked)
	case status == http.StatusForbidden:
		return fmt.Errorf("%w: HTTP 403", trading.ErrBlocked)
	case status >= http.StatusMultipleChoices && status != http.StatusNotModified:
		return statusError(status)
	}
	return nil
}

// state returns the object assigned to window.__INITIAL_STATE__, byte for byte, or nil.
func (d document) state() json.RawMessage {
	for _, script := range d.scripts.EachIter() {
		source := script.Text()
		for _, at := range stateAssignment.FindAllStringIndex(source, 4) {
			var state json.RawMessage
			err := json.NewDecoder(strings.NewReader(source[at[1]:])).Decode(&state)
			// An empty object is a placeholder that a later script fills.
			if err == nil && state[0] == '{' && bytes.ContainsRune(state, ':') {
				return state
			}
		}
	}
	return nil
}

// textOf returns an element's text without spaces and with full-width forms
// folded, so that it does not depend on how the markup splits it.
func textOf(s *goquery.Selection) string { return normalizeText(s.Text()) }

func normalizeText(text string) string {
	// The wave dash is typed as U+301C on some systems and decoded from EUC-JP as U+FF5E.
	text = norm.NFKC.String(strings.ReplaceAll(text, "\u301c", "~"))
	return strings.Join(strings.Fields(text), "")
}

// classSelector selects the elements that have the class name--*, whatever its build suffix.
func classSelector(name string) string {
	return `[class^="` + name + `--"], [class*=" ` + name + `--"]`
}

func notUnderstood(format string, args ...any) error {
	return fmt.Errorf("%w: %s", trading.ErrNotUnderstood, fmt.Sprintf(format, args...))
}

// shorten shortens a text from outside, for an error message.
func shorten(text string) string {
	const limit = 120
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}
