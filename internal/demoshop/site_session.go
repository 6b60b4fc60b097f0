package demoshop

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"github.com/PuerkitoBio/goquery"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/retryafter"
	"github.com/orderonce/orderonce/trading"
)

const (
	maxPageBytes = 4 << 20
	maxRedirects = 5
)

// session is a Site's connection to the shop. It sends each write once.
type session struct {
	origin  *url.URL
	account string
	client  *http.Client
}

func newSession(origin *url.URL, account string) (*session, error) {
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, err
	}
	// Go sends a request again when a connection that it reused breaks, and HTTP/2 does so
	// when a stream is refused. A new HTTP/1.1 connection for each request prevents both.
	transport := &http.Transport{DisableKeepAlives: true, Protocols: new(http.Protocols)}
	transport.Protocols.SetHTTP1(true)
	return &session{origin: origin, account: account, client: &http.Client{
		Jar: jar, Transport: transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// owns reports whether u is at this shop. People write localhost and 127.0.0.1 alike.
func (s *session) owns(u *url.URL) bool {
	loopback := func(host string) bool { return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback() }
	sameHost := strings.EqualFold(u.Hostname(), s.origin.Hostname()) || (loopback(u.Hostname()) && loopback(s.origin.Hostname()))
	return sameHost && u.Scheme == s.origin.Scheme && u.Port() == s.origin.Port()
}

// get reads a page, and signs in first if the shop asks. Like post, it returns
// what was shown also with an error, for the evidence.
func (s *session) get(ctx context.Context, ref string) (page, error) {
	p, err := s.follow(ctx, http.MethodGet, ref, nil)
	if err == nil && p.has("form#login") {
		action, fields := p.form("form#login")
		fields.Set("account", s.account)
		fields.Set("password", Password)
		return s.post(ctx, action, fields) // the shop then leads back to ref
	}
	return p, err
}

// post sends a form, once, and reads the page that it leads to.
func (s *session) post(ctx context.Context, ref string, fields url.Values) (page, error) {
	p, err := s.follow(ctx, http.MethodPost, ref, fields)
	if err == nil && p.has("form#login") {
		return p, fmt.Errorf("%w: the shop asks account %q to sign in", trading.ErrSignedOut, s.account)
	}
	return p, err
}

// follow makes a request and follows each 303 with a GET. It follows no other
// redirect, as a 307 or 308 would have it send the form again.
func (s *session) follow(ctx context.Context, method, ref string, fields url.Values) (page, error) {
	p, header, err := s.request(ctx, method, ref, fields)
	for hops := 0; err == nil && p.Status == http.StatusSeeOther && hops < maxRedirects; hops++ {
		p, header, err = s.request(ctx, http.MethodGet, header.Get("Location"), nil)
	}
	if err != nil {
		return p, err
	}
	switch p.Status {
	case http.StatusOK:
		return p, nil
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return p, &trading.ThrottledError{RetryAfter: retryafter.Of(header, time.Now())}
	case http.StatusForbidden:
		return p, fmt.Errorf("%w: %s answered 403", trading.ErrBlocked, p.URL)
	}
	return p, fmt.Errorf("%s %s answered %d %s", p.Method, p.URL, p.Status, http.StatusText(p.Status))
}

func (s *session) request(ctx context.Context, method, ref string, fields url.Values) (page, http.Header, error) {
	p := page{Page: evidence.Page{URL: ref, Method: method}, Selection: new(goquery.Selection), origin: s.origin}
	target, err := s.origin.Parse(ref)
	if err != nil || !s.owns(target) {
		return p, nil, p.notUnderstood("it is not at the shop")
	}
	p.URL = target.String()
	req, err := http.NewRequestWithContext(ctx, method, p.URL, strings.NewReader(fields.Encode()))
	if err != nil {
		return p, nil, err
	}
	req.GetBody = nil // without it, the client cannot rewind the form to send it again
	if method == http.MethodPost {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return p, nil, err
	}
	defer resp.Body.Close()
	p.Status = resp.StatusCode
	p.HTML, err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxPageBytes))
	if err != nil {
		return p, nil, fmt.Errorf("reading %s: %w", p.URL, err)
	}
	doc, err := goquery.NewDocumentFromReader(bytes.NewReader(p.HTML))
	if err != nil {
		return p, nil, p.notUnderstood("%v", err)
	}
	p.Selection = doc.Selection
	return p, resp.Header, nil
}
