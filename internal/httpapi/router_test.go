package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
)

const apiToken, workerToken, operatorToken = "api-token-0123456789", "worker-token-0123456789", "operator-token-0123456789"

type answer struct {
	status int
	header http.Header

	Success bool            `json:"success"`
	Msg     string          `json:"msg"`
	Data    json.RawMessage `json:"data"`
	Code    coded.Code      `json:"code"`
}

func newRouter(t testing.TB, routes ...Route) *Router {
	t.Helper()
	rt, err := NewRouter(Tokens{API: apiToken}, nil, routes...)
	if err != nil {
		t.Fatal(err)
	}
	return rt
}

func ask(t testing.TB, h http.Handler, token, method, target, body string) answer {
	t.Helper()
	req, rec := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Authorization", "bearer "+token)
	h.ServeHTTP(rec, req)
	a := answer{status: rec.Code, header: rec.Header()}
	if err := json.Unmarshal(rec.Body.Bytes(), &a); err != nil || a.Data == nil || a.Success != (a.Code == 0) {
		t.Fatalf("%s %s: not an envelope: %q", method, target, rec.Body)
	}
	if a.header.Get("X-Request-Id") == "" || a.header.Get("Cache-Control") != "no-store" {
		t.Errorf("%s %s: headers are %v", method, target, a.header)
	}
	return a
}

func echoRoute(r *Request) (any, error) { return r.Pattern + " " + r.ID, nil }

func TestAPathReachesOnlyItsOwnRouteAndIsNeverRedirected(t *testing.T) {
	var routes []Route
	for _, pattern := range []string{"GET /o", "GET /o/lease", "POST /o/lease", "GET /o/{id}", "POST /o/{id}/report"} {
		method, path, _ := strings.Cut(pattern, " ")
		routes = append(routes, Route{Method: method, Path: path, Admit: Caller, Handle: echoRoute})
	}
	h := http.StripPrefix("/under", newRouter(t, routes...))
	for request, want := range map[string]string{
		"GET /o/lease":          `200 "GET /o/lease "`,
		"POST /o/lease":         `200 "POST /o/lease "`,
		"POST /o/%6Cease":       `200 "POST /o/lease "`,
		"POST /o/lease/report":  `200 "POST /o/{id}/report lease"`,
		"GET /o/lease/report":   "405 POST",
		"* /o/a":                "405 GET",
		"GET /%6F":              "404 ",
		"GET /o/Lease":          `200 "GET /o/{id} Lease"`,
		"GET /o/a%3Ab":          `200 "GET /o/{id} a:b"`,
		"GET /o/a%252F":         `200 "GET /o/{id} a%2F"`,
		"POST /o/a%2Fb/report":  `200 "POST /o/{id}/report a/b"`,
		"POST /o/a%2Freport":    "405 GET",
		"HEAD /o/lease":         "405 GET, POST",
		"OPTIONS /o":            "405 GET",
		"GET /o/":               "404 ",
		"GET /O":                "404 ",
		"GET /x/../o":           "404 ",
		"POST /o/a/report/":     "404 ",
		"GET /nothing/like/%ff": "404 ",
	} {
		method, path, _ := strings.Cut(request, " ")
		a := ask(t, h, apiToken, method, "/under"+path, "")
		got := fmt.Sprintf("%d %s", a.status, a.Data)
		if a.Code == coded.NotFound {
			got = fmt.Sprintf("%d %s", a.status, a.header.Get("Allow"))
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", request, got, want)
		}
	}
}

func TestEachTokenOpensItsOwnRoutes(t *testing.T) {
	admits := []Role{Caller, Worker, Operator, Worker | Operator, Anyone}
	var routes []Route
	for _, admit := range admits {
		routes = append(routes, Route{Method: http.MethodGet, Path: fmt.Sprint("/", admit), Admit: admit, Handle: echoRoute})
	}
	all := Tokens{API: apiToken, Worker: workerToken, Operator: operatorToken}
	for i, c := range []struct {
		tokens      Tokens
		token, want string
	}{
		{Tokens{API: apiToken}, apiToken, "200 200 200 200 200"},
		{Tokens{API: apiToken}, "", "401 401 401 401 200"},
		{Tokens{API: apiToken}, apiToken + "x", "401 401 401 401 200"},
		{Tokens{API: apiToken, Worker: workerToken}, apiToken, "200 403 200 200 200"},
		{Tokens{API: apiToken, Operator: operatorToken}, apiToken, "200 200 403 200 200"},
		{Tokens{API: apiToken, Operator: operatorToken}, operatorToken, "200 403 200 200 200"},
		{all, apiToken, "200 403 403 403 200"},
		{all, workerToken, "403 200 403 200 200"},
		{all, operatorToken, "200 403 200 200 200"},
		{Tokens{Unchecked: true}, "", "200 200 200 200 200"},
	} {
		rt, err := NewRouter(c.tokens, nil, routes...)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, route := range routes {
			got = append(got, fmt.Sprint(ask(t, rt, c.token, http.MethodGet, route.Path, "").status))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("case %d: got %v, want %s", i, got, c.want)
		}
	}
}

func TestUnfitTokensAreNamedAndNotShown(t *testing.T) {
	for want, tokens := range map[string]Tokens{
		"Tokens.API":       {},
		"Tokens.Worker":    {API: apiToken, Worker: "token-short"},
		"Tokens.Operator":  {API: apiToken, Operator: "token-with a space in it"},
		"Tokens.Unchecked": {API: apiToken, Unchecked: true},
	} {
		_, err := NewRouter(tokens, nil)
		if text := fmt.Sprintf("%v %+v", err, tokens); !strings.HasPrefix(text, want) || strings.Contains(text, "token-") {
			t.Errorf("got %s, want %s", text, want)
		}
	}
}

func TestAFailuresDetailGoesToTheLogAndNotToTheCaller(t *testing.T) {
	for _, c := range []struct {
		fail       func() error
		status     int
		code       coded.Code
		retryAfter string
	}{
		{func() error { panic("inner detail") }, 500, coded.Internal, ""},
		{func() error { return errors.New("inner detail") }, 500, coded.Internal, ""},
		{func() error { return coded.Unavailable(errors.New("inner detail")) }, 503, coded.Busy, "1"},
		{func() error { return &coded.Error{Code: coded.Busy, RetryAfter: 2500 * time.Millisecond} }, 429, coded.Busy, "3"},
	} {
		var log bytes.Buffer
		rt, _ := NewRouter(Tokens{API: apiToken}, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
			Route{Method: http.MethodGet, Path: "/x", Admit: Caller, Handle: func(*Request) (any, error) { return nil, c.fail() }})
		a := ask(t, rt, apiToken, http.MethodGet, "/x?token="+apiToken, "")
		if a.status != c.status || a.Code != c.code || a.header.Get("Retry-After") != c.retryAfter || strings.Contains(a.Msg, "inner") {
			t.Errorf("want %d: got %+v", c.status, a)
		}
		logged := log.String()
		if strings.Contains(logged, "inner detail") != (c.status >= 500) || !strings.Contains(logged, a.header.Get("X-Request-Id")) || strings.Contains(logged, apiToken) {
			t.Errorf("the log for %d is %q", c.status, logged)
		}
	}
}

func TestACallersRequestIDIsKeptOnlyIfItIsFitForALog(t *testing.T) {
	for id, kept := range map[string]bool{"trace-42": true, "two words": false, strings.Repeat("x", 129): false} {
		req, rec := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		req.Header.Set("X-Request-Id", id)
		newRouter(t).ServeHTTP(rec, req)
		if got := rec.Header().Get("X-Request-Id"); got == "" || (got == id) != kept {
			t.Errorf("%q became %q", id, got)
		}
	}
}
