package trading_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

const keep = 10 * 24 * time.Hour

func pruning(c *trading.Config) { c.KeepJournal, c.KeepEvidence = keep, 2*keep }

// deliver buys tea for a task, and follows its order to the end.
func (w *world) deliver(id string) {
	w.submit(id, tea)
	w.once()
	w.shop.SetState(w.task(id).SiteOrderID, orderqueue.StateDelivered)
	w.after(time.Hour)
}

// after runs the worker once, when the time and an hour more have passed.
func (w *world) after(d time.Duration) {
	w.pass(d + time.Hour)
	w.once()
}

// abandonPress leaves a failed task that may have pressed, and has no order. The
// decision comes long after the worker has stopped searching.
func (w *world) abandonPress(id string) {
	w.submit(id, tea)
	w.crashAt(beforeThePress)
	w.once()
	w.after(3 * 24 * time.Hour)
	w.after(keep)
	w.force(id, orderqueue.DecisionAbandon)
	w.after(24 * time.Hour)
}

func (w *world) wantKept(id string, journal, evidence bool) {
	w.Helper()
	entry, _, err := w.cfg.Journal.Entry(w.Context(), id)
	w.must(err)
	history, err := w.cfg.Journal.Transitions(w.Context(), id)
	w.must(err)
	if (entry.Intent.ItemURL != "") != journal || (len(history) > 0) != journal || (len(w.evidence.Steps(id)) > 0) != evidence {
		w.Fatalf("task %s has %d transitions, %d steps of evidence and the entry %+v", id, len(history), len(w.evidence.Steps(id)), entry)
	}
}

func (w *world) redact(id string) {
	w.Helper()
	_, err := w.queue.Redact(w.Context(), orderqueue.Redaction{TaskID: id})
	w.must(err)
}

func TestAClosedTaskIsPrunedAndItsOrderStaysExplained(t *testing.T) {
	quick(t, func(w *world) {
		w.deliver("t1")
		w.after(3 * keep)
		w.wantKept("t1", true, true)

		w.restart(pruning)
		w.deliver("t2")
		w.wantKept("t1", false, false)
		w.after(keep)
		w.wantKept("t2", false, true)
		entry, _, err := w.cfg.Journal.Entry(w.Context(), "t2")
		w.must(err)
		if text, _ := json.Marshal(entry); strings.Contains(strings.ToLower(string(text)), "tea") {
			w.Errorf("the entry is %s", text)
		}

		w.redact("t2")
		w.submit("t3", tea)
		w.crashAt(afterThePress)
		w.after(0)
		w.wantBought("t3", 2)
		w.wantAlerts(orderqueue.AlertOrphanOrder, 0)
		w.wantAlerts(orderqueue.AlertDuplicateOrder, 0)
	})
}

func TestAPrunedTaskIsNotBoughtAgainForAGatewayThatHasForgottenIt(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(pruning)
		w.deliver("bought")
		w.abandonPress("pressed")
		w.after(2 * keep)
		w.wantKept("bought", false, false)
		w.wantKept("pressed", false, false)

		w.queue = w.newQueue()
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.submit("bought", tea)
		w.submit("pressed", tea)
		w.once()
		w.wantText(w.want("bought", orderqueue.StatusNeedsHuman, 0).Detail, "an earlier task with this id")
		w.wantDoubt("pressed", "")
		w.wantShop(1, 1)
	})
}

func TestAPrunedTaskThatIsReleasedTakesNoOlderOrderForASuspect(t *testing.T) {
	quick(t, func(w *world) {
		w.shop.OrderByHand(trading.Line{ItemURL: tea})
		w.pass(time.Hour)
		w.restart(pruning)
		w.abandonPress("t1")
		w.after(keep)
		w.wantKept("t1", false, true)
		w.force("t1", orderqueue.DecisionNotOrdered)
		w.once()
		w.wantBought("t1", 1)
	})
}

func TestNothingIsPrunedOfATaskThatIsOpenOrInDoubt(t *testing.T) {
	quick(t, func(w *world) {
		w.restart(pruning)
		w.submit("on-its-way", tea)
		w.submit("too-dear", tea, `"max_total_yen":1`)
		w.once()
		w.submit("in-doubt", tea)
		w.crashAt(beforeThePress)
		w.once()
		w.after(3 * 24 * time.Hour)
		w.after(3 * keep)
		for _, id := range []string{"on-its-way", "too-dear", "in-doubt"} {
			w.wantKept(id, true, true)
		}

		// A gateway that has forgotten a press has not decided it.
		w.queue = w.newQueue()
		w.restart(func(c *trading.Config) { c.Gateway = w.queue })
		w.after(keep)
		w.wantKept("too-dear", false, false)
		w.wantKept("in-doubt", true, true)
	})
}

func TestPruningLosesNoMarkerOfALeaseThatBeginsMeanwhile(t *testing.T) {
	quick(t, func(w *world) {
		w.submit("t1", tea, `"max_total_yen":1`)
		w.once()
		w.resolve("t1", orderqueue.DecisionAbandon)
		w.after(0)
		w.pass(3 * keep)

		w.restart(pruning)
		w.inject(fault{Op: tradingtest.OpSaveEvidence, Do: func() { // the removal of its evidence
			w.must(w.decide("t1", orderqueue.Resolution{Decision: orderqueue.DecisionRetry, ApprovedTotal: orderqueue.Yen(5000)}))
			time.Sleep(10 * time.Second)
		}})
		w.serve()
		w.pass(time.Minute)
		task := w.wantBought("t1", 0)
		entry, _, err := w.cfg.Journal.Entry(w.Context(), "t1")
		w.must(err)
		if entry.SiteOrderID != task.SiteOrderID || len(entry.Markers) != 1 {
			w.Errorf("the entry is %+v", entry)
		}
	})
}

func TestARedactedOrderStillCountsTowardsTheDailyLimitOnAnotherMachine(t *testing.T) {
	quick(t, func(w *world) {
		w.deliver("t1")
		w.redact("t1")
		w.restart(newDisk, func(c *trading.Config) { c.DailyMaxTotalYen = 1500 })
		w.submit("t2", tea)
		w.once()
		w.want("t2", orderqueue.StatusNeedsHuman, orderqueue.ReasonDailyLimit)
		w.wantShop(1, 1)
	})
}

func TestRetentionIsRefusedIfItIsTooShortOrCannotWork(t *testing.T) {
	quick(t, func(w *world) {
		for cause, change := range map[string]func(*trading.Config){
			"Config.KeepJournal":  func(c *trading.Config) { c.KeepJournal = time.Hour },
			"Config.KeepEvidence": func(c *trading.Config) { c.KeepEvidence = -1 },
			"PrunableJournal":     func(c *trading.Config) { c.Journal = struct{ trading.Journal }{c.Journal} },
			"PrunableEvidence":    func(c *trading.Config) { c.Evidence = struct{ trading.Evidence }{c.Evidence} },
		} {
			cfg := w.cfg
			pruning(&cfg)
			change(&cfg)
			if _, err := trading.New(cfg); err == nil || !strings.Contains(err.Error(), cause) {
				w.Errorf("got %v, want an error about %s", err, cause)
			}
		}
	})
}

func TestAPrunedTaskThatIsReopenedStillSuspectsTheDraftThatItsPressRevived(t *testing.T) {
	withQuirks(t, quirks{Drafts: true, StaleDrafts: true}, func(w *world) {
		wrong := w.shop.OrderByHand(trading.Line{ItemURL: cup})
		w.shop.SetState(wrong, orderqueue.StateDelivered)
		draft := w.shop.LeaveDraft(trading.Line{ItemURL: tea})
		w.pass(3 * 24 * time.Hour)
		w.restart(pruning)
		w.submit("t1", tea)
		w.crashAt(afterThePress)
		w.settle()
		w.wantSuspects("t1", draft)
		w.must(w.decide("t1", orderqueue.Resolution{Decision: orderqueue.DecisionOrdered, SiteOrderID: wrong}))
		w.after(0)
		w.after(3 * 24 * time.Hour)
		w.after(keep)
		w.wantKept("t1", false, true)

		w.resolve("t1", orderqueue.DecisionReopen)
		w.after(0)
		w.settle()
		w.wantSuspects("t1", draft)
		w.wantForceNeeded("t1")
	})
}
