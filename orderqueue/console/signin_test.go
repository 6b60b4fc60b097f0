package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

func TestNothingIsShownOrDoneBeforeSigningIn(t *testing.T) {
	o := newOffice(t)
	o.submit("a", "", `{}`)
	for _, path := range []string{"", "tasks", "task?id=a", "workers", "alerts", "spend", "webhooks"} {
		o.get(path).says("h1", "Sign in")
	}
	o.post("task?id=a", "do", "cancel").says("h1", "Sign in")
	o.post("sign-in", "token", workerToken).says("[role=alert]", "not the API token")
	if status := o.task("a").Status; status != orderqueue.StatusQueued {
		t.Fatalf("the task is %s", status)
	}
}

func TestSigningInLeadsBackToTheConsoleAndNowhereElse(t *testing.T) {
	o := newOffice(t)
	o.submit("a:1", "", `{}`)
	asked := o.get("task?id=a:1").Request.URL.RawQuery
	o.post("sign-in?"+asked, "token", apiToken).says("h1", "a:1")

	o.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, next := range []string{"https://other.example/", "//other.example", "javascript:alert(1)", "../../api", `/\other.example`} {
		if to := o.post("sign-in?next="+url.QueryEscape(next), "token", apiToken).Header.Get("Location"); to != "./" {
			t.Errorf("%s leads to %s", next, to)
		}
	}
}

func TestTheCookieIsGuardedSignedAndEnds(t *testing.T) {
	o := newOffice(t)
	o.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	req := o.form("sign-in", "token", operatorToken)
	req.Header.Set("X-Forwarded-Proto", "https")
	cookie := o.do(req).Cookies()[0]
	if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(cookie.Value, operatorToken) {
		t.Fatalf("the cookie is %s", cookie)
	}
	o.client.Jar = nil
	opens := func(value string) bool {
		req := must(http.NewRequest(http.MethodGet, o.url, nil))
		req.AddCookie(&http.Cookie{Name: cookie.Name, Value: value})
		return o.do(req).StatusCode == http.StatusOK
	}
	if !opens(cookie.Value) || opens("9"+cookie.Value) || opens("..") {
		t.Fatal("only the cookie as it was set may open the console")
	}
	if o.pass(12 * time.Hour); opens(cookie.Value) {
		t.Fatal("the cookie outlives its time")
	}
}

func TestSigningOutEndsTheVisit(t *testing.T) {
	o := newOffice(t).signIn(apiToken)
	o.post("sign-out")
	o.get("").says("h1", "Sign in")
}

func TestFailedSignInsAreLimited(t *testing.T) {
	o := newOffice(t)
	for range 5 {
		if status := o.post("sign-in", "token", "wrong").StatusCode; status != http.StatusUnauthorized {
			t.Fatalf("a wrong token gets %d", status)
		}
	}
	if p := o.post("sign-in", "token", apiToken).says("[role=alert]", "Too many"); p.StatusCode != http.StatusTooManyRequests {
		t.Fatalf("the sixth try gets %d", p.StatusCode)
	}
	o.pass(5 * time.Minute)
	o.signIn(apiToken)
}

func TestAPostFromAnotherSiteIsRefused(t *testing.T) {
	o := newOffice(t).signIn(operatorToken)
	for header, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "https://other.example"} {
		req := o.form("workers", "do", "pause")
		req.Header.Set(header, value)
		if p := o.do(req); p.StatusCode != http.StatusForbidden {
			t.Errorf("with %s: %s, the answer is %d", header, value, p.StatusCode)
		}
	}
	if pauses := must(o.q.Health(t.Context())).Pauses; len(pauses) != 0 {
		t.Fatalf("the gateway was paused: %v", pauses)
	}
}

func TestTheAPITokenCanLookButNotDecide(t *testing.T) {
	o := newOffice(t).signIn(apiToken)
	o.stale("a")
	o.get("task?id=a").says("#decide", "operator's token").offers("")
	for _, p := range []page{
		o.post("task?id=a", "do", "ordered", "lease_count", "1", "actor", "ops", "note", "seen"),
		o.post("task?id=a", "do", "reclaim", "worker", "w"),
		o.post("workers", "do", "pause"),
		o.post("alerts", "id", "1"),
		o.post("webhooks", "id", "all"),
	} {
		if p.StatusCode != http.StatusForbidden {
			t.Errorf("%s answers %d", p.Request.URL, p.StatusCode)
		}
	}
}

func TestEveryAnswerHasAStrictPolicyAndThePrefixNeedsNoSlash(t *testing.T) {
	o := newOffice(t).signIn(apiToken)
	for _, path := range []string{"", "console.js", "console.css", "nowhere", "task?id=nothing"} {
		policy := o.get(path).Header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%q has the policy %q", path, policy)
		}
	}
	req := httptest.NewRequest(http.MethodGet, strings.TrimSuffix(o.url, "/"), nil)
	req.RequestURI = ""
	o.do(req).says("h1", "Needs a person")
}
