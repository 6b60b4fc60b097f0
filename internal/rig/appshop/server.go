package appshop

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/text/encoding/japanese"
)

const (
	itemHost    = "/item.rakuten.co.jp"
	cartHost    = "/cart.step.rakuten.co.jp"
	historyHost = "/order.my.rakuten.co.jp"
	signInHost  = "/login.account.rakuten.com"
	memberHost  = "/member.id.rakuten.co.jp"
)

//go:embed app.js
var app string

func (s *Shop) handler() http.Handler {
	site := http.NewServeMux()
	site.HandleFunc("GET "+itemHost+"/"+shopCode+"/{code}/{$}", s.itemPage)
	site.HandleFunc("GET "+cartHost+"/{page}", s.cartPage)
	site.HandleFunc("POST "+cartHost+"/api/add", s.add)
	site.HandleFunc("POST "+cartHost+"/api/remove", s.remove)
	site.HandleFunc("POST "+cartHost+"/api/checkout", s.checkout)
	site.HandleFunc("POST "+cartHost+"/api/order", s.order)
	site.HandleFunc("GET "+historyHost+"/purchase-history/order-list", s.orderList)
	site.HandleFunc("GET "+historyHost+"/purchase-history/{$}", s.orderDetail)
	site.HandleFunc("GET "+signInHost+"/", func(w http.ResponseWriter, _ *http.Request) {
		writeStatic(w, http.StatusOK, "ログイン", `<label>パスワード <input type="password"></label>`)
	})
	site.HandleFunc("GET "+signInHost+"/sso/renew", func(w http.ResponseWriter, r *http.Request) {
		writeStatic(w, http.StatusOK, "", `<form method="post" action="`+memberHost+`/session"><input type="hidden" name="back" value="`+
			html.EscapeString(r.FormValue("back"))+`"></form><script>setTimeout(() => document.forms[0].submit(), 400)</script>`)
	})
	site.HandleFunc("POST "+memberHost+"/session", func(w http.ResponseWriter, r *http.Request) {
		s.conditions.SignInHop = false
		http.Redirect(w, r, historyHost+r.FormValue("back"), http.StatusSeeOther)
	})

	all := http.NewServeMux()
	all.Handle("/", s.gate(site))
	all.Handle("/favicon.ico", http.NotFoundHandler())
	all.HandleFunc("/app.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		fmt.Fprint(w, app)
	})
	return all
}

// gate applies the conditions that affect every page, and locks the shop for the handlers.
func (s *Shop) gate(site http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
		w.Header().Set("Cache-Control", "no-store")
		private := strings.HasPrefix(r.URL.Path, cartHost) || strings.HasPrefix(r.URL.Path, historyHost)
		switch {
		case s.conditions.Blocked:
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, "Reference  #18.6f2d3e17.1773100000.1a2b3c4d")
		case s.conditions.Busy:
			w.Header().Set("Retry-After", "7")
			writeStatic(w, http.StatusServiceUnavailable, "アクセスが集中しております", "<p>しばらくお待ちください。</p>")
		case s.conditions.SignedOut && private && r.Method == http.MethodGet:
			http.Redirect(w, r, signInHost+"/sso/authorize", http.StatusFound)
		case s.conditions.SignedOut && private:
			writeJSON(w, object{"goTo": signInHost + "/sso/authorize"})
		case s.conditions.SignInHop && strings.HasPrefix(r.URL.Path, historyHost):
			back := strings.TrimPrefix(r.URL.RequestURI(), historyHost)
			http.Redirect(w, r, signInHost+"/sso/renew?back="+url.QueryEscape(back), http.StatusFound)
		default:
			site.ServeHTTP(w, r)
		}
	})
}

func (s *Shop) itemPage(w http.ResponseWriter, r *http.Request) {
	code := r.PathValue("code")
	// Like many sites, it finds a code in any case, and the page gives the true one.
	it, ok := findItem(strings.ToLower(code))
	if !ok {
		writeStatic(w, http.StatusNotFound, "エラー", "<p>ページが表示できません。</p>")
		return
	}
	data := `<script type="application/json" id="item-page-app-data">` + encode(it.appData(strings.ToLower(code))) + "</script>"
	w.Header().Set("Content-Type", "text/html; charset=EUC-JP")
	fmt.Fprint(japanese.EUCJP.NewEncoder().Writer(w), shell("item", it.title, data))
}

// writeApp sends a page that shows nothing until its script has run.
func writeApp(w http.ResponseWriter, view, title string, state object) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprint(w, shell(view, title, "<script>window.__INITIAL_STATE__ = "+encode(state)+";</script>"))
}

func shell(view, title, data string) string {
	return fmt.Sprintf(`<!DOCTYPE html><html lang="ja"><head><title>%s</title></head>
<body><div id="root" data-view="%s"></div>%s<script src="/app.js" charset="utf-8"></script></body></html>`, title, view, data)
}

func writeStatic(w http.ResponseWriter, status int, title, body string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprintf(w, `<!DOCTYPE html><html lang="ja"><head><title>%s</title></head><body>%s</body></html>`, title, body)
}

func writeJSON(w http.ResponseWriter, answer object) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, encode(answer))
}

// encode escapes "<", so its result is safe inside a script element.
func encode(data object) string {
	text, err := json.Marshal(data)
	if err != nil {
		panic(err) // Every value here is a string, a number or made of them.
	}
	return string(text)
}
