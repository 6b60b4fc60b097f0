package console_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/orderonce/orderonce/internal/chromium/chromiumtest"
	"github.com/orderonce/orderonce/orderqueue"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this `folder`")

type tab struct {
	*office
	ctx context.Context
}

func openTab(t *testing.T) tab {
	o := newOffice(t)
	ctx, cancel := context.WithTimeout(chromiumtest.Start(t), 2*time.Minute)
	t.Cleanup(cancel)
	return tab{o, ctx}
}

func (b tab) enter() tab {
	b.run(chromedp.Navigate(b.url), chromedp.SendKeys(chromedp.CSS("[name=name]"), "ops"), chromedp.SendKeys(chromedp.CSS("[name=token]"), operatorToken))
	b.follow("button")
	return b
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

func TestInABrowserAPersonFindsAStaleTaskResolvesItAndSeesItFinish(t *testing.T) {
	b := openTab(t).enter()
	b.stale("po-1")
	b.run(chromedp.WaitVisible(chromedp.CSS("#stuck article a"))) // the page finds it by itself
	b.follow("#stuck article a")
	b.run(
		chromedp.Click(chromedp.CSS("#not_ordered summary")),
		chromedp.Click(chromedp.CSS("#not_ordered [name=checked]")),
		chromedp.SendKeys(chromedp.CSS("#not_ordered [name=note]"), "half of a"),
	)

	// A refresh brings news, and leaves the form alone.
	must(b.q.Raise(t.Context(), orderqueue.Notice{Kind: orderqueue.AlertPaymentDue, Subject: "po-1"}))
	b.run(
		chromedp.WaitVisible(chromedp.CSS("#timeline li:nth-child(6)")),
		chromedp.SendKeys(chromedp.CSS("#not_ordered [name=note]"), " note"),
		chromedp.Click(chromedp.CSS("#not_ordered [name=force]")),
	)
	b.follow("#not_ordered button")
	if text := b.eval("document.body.innerText"); !strings.Contains(text, `ops decided "not ordered" · by force · half of a note`) {
		t.Fatalf("the page says:\n%s", text)
	}

	b.end(b.lease("po-1", true), orderqueue.StatusSucceeded, orderqueue.StatePaid, orderqueue.Facts{SiteOrderID: "N-1"})
	b.run(chromedp.WaitVisible(chromedp.CSS("#standing .tag.succeeded")))
}

func TestInABrowserHostileTextStaysText(t *testing.T) {
	const hostile = `</pre></script>"'><img src=x onerror="document.title='ran'"><b id=planted>{{.}}`
	b := openTab(t).enter()
	b.submit("po-1", "main", fmt.Sprintf(`{%q: %q, "n": 9007199254740993}`, hostile, hostile))
	b.end(b.lease("po-1", true), orderqueue.StatusNeedsHuman, "", orderqueue.Facts{SiteOrderID: hostile, Detail: hostile, EvidenceRef: hostile})
	must(b.q.Register(t.Context(), orderqueue.Registration{WorkerID: "w", Name: hostile, Account: hostile, NotReady: hostile}))

	for _, path := range []string{"", "tasks", "workers", "alerts", "task?id=po-1"} {
		b.run(chromedp.Navigate(b.url + path))
		if planted := b.eval(`document.querySelectorAll("img, #planted").length`); planted != "0" || !strings.Contains(b.eval("document.body.textContent"), hostile) {
			t.Errorf("page %q has %s planted elements, or lacks the text", path, planted)
		}
	}
	if intent := b.eval(`document.getElementById("intent").textContent`); !strings.Contains(intent, "<b id=planted>") || !strings.Contains(intent, "9007199254740993") {
		t.Errorf("the intent shows as %s", intent)
	}
}

func TestInABrowserEveryPageFitsAPhoneAndADesktop(t *testing.T) {
	b := openTab(t)
	for day := range 12 {
		for n := range day * 7 % 5 {
			b.buy(fmt.Sprint("po-", 900+day*5+n), fmt.Sprintf("266123-202607%02d-%07d", day+1, n), int64(1980+(day*37+n*91)%120*100))
		}
		b.pass(24 * time.Hour)
	}
	b.troubles()
	b.killDelivery()
	b.submit(strings.Repeat("long-", 25), "second", `{}`)
	must(b.q.Register(t.Context(), orderqueue.Registration{WorkerID: "office-pc", Account: "main", Mode: orderqueue.ModeLive, Sites: []string{"rakuten"}}))
	must(b.q.Register(t.Context(), orderqueue.Registration{WorkerID: "spare-pc", Account: "second", NotReady: "the account is signed out"}))
	asked := b.signIn(operatorToken).post("task?id=po-1043", "do", "ask").Request.URL.RawQuery
	b.answerQuery(accountOrders)
	b.enter()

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
			"spend": "spend", "webhooks": "webhooks", "sign-in": "sign-in", "problem": "task?id=none",
		} {
			b.run(chromedp.Navigate(b.url + path))
			if at := b.eval("location.href"); at != b.url+path {
				t.Fatalf("%s led to %s", name, at)
			}
			b.eval(`document.getElementById("not_ordered")?.setAttribute("open", "")`)
			if b.eval("document.documentElement.scrollWidth > innerWidth") != "false" {
				t.Errorf("%s is wider than a %s", name, screen.name)
			}
			if *screenshots != "" {
				picture := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
				file := filepath.Join(*screenshots, screen.name+"-"+name+".png")
				must(0, os.WriteFile(file, picture, 0o644))
				t.Log(file)
			}
		}
	}
}
