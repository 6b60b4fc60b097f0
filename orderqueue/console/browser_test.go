package console_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/orderonce/orderonce/internal/chromium/chromiumtest"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/console"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this `folder`")

type tab struct {
	*office
	ctx context.Context
}

// The tests share one browser, each with an office and a tab of its own.
func TestInABrowser(t *testing.T) {
	browser := chromiumtest.Start(t)
	for name, test := range map[string]func(tab){
		"a person finds a stale task, releases it and sees it finish": findsReleasesAndFinishes,
		"Back after a release shows an empty form for attempt 2":      goesBack,
		"a double click on a slow link shows the decision":            clicksTwice,
		"the second of two operators is told what the first decided":  decidesSecond,
		"a viewer cannot decide":                                      triesAsViewer,
		"hostile text stays text":                                     showsHostileText,
		"every page fits a phone and a desktop":                       fitsEveryScreen,
	} {
		t.Run(name, func(t *testing.T) { test(tab{newOffice(t), browser}.another()) })
	}
}

// another opens a further tab, which shares the cookies.
func (b tab) another() tab {
	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.Cleanup(closeTab)
	ctx, cancel := context.WithTimeout(ctx, 4*time.Minute)
	b.Cleanup(cancel)
	return tab{b.office, ctx}
}

func (b tab) enter(token, next string) tab {
	b.run(chromedp.Navigate(b.url+"sign-in?next="+url.QueryEscape(next)), typeIn("[name=name]", "ops"), typeIn("[name=token]", token))
	b.follow("button")
	return b
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func see(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.WaitVisible(chromedp.CSS(selector))
}

func typeIn(selector, text string) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(chromedp.CSS(selector), text)
}

func (b tab) fillRelease(note string) {
	b.run(click("#not_ordered summary"), click("#not_ordered [name=checked]"), click("#not_ordered [name=force]"), typeIn("#not_ordered [name=note]", note))
}

func (b tab) shows(selector string, texts ...string) {
	b.Helper()
	b.run(see(selector))
	got := b.eval(fmt.Sprintf("document.querySelector(%q).innerText", selector))
	for _, text := range texts {
		if !strings.Contains(got, text) {
			b.Fatalf("%s does not say %q:\n%s", selector, text, got)
		}
	}
}

func (b tab) wantReleases(id string, want int) {
	b.Helper()
	if got := b.task(id).Releases; got != want {
		b.Fatalf("%s was released %d times, want %d", id, got, want)
	}
}

func (b tab) run(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// follow clicks, and waits for the page that comes of it.
func (b tab) follow(selector string) {
	b.Helper()
	if _, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS(selector))); err != nil {
		b.Fatal(err)
	}
}

func (b tab) eval(script string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		b.Fatal(err)
	}
	return value
}

func findsReleasesAndFinishes(b tab) {
	b.enter(operatorToken, "")
	b.stale("po-1")
	b.run(see("#stuck article a")) // the page finds it by itself
	b.follow("#stuck article a")
	b.fillRelease("half of a")

	// Neither asking the account nor the refresh that brings its answer touches the form.
	b.run(click("#ask button"))
	b.answerQuery(accountOrders)
	b.shows("#account .timeline", "cancelled")
	b.run(typeIn("#not_ordered [name=note]", " note"))
	b.follow("#not_ordered button")
	b.shows("#recorded", "ops chose “Release it” · by force · half of a note")

	b.end(b.lease("po-1", true), orderqueue.StatusSucceeded, orderqueue.StatePaid, orderqueue.Facts{SiteOrderID: "N-1"})
	b.run(see("#standing .tag.succeeded"))
}

func goesBack(b tab) {
	b.stale("po-1")
	b.enter(annsToken, "task?id=po-1").fillRelease("not in the history")
	b.follow("#not_ordered button")
	b.lease("po-1", true)
	b.pass(5 * time.Minute)

	b.eval("setTimeout(() => history.back())")
	b.waitFor(`location.search === "?id=po-1" && document.readyState === "complete" && document.getElementById("attempt") !== null`)
	b.shows("#attempt", "This is attempt 2", "ann chose “Release it”")
	b.run(click("#not_ordered summary"), click("#not_ordered button"))
	if left := b.eval(`document.querySelectorAll(":checked").length + document.querySelector("#not_ordered [name=note]").value`); left != "0" {
		b.Fatalf("the form still has the ticks and the note %q", left)
	}
	b.wantReleases("po-1", 1)
}

// waitFor asks again while the page is being replaced.
func (b tab) waitFor(condition string) {
	b.Helper()
	for {
		if holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](condition)); holds {
			return
		}
		if wait.Sleep(b.ctx, 50*time.Millisecond) != nil {
			b.Fatalf("it never holds that %s", condition)
		}
	}
}

func clicksTwice(b tab) {
	b.stale("po-1")
	b.enter(annsToken, "task?id=po-1").fillRelease("once")

	// The first post takes effect, and its answer is held back until the second has come.
	var posts atomic.Int32
	recorded, second := make(chan bool), make(chan bool)
	b.gate.Store(new(func(r *http.Request) func() {
		switch {
		case r.Method != http.MethodPost:
		case posts.Add(1) == 1:
			return func() {
				close(recorded)
				select {
				case <-second:
				case <-b.ctx.Done():
				}
			}
		default:
			<-recorded
			close(second)
		}
		return func() {}
	}))
	// The page clicks, since Chromium holds a test's commands back while it waits for an answer.
	b.eval(`[0, 1000].map((ms) => setTimeout(() => document.querySelector("#not_ordered button").click(), ms))`)
	b.waitFor(`document.querySelector("#recorded, [role=alert]") !== null`)
	b.shows("main", "Recorded just now: ann chose “Release it” · by force · once")
	b.wantReleases("po-1", 1)
	if posts.Load() != 2 {
		b.Fatalf("the form was posted %d times", posts.Load())
	}
}

func decidesSecond(b tab) {
	b.stale("po-1")
	b.enter(bobsToken, "task?id=po-1").fillRelease("I see no order")
	b.signIn(annsToken).send(b.get("task?id=po-1"), "ordered", "site_order_id", "N-1")

	b.shows(".moved-on", "has changed since you opened this form")
	b.follow("#not_ordered button")
	b.shows("[role=alert]", "Nothing was recorded.", "Meanwhile, ann chose “Confirm it”")
	b.wantReleases("po-1", 0)
}

func triesAsViewer(b tab) {
	var demoted atomic.Bool
	b.url = b.serve(func(cfg *console.Config) {
		cfg.Identify = func(*http.Request) (console.Person, bool) {
			if demoted.Load() {
				return console.Person{Name: "vic", Role: console.RoleViewer}, true
			}
			return console.Person{Name: "vic", Role: console.RoleOperator}, true
		}
	})
	b.suspicious("po-1")
	b.run(chromedp.Navigate(b.url + "task?id=po-1"))
	b.fillRelease("let me")
	demoted.Store(true)
	b.follow("#not_ordered button")
	b.shows("[role=alert]", "Nothing was recorded. Only an operator can do this.")
	if forms := b.eval("document.forms.length"); forms != "0" {
		b.Fatalf("a viewer gets %s forms", forms)
	}
	b.wantReleases("po-1", 0)
}

func showsHostileText(b tab) {
	const hostile = `</pre></script>"'><img src=x onerror="document.title='ran'"><b id=planted>{{.}}`
	b.enter(operatorToken, "")
	b.submit("po-1", "main", fmt.Sprintf(`{%q: %q, "n": 9007199254740993}`, hostile, hostile))
	b.end(b.lease("po-1", true), orderqueue.StatusNeedsHuman, "", orderqueue.Facts{SiteOrderID: hostile, Detail: hostile, EvidenceRef: hostile})
	must(b.q.Register(b.Context(), orderqueue.Registration{WorkerID: "w", Name: hostile, Account: hostile, NotReady: hostile}))

	for _, path := range []string{"", "tasks", "workers", "alerts", "task?id=po-1"} {
		b.run(chromedp.Navigate(b.url + path))
		if planted := b.eval(`document.querySelectorAll("img, #planted").length`); planted != "0" || !strings.Contains(b.eval("document.body.textContent"), hostile) {
			b.Errorf("page %q has %s planted elements, or lacks the text", path, planted)
		}
	}
	if intent := b.eval(`document.getElementById("intent").textContent`); !strings.Contains(intent, "<b id=planted>") || !strings.Contains(intent, "9007199254740993") {
		b.Errorf("the intent shows as %s", intent)
	}
}

func fitsEveryScreen(b tab) {
	for day := range 12 {
		for n := range day * 7 % 5 {
			b.buy(fmt.Sprint("po-", 900+day*5+n), fmt.Sprintf("266123-202607%02d-%07d", day+1, n), int64(1980+(day*37+n*91)%120*100))
		}
		b.pass(24 * time.Hour)
	}
	b.troubles()
	b.payoutInDoubt("payout-77")
	b.suspicious("po-1045")
	b.awaitingApproval("payout-78")
	b.killDelivery()
	b.submit(strings.Repeat("long-", 25), "second", `{}`)
	must(b.q.Register(b.Context(), orderqueue.Registration{WorkerID: "office-pc", Account: "main", Mode: orderqueue.ModeLive, Sites: []string{"rakuten"}}))
	must(b.q.Register(b.Context(), orderqueue.Registration{WorkerID: "spare-pc", Account: "second", NotReady: "the account is signed out"}))
	asked := b.signIn(operatorToken).post("task?id=po-1043", "do", "ask").Request.URL.RawQuery
	b.answerQuery(accountOrders)
	b.enter(annsToken, "")

	must(chromedp.Call(b.ctx, emulation.SetScrollbarsHidden, emulation.SetScrollbarsHiddenParams{Hidden: true}))
	for _, screen := range []struct {
		name, scheme string
		width        int64
	}{{"desktop", "light", 1180}, {"phone", "dark", 375}} {
		b.run(chromedp.EmulateViewport(screen.width, 640))
		must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		}))
		for name, path := range map[string]string{
			"home": "", "tasks": "tasks", "task": "task?" + asked, "workers": "workers", "alerts": "alerts",
			"suspects": "task?id=po-1045", "payout": "task?id=payout-77", "held": "task?id=payout-78",
			"spend": "spend", "webhooks": "webhooks", "sign-in": "sign-in", "problem": "task?id=none",
		} {
			b.run(chromedp.Navigate(b.url + path))
			if at := b.eval("location.href"); at != b.url+path {
				b.Fatalf("%s led to %s", name, at)
			}
			b.eval(`document.getElementById("not_ordered")?.setAttribute("open", "")`)
			if b.eval("document.documentElement.scrollWidth > innerWidth") != "false" {
				b.Errorf("%s is wider than a %s", name, screen.name)
			}
			if *screenshots != "" {
				picture := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
				file := filepath.Join(*screenshots, screen.name+"-"+name+".png")
				must(0, os.WriteFile(file, picture, 0o644))
				b.Log(file)
			}
		}
	}
}
