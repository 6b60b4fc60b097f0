//go:build realshop

package realshop

import (
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	addRequest   = regexp.MustCompile(`^POST /api/cart/[^/]+/items$`)
	pressRequest = regexp.MustCompile(`^POST /api/carts/[^/]+/checkout$`)
)

// proxy stands between the browser and the shop. It changes no page. It counts
// presses, and can keep one answer from the browser.
type proxy struct {
	url string

	mu        sync.Mutex
	presses   int
	throttled int
	trap      *trap
	// callsLeft is what remains, until windowEnd, of the shop's 120 API calls a minute.
	callsLeft int
	windowEnd time.Time
}

// trap catches an answer that the shop has given, so the request has had its effect.
type trap struct {
	request          *regexp.Regexp
	left             int
	caught, released chan struct{}
}

func startProxy(t *testing.T) *proxy {
	t.Helper()
	shop, err := url.Parse(setting(t, "ORDERONCE_EVERSHOP_URL"))
	must(t, err)
	listener, err := net.Listen("tcp", setting(t, "ORDERONCE_EVERSHOP_PROXY"))
	must(t, err)
	p := &proxy{url: "http://" + listener.Addr().String()}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(shop)
			r.Out.Host = r.In.Host
		},
		// The shop closes idle connections, and a request must not meet one that is closing.
		Transport:      &http.Transport{DisableKeepAlives: true},
		ModifyResponse: p.onAnswer,
		ErrorLog:       log.New(io.Discard, "", 0), // a killed browser leaves requests unanswered
	}}}
	server.Start()
	t.Cleanup(server.Close)
	return p
}

func (p *proxy) onAnswer(answer *http.Response) error {
	tr := p.note(answer)
	if tr == nil {
		return nil
	}
	close(tr.caught)
	<-tr.released
	return errors.New("the answer is lost")
}

// note records an answer, and returns the trap if this is the one to catch.
func (p *proxy) note(answer *http.Response) *trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	request := answer.Request.Method + " " + answer.Request.URL.Path
	if pressRequest.MatchString(request) {
		p.presses++
	}
	if answer.StatusCode == http.StatusTooManyRequests {
		p.throttled++
	}
	if strings.Contains(request, " /api/") {
		// A missing header reads as 0, and so as a window that has ended.
		seconds, _ := strconv.Atoi(answer.Header.Get("RateLimit-Reset"))
		p.callsLeft, _ = strconv.Atoi(answer.Header.Get("RateLimit-Remaining"))
		p.windowEnd = time.Now().Add(time.Duration(seconds) * time.Second)
	}
	if p.trap == nil || !p.trap.request.MatchString(request) {
		return nil
	}
	p.trap.left--
	if p.trap.left != 0 {
		return nil
	}
	return p.trap
}

// catch sets a trap for the answer to the nth such request from now on. The
// answer is held until release is called, and is then thrown away.
func (p *proxy) catch(t *testing.T, request *regexp.Regexp, nth int) (caught <-chan struct{}, release func()) {
	tr := &trap{request: request, left: nth, caught: make(chan struct{}), released: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = tr
	release = sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.trap = nil
		close(tr.released)
	})
	t.Cleanup(release)
	return tr.caught, release
}

func (p *proxy) counts() (presses, throttled int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.presses, p.throttled
}

// keepToRateLimit waits until the shop allows enough calls for one more purchase.
func (p *proxy) keepToRateLimit() {
	const callsOfAPurchase = 45
	p.mu.Lock()
	left, end := p.callsLeft, p.windowEnd
	p.mu.Unlock()
	if left < callsOfAPurchase {
		time.Sleep(time.Until(end))
	}
}
