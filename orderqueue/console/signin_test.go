package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/console"
)

func TestNothingIsShownOrDoneBeforeSigningIn(t *testing.T) {
	o := newOffice(t)
	o.submit("a", "", `{}`)
	for _, path := range []string{"", "tasks", "task?id=a", "workers", "alerts", "spend", "webhooks"} {
		o.get(path).says("h1", "Sign in")
	}
	o.post("task?id=a", "do", "cancel").says("h1", "Sign in").says("[role=alert]", "Nothing was recorded")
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

func TestACopyOfTheCookieIsRefusedAfterSigningOut(t *testing.T) {
	copyWorks := func(o *office, other string) bool {
		o.signIn(apiToken)
		address := must(url.Parse(o.url))
		copied := o.client.Jar.Cookies(address)
		o.post("sign-out").says("h1", "Sign in")
		o.client.Jar.SetCookies(address, copied)
		return o.do(must(http.NewRequest(http.MethodGet, other, nil))).Find("h1").Text() != "Sign in"
	}
	o := newOffice(t)
	if copyWorks(o, o.url) {
		t.Error("the gateway takes the copy")
	}
	for name, open := range map[string]func(*testing.T) *bun.DB{
		"SQLite": func(*testing.T) *bun.DB { return o.db }, "PostgreSQL": func(t *testing.T) *bun.DB { return pgtest.Open(t) },
	} {
		t.Run(name, func(t *testing.T) {
			db := open(t)
			shared := func(cfg *console.Config) { cfg.SignOuts = must(console.NewSignOuts(t.Context(), db)) }
			o.url = o.serve(shared)
			second := o.serve(shared)
			if copyWorks(o, second) {
				t.Error("a second gateway on the database takes the copy")
			}
			o.signIn(apiToken).do(must(http.NewRequest(http.MethodGet, second, nil))).says("h1", "Needs a person")
		})
	}
}

func TestTwoGatewaysOnOneHostBothStaySignedIn(t *testing.T) {
	const otherToken = "other-token-0123456789"
	o := newOffice(t).signIn(operatorToken)
	first := o.url
	o.url = o.serve(func(cfg *console.Config) { cfg.Tokens = console.Tokens{API: otherToken} })
	o.signIn(otherToken)
	o.url = first
	o.get("").says("h1", "Needs a person")
}

func TestAProvenNameCannotBeTypedOrBorrowed(t *testing.T) {
	for name, o := range map[string]*office{"ann": newOffice(t).signIn(annsToken), "cho": newOffice(t, signedInAs("cho", console.RoleOperator))} {
		o.stale("a")
		o.submit("b", "", `{}`)
		p := o.get("task?id=a").says("header", name)
		if p.Find("[name=actor]").Length() != 0 {
			t.Errorf("%s can type a name", name)
		}
		o.send(p, "ordered", "site_order_id", "N-1", "actor", "bob").says("#timeline", name+" chose")
		o.send(o.get("task?id=b"), "cancel", "actor", "bob").says("#timeline", name+" cancelled it")
	}
	o := newOffice(t).signIn(operatorToken)
	o.stale("a")
	o.send(o.get("task?id=a"), "ordered", "site_order_id", "N-1", "actor", "Ann").says("[role=alert]", "Your name: ann has a token of their own")
}

func TestAnEmbeddersViewerChangesNothingAndAStrangerSeesNothing(t *testing.T) {
	for _, who := range []console.Person{{Name: "vic", Role: console.RoleViewer}, {Name: "vic", Role: "admin"}, {Name: " ", Role: console.RoleOperator}} {
		o := newOffice(t, signedInAs(who.Name, who.Role))
		o.awaitingApproval("a")
		o.get("task?id=a").lacks("header", "Sign out").offers("")
		for _, do := range []string{"approve", "cancel", "ask"} {
			o.post("task?id=a", "do", do).says("[role=alert]", "Nothing was recorded. Only an operator")
		}
	}
	o := newOffice(t, signedInAs("", ""))
	o.submit("a", "", `{}`)
	o.post("task?id=a", "do", "cancel").says("[role=alert]", "Nothing was recorded. You are not signed in.").lacks("body", "Tasks")
	if status := o.get("sign-in").StatusCode; status != http.StatusNotFound || o.task("a").Status != orderqueue.StatusQueued {
		t.Fatalf("the sign-in page answers %d, and the task is %s", status, o.task("a").Status)
	}
}

func TestAHookHidesPartsOfAnIntentEverywhere(t *testing.T) {
	o := newOffice(t, func(cfg *console.Config) { cfg.ShowIntent = console.HideKeys("Address", "options", "max_total") }).signIn(operatorToken)
	o.suspicious("a")
	o.get("task?id=a").says("#intent", `"address": "(hidden)"`, `"quantity": 2`).says(".wanted", "Sencha").lacks("body", "Head office", "Blue", "60.00")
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
	o.get("task?id=a").says("#decide", "Only an operator").offers("")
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
