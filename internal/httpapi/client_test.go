package httpapi

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
)

// script is a transport that gives its answers in turn, and then success.
type script struct {
	steps []step
	tries []time.Time
}

type step struct {
	err        error
	hang       bool
	status     int
	retryAfter string
	body       string
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	next := step{status: 200, body: `{"success":true,"code":0,"data":null}`}
	if len(s.tries) < len(s.steps) {
		next = s.steps[len(s.tries)]
	}
	s.tries = append(s.tries, time.Now())
	if next.hang {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	if next.err != nil {
		return nil, next.err
	}
	header := http.Header{"Retry-After": {next.retryAfter}}
	return &http.Response{StatusCode: next.status, Header: header, Body: io.NopCloser(strings.NewReader(next.body))}, nil
}

func (s *script) do(ctx context.Context, t *testing.T, call Call) error {
	t.Helper()
	c, err := NewClient(ClientConfig{URL: "http://127.0.0.1", Transport: s})
	if err != nil {
		t.Fatal(err)
	}
	call.Method, call.Path = http.MethodPost, "/x"
	return c.Do(ctx, call, nil)
}

func repeated(n int, s step) []step {
	steps := make([]step, n)
	for i := range steps {
		steps[i] = s
	}
	return steps
}

const busy = `{"success":false,"code":1006,"msg":"busy"}`

func TestACallThatIsUnsafeIsRepeatedOnlyIfItSurelyHadNoEffect(t *testing.T) {
	for name, c := range map[string]struct {
		step
		safeTries, unsafeTries int
		code                   coded.Code
	}{
		"no connection":     {step{err: &net.OpError{Op: "dial", Err: errors.New("refused")}}, 2, 2, 0},
		"turned away":       {step{status: 429, body: busy}, 2, 2, 0},
		"a reset":           {step{err: &net.OpError{Op: "read", Err: errors.New("reset")}}, 2, 1, 0},
		"silence":           {step{hang: true}, 2, 1, 0},
		"the store failed":  {step{status: 503, body: busy}, 2, 1, coded.Busy},
		"a proxy's 504":     {step{status: 504, body: "<html>"}, 2, 1, 0},
		"a proxy's 404":     {step{status: 404, body: `{"code":6001}`}, 1, 1, 0},
		"a sign-in page":    {step{status: 200, body: "<html>"}, 1, 1, 0},
		"a redirect":        {step{status: 307}, 1, 1, 0},
		"a refusal":         {step{status: 409, body: `{"success":false,"code":6002}`}, 1, 1, coded.LeaseInvalid},
		"a very long pause": {step{status: 429, retryAfter: "3600", body: busy}, 1, 1, coded.Busy},
	} {
		for repeatable, want := range map[bool]int{true: c.safeTries, false: c.unsafeTries} {
			synctest.Test(t, func(t *testing.T) {
				s := script{steps: []step{c.step}}
				err := s.do(t.Context(), t, Call{Repeatable: repeatable})
				if len(s.tries) != want || (err == nil) != (want == 2) || err != nil && coded.Of(err) != c.code || errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("%s, repeatable %v: %d tries, want %d: %v", name, repeatable, len(s.tries), want, err)
				}
			})
		}
	}
}

func TestThePauseDoublesUpToItsCapAndKeepsToRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := script{steps: append(repeated(100, step{status: 502}), step{status: 429, retryAfter: "42", body: busy})}
		if err := s.do(t.Context(), t, Call{Repeatable: true, Persist: true}); err != nil {
			t.Fatal(err)
		}
		full := 200 * time.Millisecond
		for i := range 100 {
			if pause := s.tries[i+1].Sub(s.tries[i]); pause < full/2 || pause > full {
				t.Errorf("pause %d is %v, want %v to %v", i, pause, full/2, full)
			}
			full = min(2*full, 5*time.Second)
		}
		if pause := s.tries[101].Sub(s.tries[100]); pause != 42*time.Second {
			t.Errorf("Retry-After: 42 gave %v", pause)
		}
	})
}

func TestACallEndsWithItsAttemptsOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := script{steps: repeated(9, step{status: 503, retryAfter: "2", body: busy})}
		if err := s.do(t.Context(), t, Call{Repeatable: true}); len(s.tries) != 5 || coded.RetryAfter(err) != 2*time.Second {
			t.Errorf("%d tries: %v", len(s.tries), err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		s = script{steps: []step{{hang: true}}}
		if err := s.do(ctx, t, Call{Repeatable: true}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestNetHTTPDoesNotResendAnUnsafeCallOnAReusedConnection(t *testing.T) {
	var taken atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/take" {
			taken.Add(1)
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, `{"success":true,"code":0}`)
	}))
	defer server.Close()
	c, _ := NewClient(ClientConfig{URL: server.URL})
	defer c.Close()
	if err := c.Do(t.Context(), Call{Method: http.MethodGet, Path: "/warm"}, nil); err != nil {
		t.Fatal(err)
	}
	if err := c.Do(t.Context(), Call{Method: http.MethodPost, Path: "/take"}, nil); err == nil || taken.Load() != 1 {
		t.Errorf("taken %d times: %v", taken.Load(), err)
	}
}

// NewClient makes no connection, so none of these names is looked up.
func TestABadClientConfigIsRefusedWithTheFieldsName(t *testing.T) {
	const ok = "http://127.0.0.1:1"
	for _, c := range []struct {
		cfg  ClientConfig
		want string
	}{
		{ClientConfig{URL: "http://LOCALHOST:1/under/"}, ""},
		{ClientConfig{URL: "http://[::1]:1"}, ""},
		{ClientConfig{URL: "https://gateway.invalid"}, ""},
		{ClientConfig{URL: "http://gateway.invalid", AllowPlainHTTP: true}, ""},
		{ClientConfig{URL: "http://gateway.invalid"}, "ClientConfig.URL: plain HTTP"},
		{ClientConfig{URL: "http://127.0.0.1.gateway.invalid"}, "ClientConfig.URL: plain HTTP"},
		{ClientConfig{URL: "localhost:31109"}, "ClientConfig.URL: must be an address"},
		{ClientConfig{URL: "https://ops:secret@gateway.invalid"}, "ClientConfig.URL: must have no user"},
		{ClientConfig{URL: ok, Token: "secret\n"}, "ClientConfig.Token"},
		{ClientConfig{URL: ok, Timeout: -1}, "ClientConfig.Timeout"},
		{ClientConfig{URL: ok, MinBackoff: 2, MaxBackoff: 1}, "ClientConfig.MaxBackoff"},
	} {
		_, err := NewClient(c.cfg)
		if (err == nil) != (c.want == "") || err != nil && (!strings.HasPrefix(err.Error(), c.want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%s: got %v, want %q", c.cfg.URL, err, c.want)
		}
	}
}
