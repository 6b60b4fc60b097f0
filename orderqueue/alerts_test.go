package orderqueue_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

func (s *scene) health() Health {
	s.Helper()
	h, err := s.q.Health(s.Context())
	s.ok(err)
	return h
}

func TestHealthIsDegradedWhileAWorkerHasNotPolledForTooLong(t *testing.T) {
	s := newScene(t, Config{})
	s.lease("w1", "")
	s.pass(5 * time.Minute)
	equal(s, "the health", s.health().Status, HealthOK)
	s.pass(time.Minute)
	h := s.health()
	equal(s, "the health", h.Status, HealthDegraded)
	equal(s, "the alert", h.Alerts[0].Kind, AlertWorkerOffline)
	equal(s, "the silence", h.Workers[0].LastSeenSeconds, 360)
	s.lease("w1", "")
	equal(s, "the health", s.health().Status, HealthOK)
}

func TestABusyWorkerIsNotOffline(t *testing.T) {
	s := newScene(t, Config{LeaseTTL: time.Hour})
	s.submit("a")
	c := s.lease("w1", "a")
	for _, call := range []func(){
		func() { s.ok(s.renew(c)) },
		func() { s.ok(s.askPermit(c, "r1")) },
		func() { s.report(c, at(StateOrdered)) },
		func() { _, err := s.q.Register(t.Context(), Registration{WorkerID: "w1"}); s.ok(err) },
	} {
		s.pass(time.Minute)
		call()
		equal(s, "the silence", s.health().Workers[0].LastSeenSeconds, 0)
	}
	s.refused(s.renew(Claim{TaskID: "a", WorkerID: "typo"}), ErrLeaseLost)
	h := s.health()
	equal(s, "the number of workers", len(h.Workers), 1)
	equal(s, "the active task", h.Active[0].TaskID, "a")
}

func TestABacklogRaisesOneAlertWithItsCountAndOldestTask(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("oldest")
	s.submit("b")
	s.pass(11 * time.Minute)
	s.alerted("queue", AlertTaskUnclaimed)
	s.submit("c")
	s.pass(time.Minute)
	s.alerted("queue", AlertTaskUnclaimed)
	if message := s.alerts("queue")[0].Message; !strings.HasPrefix(message, "3 queued") || !strings.Contains(message, "task oldest") {
		t.Fatalf("the alert says %q", message)
	}
	s.ok(s.cancel("oldest"))
	s.ok(s.cancel("b"))
	s.pass(time.Minute)
	s.alerted("queue")
}

func TestDoubtThatMaySettleCallsAPersonOnlyAfterTheSettleTime(t *testing.T) {
	s := newScene(t, Config{})
	s.report(s.pressed("a"), stuck(ReasonOutcomeUnknown))
	unpaid := s.pressed("b")
	s.report(unpaid, stuck(ReasonOutcomeUnknown))
	s.pass(settleTime - time.Second)
	s.alerted("a")
	s.report(unpaid, Report{State: StateAwaitingPayment, Outcome: StatusNeedsHuman, Facts: Facts{SiteOrderID: "N-1"}})
	s.alerted("b", AlertNeedsHuman)
	equal(s, "the code once the order is found", s.get("b").ErrorCode, 0)
	s.pass(time.Second)
	s.alerted("a", AlertNeedsHuman)
}

func TestAnAcknowledgedAlertStaysClosedUntilItsCauseEndsAndReturns(t *testing.T) {
	s := newScene(t, Config{})
	s.lease("w1", "")
	s.pass(time.Hour)
	id := s.alerts("w1")[0].ID
	for range 2 {
		_, err := s.q.Acknowledge(t.Context(), id)
		s.ok(err)
		s.pass(time.Hour)
		s.alerted("w1")
	}
	s.lease("w1", "")
	s.pass(time.Hour)
	s.alerted("w1", AlertWorkerOffline)
	equal(s, "raised, closed and raised", len(s.events("")), 3)
	_, err := s.q.Acknowledge(t.Context(), 99)
	s.refused(err, ErrNotFound)
}

func TestOneCauseRaisesOneAlertWhichEndsWithIt(t *testing.T) {
	s := newScene(t, Config{})
	c := s.pressed("a")
	for _, n := range []Notice{
		{Kind: AlertPaymentDue, Subject: "a", Cause: "near"},
		{Kind: AlertPaymentDue, Subject: "a", Cause: "near"},
		{Kind: AlertPaymentDue, Subject: "a", Cause: "passed"},
		{Kind: AlertOrphanOrder, Subject: "N-1"},
	} {
		_, err := s.q.Raise(t.Context(), n)
		s.ok(err)
	}
	s.alerted("a", AlertPaymentDue, AlertPaymentDue)
	s.report(c, order(StateAwaitingPayment, "N-1"))
	s.alerted("N-1")
	s.report(c, at(StatePaid))
	s.alerted("a")
	_, err := s.q.Raise(t.Context(), Notice{Kind: "odd", Subject: "a"})
	s.refused(err, ErrInvalid)
}

func TestRegistrationKeepsTheNameAndTellsWhyAWorkerIsNotReady(t *testing.T) {
	s := newScene(t, Config{})
	_, err := s.q.Register(t.Context(), Registration{WorkerID: "w1", Name: "desk", NotReady: "signed out"})
	s.ok(err)
	s.alerted("w1", AlertWorkerNotReady)
	w, err := s.q.Register(t.Context(), Registration{WorkerID: "w1", Version: "2"})
	s.ok(err)
	equal(s, "name and version", w.Name+w.Version, "desk2")
	s.alerted("w1")
}

func TestAWorkerSeesTheOpenAndRecentTasksOfItsAccount(t *testing.T) {
	s := newScene(t, Config{})
	for _, c := range []struct {
		id, account string
		end         Report
	}{
		{"a", "x", noOrder()}, {"b", "x", bought("N-1")}, {"c", "x", stuck(ReasonOverLimit)}, {"d", "y", bought("N-2")},
	} {
		s.submit(c.id)
		s.report(s.leaseFor(c.account, "w-"+c.account, c.id), c.end)
	}
	s.pass(8 * 24 * time.Hour)
	s.submit("e")
	s.report(s.leaseFor("x", "w-x", "e"), noOrder())
	s.submit("f", onAccount("x"))
	for want, f := range map[string]WorkerTaskFilter{
		"fecb": {}, "ecb": {Leased: true}, "fcb": {Since: s.now.Add(time.Second)},
	} {
		f.WorkerID = "w-x"
		page, err := s.q.WorkerTasks(t.Context(), f)
		s.ok(err)
		got := ""
		for _, task := range page.Items {
			got += task.ID
		}
		equal(s, "the tasks", got, want)
	}
	_, err := s.q.WorkerTasks(t.Context(), WorkerTaskFilter{WorkerID: "nobody"})
	s.refused(err, ErrNotFound)
}

// meddledStore lets a test step in between the queue and a real store.
type meddledStore struct {
	Store
	beforeUpdate func() error
	damaged      string
}

func (m *meddledStore) Update(ctx context.Context, fn func(Tx) error) error {
	if m.beforeUpdate != nil {
		if err := m.beforeUpdate(); err != nil {
			return err
		}
	}
	return m.Store.Update(ctx, func(tx Tx) error { return fn(damagedTx{tx, m.damaged}) })
}

type damagedTx struct {
	Tx
	id string
}

func (d damagedTx) Task(id string) (Record, bool, error) {
	r, found, err := d.Tx.Task(id)
	if found && id == d.id {
		r.Intent, r.Damage = nil, "intent_json is not JSON"
	}
	return r, found, err
}

func TestTheSweepDoesNotOverwriteAReportThatCommitsAfterItsRead(t *testing.T) {
	s := newScene(t, Config{})
	store := &meddledStore{Store: s.store}
	s.store = store
	s.restart(Config{})
	c := s.pressed("a")
	s.pass(leaseTTL)
	store.beforeUpdate = func() error {
		store.beforeUpdate = nil
		s.pass(-time.Second) // the report was judged just before the expiry
		s.report(c, bought("N-1"))
		s.pass(time.Second)
		return nil
	}
	s.ok(s.q.Sweep(t.Context()))
	s.logged("a", EventSubmitted, EventLeased, EventPermitted, EventSucceeded)
}

func TestARowThatCannotBeDecodedIsNamedAndOthersAreServed(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("bad")
	s.submit("good")
	s.store = &meddledStore{Store: s.store, damaged: "bad"}
	s.restart(Config{})
	s.lease("w1", "good")
	s.is("bad", StatusNeedsHuman)
	s.alerted("bad", AlertBadRecord, AlertNeedsHuman)
	s.refused(s.decide("bad", DecisionNotOrdered, byForce), ErrNotAllowed)
}

func TestAFailingStoreIsBusyWithItsCause(t *testing.T) {
	s := newScene(t, Config{})
	cause := errors.New("disk full")
	s.store = &meddledStore{Store: s.store, beforeUpdate: func() error { return cause }}
	s.restart(Config{})
	_, err := s.q.Submit(t.Context(), request("a"))
	s.refused(err, ErrBusy)
	s.refused(err, cause)
	_, err = s.q.Health(t.Context())
	s.refused(err, ErrBusy)
}

func TestABadConfigNamesItsField(t *testing.T) {
	for field, cfg := range map[string]Config{"Scope": {Scope: "shop"}, "LeaseTTL": {LeaseTTL: -1}} {
		if _, err := New(NewMemoryStore(), cfg); err == nil || !strings.Contains(err.Error(), "Config."+field) {
			t.Errorf("got %v for a bad %s", err, field)
		}
	}
}

func TestARetriedTaskDoesNotHideTheBacklogBehindIt(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("retried")
	s.report(s.lease("w1", "retried"), gaveUp())
	s.submit("waiting")
	s.pass(time.Hour)
	s.ok(s.decide("retried", DecisionRetry))
	s.alerted("queue", AlertTaskUnclaimed)

	s.ok(s.cancel("waiting"))
	s.pass(time.Minute)
	s.alerted("queue")
}
