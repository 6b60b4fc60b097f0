package demoshop

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
)

//go:embed pages
var pageFiles embed.FS

var japan = time.FixedZone("JST", 9*60*60)

func parsePages() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"yen":      func(price int64) string { return yen.Format(price) + "円" },
		"itemPath": itemPath,
		"stamp":    func(t time.Time) string { return t.In(japan).Format(time.RFC3339Nano) },
		"clock":    func(t time.Time) string { return t.In(japan).Format(time.DateTime) },
		"label":    func(s orderqueue.State) string { return stateLabels[s] },
	}).ParseFS(pageFiles, "pages/*"))
}

// visit is a request for a page, with the account that is signed in, if any.
type visit struct {
	*http.Request
	account string
}

// reply is what a page handler decides. It is sent once the shop's lock is
// released, so that a hung answer holds up no other.
type reply struct {
	status     int
	page       string
	Data       any // what the page's template takes
	Account    string
	location   string
	cookie     *http.Cookie
	retryAfter time.Duration
	hang       bool
	reset      bool
}

type handler func(visit) reply

func show(page string, data any) reply { return reply{status: http.StatusOK, page: page, Data: data} }

func seeOther(path string) reply { return reply{status: http.StatusSeeOther, location: path} }

// notice is a page with one message. Its ID tells a reader which.
type notice struct{ ID, Title, Text string }

func noticePage(status int, id, title, text string) reply {
	return reply{status: status, page: "notice", Data: notice{id, title, text}}
}

func badGateway() reply {
	return noticePage(http.StatusBadGateway, "bad-gateway", "Bad gateway", "The server behind this one did not answer.")
}

func tooManyRequests(retryAfter time.Duration) reply {
	r := noticePage(http.StatusTooManyRequests, "throttled", "Too many requests", "Please wait a moment.")
	r.retryAfter = retryAfter
	return r
}

func notFound(visit) reply {
	return noticePage(http.StatusNotFound, "not-found", "Not found", "There is no such page.")
}

func (s *Shop) routes() http.Handler {
	mux, pages := http.NewServeMux(), parsePages()
	for pattern, h := range map[string]handler{
		"/":                          notFound,
		"GET /{$}":                   frontPage,
		"GET /login":                 loginPage,
		"POST /login":                s.signIn,
		"GET /item/{code}/{$}":       s.itemPage,
		"GET /account":               signedIn(accountPage),
		"GET /cart":                  signedIn(s.cartPage),
		"POST /cart/add":             signedIn(s.addToCart),
		"POST /cart/remove":          signedIn(s.removeFromCart),
		"GET /checkout":              signedIn(s.beginCheckout),
		"GET /checkout/offer":        signedIn(offerPage),
		"GET /checkout/confirm":      signedIn(s.confirmPage),
		"POST /checkout/place":       signedIn(s.place),
		"GET /checkout/ask/{token}":  signedIn(s.challengePage),
		"POST /checkout/ask/{token}": signedIn(s.passChallenge),
		"GET /checkout/done/{token}": signedIn(s.donePage),
		"GET /orders":                signedIn(s.historyPage),
		"GET /orders/{number}":       signedIn(s.orderPage),
		"POST /orders/{number}/pay":  signedIn(s.pay),
	} {
		mux.Handle(pattern, s.serve(pages, h))
	}
	// A browser asks for this by itself, and that request must not use up a fault.
	mux.HandleFunc("GET /favicon.ico", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	s.controlRoutes(mux)
	return mux
}

func (s *Shop) serve(pages *template.Template, h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 64<<10)
		if err := r.ParseForm(); err != nil {
			http.Error(w, "bad form: "+err.Error(), http.StatusBadRequest)
			return
		}
		// A request that has arrived takes effect even if its sender is gone, as at a real shop.
		if s.cfg.OnRequest != nil {
			s.cfg.OnRequest(r)
		}
		time.Sleep(s.cfg.StepDelay / 2)
		answer := s.decide(r, h)
		if s.cfg.OnAnswer != nil {
			s.cfg.OnAnswer(r)
		}
		time.Sleep(s.cfg.StepDelay / 2)
		answer.send(r.Context(), w, pages)
	}
}

func (s *Shop) decide(r *http.Request, h handler) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.conditions.Blocked:
		return noticePage(http.StatusForbidden, "blocked", "Access denied", "This client may not use the shop.")
	case s.random.IntN(100) < s.conditions.ThrottlePercent:
		s.throttled++
		return tooManyRequests(time.Duration(s.conditions.RetryAfterSeconds) * time.Second)
	}
	v := visit{Request: r}
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		v.account = s.sessions[cookie.Value]
	}
	answer := h(v)
	answer.Account = v.account
	return answer
}

func (r reply) send(ctx context.Context, w http.ResponseWriter, pages *template.Template) {
	switch {
	case r.hang:
		<-ctx.Done()
		panic(http.ErrAbortHandler)
	case r.reset:
		resetConnection(w)
		return
	}
	var body bytes.Buffer
	if r.page != "" {
		if err := pages.ExecuteTemplate(&body, r.page, r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
	}
	if r.cookie != nil {
		http.SetCookie(w, r.cookie)
	}
	if r.location != "" {
		w.Header().Set("Location", r.location)
	}
	if r.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(r.retryAfter.Seconds())))
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(r.status)
	_, _ = body.WriteTo(w) // the visitor may have left
}

// resetConnection ends the connection with a TCP reset, which is what makes
// some clients send their request again.
func resetConnection(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // failing that, a plain close loses the answer too
	}
	conn.Close()
}
