package rakuten

import (
	"errors"
	"testing"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

func readByAll(page evidence.Page) []error {
	_, itemErr := ReadItem(page)
	_, listErr := ReadOrders(page, 1)
	_, detailErr := ReadOrder(page, mugOrder)
	return []error{itemErr, listErr, detailErr}
}

func TestNoReaderTakesASignInFormOrARefusalForAnAnswer(t *testing.T) {
	const busy = "<title>アクセスが集中しております</title>"
	for name, c := range map[string]struct {
		url    string
		status int
		html   string
		want   error
	}{
		"sign-in":         {"https://login.account.rakuten.com/sso/authorize", 200, "<form>", trading.ErrSignedOut},
		"older sign-in":   {"https://grp01.id.rakuten.co.jp/rms/nid/login", 0, "", trading.ErrSignedOut},
		"password again":  {"https://login.account.rakuten.com/session/upgrade", 200, "", trading.ErrSignedOut},
		"block as 200":    {mugURL, 200, "Reference  #18.6f2d3e17.1773100000.1a2b3c4d\n", trading.ErrBlocked},
		"block, rendered": {mugURL, 200, "<html><body><pre>Reference&#32;&#32;&#35;18&#46;6f.1</pre></body></html>", trading.ErrBlocked},
		"busy as 403":     {mugURL, 403, busy, trading.ErrBlocked},
		"bare 403":        {mugURL, 403, "", trading.ErrBlocked},
		"empty":           {mugURL, 200, "", trading.ErrNotUnderstood},
		"another page":    {mugURL + "?from=login.account.rakuten.com", 200, "<h1>メンテナンス中</h1>", trading.ErrNotUnderstood},
		"server error":    {mugURL, 500, fixture(t, "order-list.html"), statusError(500)},
	} {
		for _, err := range readByAll(evidence.Page{URL: c.url, Status: c.status, HTML: []byte(c.html)}) {
			if !errors.Is(err, c.want) {
				t.Errorf("%s: got %v, want %v", name, err, c.want)
			}
		}
	}
	for _, status := range []int{429, 503} {
		for _, err := range readByAll(evidence.Page{URL: mugURL, Status: status, HTML: []byte(busy)}) {
			if _, ok := errors.AsType[*trading.ThrottledError](err); !ok {
				t.Errorf("HTTP %d: got %v, want throttled", status, err)
			}
		}
	}
}

func TestAnItemNamedLikeARefusalIsStillAnItem(t *testing.T) {
	html := edited(t, mugPage(t), `<div id="root">`, `<div id="root">Reference  #18.1.2 アクセスが集中しております`)
	if _, err := ReadItem(served(html)); err != nil {
		t.Fatal(err)
	}
}
