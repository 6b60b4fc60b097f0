package ordertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// queue returns a real Queue on the store, and its clock in microseconds for at.
func (s *suite) queue() (*orderqueue.Queue, *atomic.Int64) {
	clock := new(atomic.Int64)
	now := func() time.Time { return at(0).Add(time.Duration(clock.Load()) * time.Microsecond) }
	return must(orderqueue.New(s.store, orderqueue.Config{Now: now})), clock
}

func request(id, intent string) orderqueue.Request {
	return orderqueue.Request{ID: id, Site: "shop", Intent: json.RawMessage(intent)}
}

func (s *suite) lease(q *orderqueue.Queue, claimID string) orderqueue.Claim {
	lease := must(q.Lease(s.ctx, orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: claimID}))
	require(lease != nil, "claim %s got no lease", claimID)
	return orderqueue.Claim{TaskID: lease.ID, WorkerID: "w1", ClaimID: claimID}
}

func refused(what string, err, want error) {
	require(errors.Is(err, want), "%s: got %v, want %v", what, err, want)
}

func happyFlow(s *suite) {
	q, _ := s.queue()
	require(must(q.Submit(s.ctx, request("t", `{"a":1,"b":2}`))).Created, "the first submit made no task")
	require(!must(q.Submit(s.ctx, request("t", `{"b":2, "a":1}`))).Created, "a repeat made a task")
	claim := s.lease(q, "c1")
	equal("the repeated lease", s.lease(q, "c1"), claim)
	must(q.Permit(s.ctx, orderqueue.PermitRequest{Claim: claim, RequestID: "r1"}))
	for range 2 {
		must(q.Report(s.ctx, orderqueue.Report{Claim: claim, State: orderqueue.StatePaid, Terminal: true, Facts: orderqueue.Facts{SiteOrderID: "A-1"}}))
	}

	page := must(q.List(s.ctx, orderqueue.Filter{SiteOrderID: "A-1"}))
	require(page.Total == 1 && len(page.Items) == 1, "the order number finds %d tasks", page.Total)
	task := page.Items[0]
	require(task.Status == orderqueue.StatusSucceeded && task.LeaseCount == 1 && len(task.Reports) == 1, "the task is %+v", task)
	var log []orderqueue.EventType
	for _, e := range must(q.Events(s.ctx, orderqueue.EventFilter{TaskID: "t"})).Items {
		log = append(log, e.Type)
	}
	equal("the log", log, []orderqueue.EventType{orderqueue.EventSubmitted, orderqueue.EventLeased, orderqueue.EventPermitted, orderqueue.EventSucceeded})
}

func racingWorkers(s *suite) {
	q, _ := s.queue()
	var created, leased, granted atomic.Int32
	together(12, func(i int) {
		if must(q.Submit(s.ctx, request(fmt.Sprint("t", i%2), `{}`))).Created {
			created.Add(1)
		}
	})
	var claim atomic.Pointer[orderqueue.Claim]
	together(12, func(i int) {
		worker := fmt.Sprint("w", i)
		if lease := must(q.Lease(s.ctx, orderqueue.LeaseRequest{WorkerID: worker, ClaimID: worker})); lease != nil {
			leased.Add(1)
			claim.Store(&orderqueue.Claim{TaskID: lease.ID, WorkerID: worker, ClaimID: worker})
		}
	})
	equal("tasks created and leased", [2]int32{created.Load(), leased.Load()}, [2]int32{2, 1})
	together(12, func(i int) {
		if _, err := q.Permit(s.ctx, orderqueue.PermitRequest{Claim: *claim.Load(), RequestID: fmt.Sprint("r", i)}); err != nil {
			refused("a second permit", err, orderqueue.ErrPermitRefused)
			return
		}
		granted.Add(1)
	})
	equal("permits", granted.Load(), 1)
}

func largeIntegers(s *suite) {
	const digits = "9007199254740993" // a float64 would end in 2
	q, _ := s.queue()
	must(q.Submit(s.ctx, request("t", `{"n":`+digits+`}`)))
	_, err := q.Submit(s.ctx, request("t", `{"n":9007199254740992}`))
	refused("the next integer under the same id", err, orderqueue.ErrConflict)
	must(q.Report(s.ctx, orderqueue.Report{Claim: s.lease(q, "c1"), Outcome: orderqueue.StatusSucceeded, Result: json.RawMessage(digits)}))

	task, events := must(q.Get(s.ctx, "t")), must(q.Events(s.ctx, orderqueue.EventFilter{})).Items
	for what, data := range map[string][]byte{"intent": task.Intent, "result": task.Result, "log": must(json.Marshal(events))} {
		require(strings.Contains(string(data), digits), "the %s is %s", what, data)
	}
}

func expiryInZones(s *suite) {
	q, clock := s.queue()
	// Each is later than the one before, though as text it may sort earlier.
	deadlines := []string{"2026-03-01T09:00:01+09:00", "2026-02-28T16:00:01.5-08:00", "2026-03-01T00:00:02Z", "2026-03-01T09:00:02.000001+09:00"}
	for i, text := range deadlines {
		req := request(fmt.Sprint("t", i), `{}`)
		req.ExpiresAt = must(time.Parse(time.RFC3339, text))
		must(q.Submit(s.ctx, req))
	}
	for i, micros := range []int64{1_000_000, 1_500_000, 2_000_000, 2_000_001} {
		for _, step := range []int{0, 1} {
			clock.Store(micros - 1 + int64(step))
			succeed(q.Sweep(s.ctx))
			expired := must(q.List(s.ctx, orderqueue.Filter{Statuses: []orderqueue.Status{orderqueue.StatusExpired}}))
			equal(fmt.Sprintf("tasks expired after %d µs", clock.Load()), expired.Total, i+step)
		}
	}
}

func staleFlow(s *suite) {
	q, clock := s.queue()
	must(q.Submit(s.ctx, request("t", `{}`)))
	first := s.lease(q, "c1")
	must(q.Permit(s.ctx, orderqueue.PermitRequest{Claim: first, RequestID: "r1"}))
	clock.Add(time.Hour.Microseconds())

	require(must(q.Lease(s.ctx, orderqueue.LeaseRequest{WorkerID: "w2", ClaimID: "c2"})) == nil, "a stale task was handed out again")
	_, err := q.Lease(s.ctx, orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: "c1"})
	refused("the old claim", err, orderqueue.ErrLeaseLost)
	stale := orderqueue.AlertFilter{Kind: orderqueue.AlertTaskStale, Subject: "t"}
	equal("alerts", must(q.Alerts(s.ctx, stale)).Total, 1)

	release := orderqueue.Resolution{TaskID: "t", Decision: orderqueue.DecisionNotOrdered, LeaseCount: 1, Actor: "ops", Note: "checked"}
	_, err = q.Resolve(s.ctx, release)
	refused("a release without force", err, orderqueue.ErrNotAllowed)
	release.Force = true
	must(q.Resolve(s.ctx, release))
	equal("alerts after the decision", must(q.Alerts(s.ctx, stale)).Total, 0)
	must(q.Permit(s.ctx, orderqueue.PermitRequest{Claim: s.lease(q, "c3"), RequestID: "r2"}))
}

func factsFlow(s *suite) {
	q, _ := s.queue()
	must(q.Submit(s.ctx, request("t", `{}`)))
	dollars := orderqueue.Money{Minor: 9007199254740993, Currency: "USD"}
	report := orderqueue.Report{
		Claim: s.lease(q, "c1"), Outcome: orderqueue.StatusNeedsHuman, Facts: orderqueue.Facts{Payable: dollars},
		SuspectOrders: []string{hostile}, SuspectDetails: []orderqueue.Suspect{{Number: hostile, PlacedAt: at(1), Total: dollars, Lines: []string{hostile}}},
		Accepted: true, Shipments: []orderqueue.Shipment{{Carrier: hostile, TrackingNumber: "007"}},
	}
	must(q.Report(s.ctx, report))
	task := must(q.List(s.ctx, orderqueue.Filter{})).Items[0]
	equal("the amounts", []orderqueue.Money{task.Payable, task.Reports[0].Payable}, []orderqueue.Money{dollars, dollars})
	equal("the suspects", task.SuspectDetails, report.SuspectDetails)
	equal("the shipments", task.Shipments, report.Shipments)
	require(task.Accepted && task.Revision > 1, "the task is %+v", task)

	must(q.Resolve(s.ctx, orderqueue.Resolution{
		TaskID: "t", Decision: orderqueue.DecisionNotOrdered, LeaseCount: 1, Revision: task.Revision, Force: true,
		Actor: "ops", Note: "checked", ApprovedTotal: dollars,
	}))
	must(q.Report(s.ctx, report))
	task = must(q.Get(s.ctx, "t"))
	equal("the status after a resent report", task.Status, orderqueue.StatusQueued)
	equal("the cleared orders", task.ClearedOrders, report.SuspectOrders)
	equal("the approved total", task.ApprovedTotal, dollars)
}

func recoverFlow(s *suite) {
	q, clock := s.queue()
	must(q.Submit(s.ctx, request("t", `{}`)))
	must(q.Permit(s.ctx, orderqueue.PermitRequest{Claim: s.lease(q, "c1"), RequestID: "r1"}))
	clock.Add(time.Hour.Microseconds())

	lease := must(q.Lease(s.ctx, orderqueue.LeaseRequest{WorkerID: "w2", ClaimID: "c2", Site: "shop", Recover: true}))
	require(lease != nil && lease.LeaseCount == 2, "the lease is %+v", lease)
	_, err := q.Permit(s.ctx, orderqueue.PermitRequest{Claim: orderqueue.Claim{TaskID: "t", WorkerID: "w2", ClaimID: "c2"}, RequestID: "r2"})
	refused("a second permit", err, orderqueue.ErrPermitRefused)
}

func waitingFlow(s *suite) {
	q, clock := s.queue()
	is := func(status orderqueue.Status) orderqueue.Task {
		page := must(q.List(s.ctx, orderqueue.Filter{Statuses: []orderqueue.Status{status}}))
		require(page.Total == 1 && len(page.Items) == 1, "%d tasks are %s", page.Total, status)
		require(must(q.Lease(s.ctx, orderqueue.LeaseRequest{WorkerID: "w2", ClaimID: "none", DueLooks: true})) == nil, "a %s task was leased", status)
		return page.Items[0]
	}
	req := request("t", `{}`)
	req.Kind, req.Hold, req.NotBefore = "payout", &orderqueue.Hold{RequestedBy: "one"}, at(0).Add(time.Minute)
	must(q.Submit(s.ctx, req))
	equal("the hold", is(orderqueue.StatusHeld).Hold, req.Hold)
	must(q.Approve(s.ctx, orderqueue.Approval{TaskID: "t", Actor: "two"}))
	is(orderqueue.StatusScheduled)
	clock.Add(time.Minute.Microseconds())

	must(q.Report(s.ctx, orderqueue.Report{Claim: s.lease(q, "c1"), Outcome: orderqueue.StatusFailed, NoOrder: true, Retry: true, AfterSeconds: 60}))
	equal("the attempts", is(orderqueue.StatusScheduled).Attempts, 1)
	clock.Add(time.Minute.Microseconds())

	claim := s.lease(q, "c2")
	must(q.Permit(s.ctx, orderqueue.PermitRequest{Claim: claim, RequestID: "r1", Kind: req.Kind}))
	must(q.Report(s.ctx, orderqueue.Report{Claim: claim, Outcome: orderqueue.StatusNeedsHuman, Look: orderqueue.LookAbsent}))
	clock.Store(is(orderqueue.StatusStale).VerifyAt.Sub(at(0)).Microseconds())
	require(must(q.Lease(s.ctx, orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: "c3", DueLooks: true})) != nil, "the second look was not leased")

	succeed(q.SignOff(s.ctx, "w1"))
	require(must(q.Workers(s.ctx))[0].SignedOff, "the worker is not signed off")
}
