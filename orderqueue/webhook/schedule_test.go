package webhook_test

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

func onAFakeClock(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, openSQLite(t))) })
}

func TestBackoffDoublesFrom30SecondsToAnHourAndTheTwelfthFailureIsDead(t *testing.T) {
	onAFakeClock(t, func(t *testing.T, r *rig) {
		r.answerWith(refuse)
		r.start(webhook.Config{}).submit("t1")
		time.Sleep(6 * time.Hour)

		calls, exact := r.submitted(), 0
		if len(calls) != 12 {
			t.Fatalf("%d attempts, want 12", len(calls))
		}
		for i, c := range calls[1:] {
			plain, gap := min(30*time.Second<<i, time.Hour), c.at.Sub(calls[i].at)
			if gap < plain*8/10-time.Millisecond || gap > min(plain*12/10, time.Hour)+time.Millisecond || c.id() != calls[0].id() {
				t.Errorf("attempt %d came after %s as %s, want about %s as %s", i+2, gap, c.id(), plain, calls[0].id())
			}
			if gap == plain {
				exact++
			}
		}
		dead := r.list(webhook.StatusDead).Items
		if exact > 5 || len(dead) != 1 || dead[0].Attempts != 12 || dead[0].LastStatus != 500 || dead[0].LastError != "HTTP 500: broken" {
			t.Errorf("%d waits had no jitter; dead = %+v", exact, dead)
		}
	})
}

func TestADeadDeliveryRaisesOneAlertWhichCannotFeedItself(t *testing.T) {
	onAFakeClock(t, func(t *testing.T, r *rig) {
		r.answerWith(refuse)
		r.start(webhook.Config{MaxAttempts: 2}).submit("t1")
		time.Sleep(30 * time.Minute)
		alerts, dead := r.deadAlerts(), r.list(webhook.StatusDead)
		if len(alerts) != 1 || dead.Total != 2 || alerts[0].Subject != strconv.FormatInt(dead.Items[1].ID, 10) {
			t.Fatalf("alerts = %+v, dead = %+v; want one alert, and its own delivery dead too", alerts, dead)
		}

		// Acknowledging it is an event too. A replay that dies again is news again.
		must(r.queue.Acknowledge(t.Context(), alerts[0].ID))
		time.Sleep(10 * time.Minute)
		if alerts := r.deadAlerts(); len(alerts) != 0 {
			t.Fatalf("alerts = %+v", alerts)
		}
		must(r.ReplayDead(t.Context(), ""))
		time.Sleep(30 * time.Minute)
		if alerts, pending := r.deadAlerts(), r.list(webhook.StatusPending); len(alerts) != 1 || pending.Total != 0 {
			t.Errorf("alerts = %+v, pending = %+v", alerts, pending)
		}
	})
}

func TestTheScheduleSurvivesARestart(t *testing.T) {
	onAFakeClock(t, func(t *testing.T, r *rig) {
		cfg := webhook.Config{BaseBackoff: 10 * time.Minute}
		r.answerWith(refuse)
		r.start(cfg).submit("t1")
		time.Sleep(time.Minute)
		due := r.list(webhook.StatusPending).Items[0].NextAttemptAt
		r.stop()

		r.answerWith(nil)
		r.submit("t2")
		r.start(cfg)
		time.Sleep(20 * time.Minute)
		calls := r.submitted()
		if len(calls) != 3 || calls[1].TaskID != "t2" || calls[2].id() != calls[0].id() || !calls[2].at.Equal(due) {
			t.Errorf("calls = %+v; want t1, t2, and t1 again at %s", calls, due)
		}
	})
}

func TestAnAttemptThatShutdownCutsShortIsNotCounted(t *testing.T) {
	onAFakeClock(t, func(t *testing.T, r *rig) {
		r.answerWith(hang)
		r.start(webhook.Config{MaxAttempts: 1}).submit("t1")
		time.Sleep(time.Second)
		r.stop()
		r.answerWith(nil)
		r.start(webhook.Config{MaxAttempts: 1})
		synctest.Wait()
		if done := r.list(webhook.StatusDelivered).Items; len(done) != 1 || done[0].Attempts != 1 || len(r.submitted()) != 2 {
			t.Errorf("delivered = %+v after %d calls", done, len(r.submitted()))
		}
	})
}

func TestRetryAfterHoldsBackTheWholeEndpoint(t *testing.T) {
	for name, header := range map[string]func() string{
		"seconds": func() string { return "600" },
		"date":    func() string { return time.Now().Add(10 * time.Minute).UTC().Format(http.TimeFormat) },
	} {
		t.Run(name, func(t *testing.T) {
			onAFakeClock(t, func(t *testing.T, r *rig) {
				r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
					w.Header().Set("Retry-After", header())
					w.WriteHeader(http.StatusTooManyRequests)
				})
				r.start(webhook.Config{}).submit("t1")
				time.Sleep(time.Second)
				r.answerWith(nil)
				r.submit("t2")
				time.Sleep(598 * time.Second)
				during := len(r.submitted())
				time.Sleep(2 * time.Second)
				if during != 1 || r.list(webhook.StatusDelivered).Total != 2 {
					t.Errorf("%d calls during the wait, then %+v", during, r.list(""))
				}
			})
		})
	}
}

func TestAnEndpointThatHangsDelaysNoOtherAndNoOrder(t *testing.T) {
	onAFakeClock(t, func(t *testing.T, r *rig) {
		r.answerWith(func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path == "/stuck" {
				hang(w, req)
			}
		})
		r.start(webhook.Config{Endpoints: []webhook.Endpoint{endpoint("stuck"), endpoint("shop")}})
		for i := range 50 {
			r.submit(fmt.Sprint("t", i))
		}
		time.Sleep(time.Second)
		if good, stuck := len(r.submitted()), len(r.got("stuck", orderqueue.EventSubmitted)); good != 50 || stuck != 8 {
			t.Errorf("%d events arrived and %d hang, want 50 and 8", good, stuck)
		}
		time.Sleep(15 * time.Second)
		page := must(r.List(t.Context(), webhook.Filter{Endpoint: "stuck", Paging: orderqueue.Paging{Offset: 49}}))
		if first := page.Items[0]; first.LastError != "no answer within 15s" || first.Attempts != 1 {
			t.Errorf("delivery = %+v", first)
		}
	})
}

func TestDeliveredRowsAreCleanedUpAndDeadOnesKept(t *testing.T) {
	onAFakeClock(t, func(t *testing.T, r *rig) {
		only := endpoint("shop")
		only.Types = []orderqueue.EventType{"task.*"}
		r.start(webhook.Config{Endpoints: []webhook.Endpoint{only}, MaxAttempts: 1, Retention: 10 * time.Minute}).submit("delivered")
		time.Sleep(time.Second)
		r.answerWith(refuse)
		r.submit("dead")
		time.Sleep(9 * time.Minute)
		before := r.list("").Total
		time.Sleep(3 * time.Minute)
		if left := r.list("").Items; before != 2 || len(left) != 1 || left[0].TaskID != "dead" {
			t.Errorf("%d rows, then %+v", before, left)
		}
	})
}

func TestANewEndpointStartsNowUnlessItAsksForTheWholeLog(t *testing.T) {
	onAFakeClock(t, func(t *testing.T, r *rig) {
		for i := range 37 {
			r.submit(fmt.Sprint("old", i))
		}
		archive := endpoint("archive")
		archive.FromStart = true
		r.start(webhook.Config{Endpoints: []webhook.Endpoint{endpoint("shop"), archive}}).submit("new")
		time.Sleep(time.Second)
		if calls, all := r.submitted(), r.got("archive", orderqueue.EventSubmitted); len(calls) != 1 || calls[0].TaskID != "new" || len(all) != 38 {
			t.Errorf("the endpoints got %d and %d events, want 1 and 38", len(calls), len(all))
		}

		// Behind the same tables, a log that is new is not skipped.
		r.stop()
		r.queue = newRig(t, r.db).queue
		r.submit("afresh")
		r.start(webhook.Config{})
		time.Sleep(time.Second)
		if calls := r.submitted(); len(calls) != 2 || calls[1].TaskID != "afresh" {
			t.Errorf("calls = %+v", calls)
		}
	})
}
