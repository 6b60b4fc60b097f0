package ordertest

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// ifEraser passes a store that deletes nothing.
func ifEraser(check func(*suite)) func(*suite) {
	return func(s *suite) {
		var erases bool
		s.update(func(tx orderqueue.Tx) { _, erases = tx.(orderqueue.EraserTx) })
		if !erases {
			return
		}
		s.read(func(r orderqueue.Reader) {
			_, ok := r.(orderqueue.EraserReader)
			require(ok, "the transactions are an EraserTx, but a %T is no EraserReader", r)
		})
		check(s)
	}
}

func pruned(r orderqueue.Reader) int64 { return must(r.(orderqueue.EraserReader).PrunedThrough()) }

func allAlerts(r orderqueue.Reader) []orderqueue.Alert {
	return must(r.Alerts(orderqueue.AlertQuery{AlertFilter: orderqueue.AlertFilter{All: true}})).Items
}

// addRows saves three events, an alert and a worker.
func (s *suite) addRows() (events []orderqueue.Event, alertID int64) {
	s.update(func(tx orderqueue.Tx) {
		event := orderqueue.Event{Type: orderqueue.EventPaused, At: at(0)}
		succeed(tx.AppendEvents([]orderqueue.Event{event, event, event}))
		alertID = must(tx.PutAlert(orderqueue.Alert{Kind: orderqueue.AlertFXStale, Subject: "rates", RaisedAt: at(0)}))
		succeed(tx.PutWorker(orderqueue.Worker{Registration: orderqueue.Registration{WorkerID: "w1"}, LastSeenAt: at(0)}))
	})
	s.view(func(r orderqueue.Reader) { events = must(r.Events(orderqueue.EventFilter{})) })
	return events, alertID
}

// eraseRows deletes the newest of what addRows saved, and changes the oldest event.
func eraseRows(tx orderqueue.Tx, events []orderqueue.Event, alertID int64) {
	eraser, changed := tx.(orderqueue.EraserTx), events[0]
	changed.Data.RedactedBy = "ops"
	must(tx.Workers("w1")) // a store may remember it
	succeed(eraser.DeleteEvents([]int64{events[2].Seq}))
	succeed(eraser.DeleteEvents([]int64{events[1].Seq}))
	succeed(eraser.ReplaceEvents([]orderqueue.Event{changed, events[1]}))
	succeed(eraser.DeleteAlerts([]int64{alertID}))
	succeed(eraser.DeleteWorker("w1"))
	succeed(eraser.DeleteWorker("unknown"))
	succeed(eraser.DropCopies("unknown"))
}

func deletedRows(s *suite) {
	events, alertID := s.addRows()
	s.update(func(tx orderqueue.Tx) { eraseRows(tx, events, alertID) })
	s.read(func(r orderqueue.Reader) {
		left := events[0]
		left.Data.RedactedBy = "ops"
		equal("the events", must(r.Events(orderqueue.EventFilter{})), []orderqueue.Event{left})
		equal("PrunedThrough", pruned(r), events[2].Seq)
		equal("the alerts", allAlerts(r), nil)
		equal("the worker", must(r.Workers("w1")), nil)
		equal("the workers", must(r.Workers("")), nil)
	})
	later, laterID := s.addRows()
	require(later[1].Seq > events[2].Seq, "an event got Seq %d, after %d was deleted", later[1].Seq, events[2].Seq)
	require(laterID > alertID, "an alert got ID %d, after %d was deleted", laterID, alertID)
}

func erasingRollsBack(s *suite) {
	events, alertID := s.addRows()
	failure := errors.New("the update fails")
	refused("the update", s.try(func(tx orderqueue.Tx) { eraseRows(tx, events, alertID) }, failure), failure)
	s.read(func(r orderqueue.Reader) {
		equal("the events", must(r.Events(orderqueue.EventFilter{})), events)
		equal("PrunedThrough", pruned(r), 0)
		equal("the alerts and workers", len(allAlerts(r))+len(must(r.Workers("w1"))), 2)
	})
}

func redactFlow(s *suite) {
	const secret = "Hanako"
	q, clock := s.queue()
	req := request("t", `{"to":"`+secret+`"}`)
	must(q.Submit(s.ctx, req))
	claim := s.lease(q, "c1")
	must(q.Raise(s.ctx, orderqueue.Notice{Kind: orderqueue.AlertOrphanOrder, Subject: "A-1", Message: secret}))
	clock.Add(time.Second.Microseconds())
	must(q.Report(s.ctx, orderqueue.Report{
		Claim: claim, State: orderqueue.StateDelivered, Terminal: true, Result: req.Intent,
		Facts: orderqueue.Facts{SiteOrderID: "A-1", Detail: secret},
	}))
	must(q.Redact(s.ctx, orderqueue.Redaction{TaskID: "t"}))

	s.read(func(r orderqueue.Reader) {
		record, _, err := r.Task("t")
		succeed(err)
		kept := string(must(json.Marshal([]any{record, must(r.Events(orderqueue.EventFilter{})), allAlerts(r)})))
		require(!strings.Contains(kept, secret), "the text is still in %s", kept)
	})
	again := must(q.Submit(s.ctx, req))
	require(!again.Created && again.SiteOrderID == "A-1" && !again.RedactedAt.IsZero(), "a repeated submit got %+v", again)
}

func pruneFlow(s *suite) {
	q, _ := s.queue()
	must(q.Submit(s.ctx, request("closed", `{}`)))
	must(q.Report(s.ctx, orderqueue.Report{Claim: s.lease(q, "c1"), Outcome: orderqueue.StatusFailed}))
	drift := must(q.Raise(s.ctx, orderqueue.Notice{Kind: orderqueue.AlertOrderDrift, Subject: "closed", Message: "odd"}))
	must(q.Acknowledge(s.ctx, drift.ID))
	succeed(q.SignOff(s.ctx, "w1"))
	must(q.Submit(s.ctx, request("open", `{}`)))

	q = must(orderqueue.New(s.store, orderqueue.Config{
		Now:       func() time.Time { return at(0).Add(2 * time.Hour) },
		Retention: orderqueue.Retention{RedactAfter: time.Hour, Events: time.Hour, Alerts: time.Hour, Workers: time.Hour},
	}))
	succeed(q.Prune(s.ctx))
	_, err := q.Events(s.ctx, orderqueue.EventFilter{})
	refused("a reader from the start", err, orderqueue.ErrEventsPruned)
	var left []string
	for _, e := range must(q.Events(s.ctx, orderqueue.EventFilter{SkipPruned: true})).Items {
		if e.TaskID != "" {
			left = append(left, e.TaskID+" "+string(e.Type))
		}
	}
	equal("the tasks' events", left, []string{"open task.submitted", "closed task.redacted"})
	equal("the workers", must(q.Workers(s.ctx)), nil)
	equal("the closed task's alerts", must(q.Alerts(s.ctx, orderqueue.AlertFilter{Subject: "closed", All: true})).Total, 0)
}
