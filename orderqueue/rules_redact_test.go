package orderqueue_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // the scenarios read like the protocol without the prefix
)

const (
	secret = "Hanako"
	day    = 24 * time.Hour
)

func personal(r *Request) {
	r.Intent, r.Metadata = json.RawMessage(`{"to":"Hanako"}`), map[string]string{secret: secret}
}

// wordy fills each text of a report.
func wordy(r Report) Report {
	r.Detail, r.EvidenceRef, r.Result = secret, secret, json.RawMessage(`"Hanako"`)
	r.Shipments = []Shipment{{Carrier: secret, TrackingNumber: secret}}
	return r
}

func delivered(number string) Report {
	return Report{State: StateDelivered, Outcome: StatusSucceeded, Facts: Facts{SiteOrderID: number}}
}

// ended runs a task with personal text to the report.
func (s *scene) ended(id string, r Report) Claim {
	s.Helper()
	s.submit(id, personal)
	c := s.lease("w1", id)
	s.ok(s.askPermit(c, "r1"))
	s.report(c, wordy(r))
	return c
}

func (s *scene) redact(id string) error {
	_, err := s.q.Redact(s.Context(), Redaction{TaskID: id, Actor: "ops"})
	return err
}

func (s *scene) acknowledgeAll(subject string) {
	s.Helper()
	for _, a := range s.alerts(subject) {
		_, err := s.q.Acknowledge(s.Context(), a.ID)
		s.ok(err)
	}
}

func (s *scene) hasText(id string, want bool) {
	s.Helper()
	alerts, err := s.q.Alerts(s.Context(), AlertFilter{Subject: id, All: true})
	s.ok(err)
	all, err := json.Marshal([]any{s.get(id), s.events(id), alerts})
	s.ok(err)
	if strings.Contains(string(all), secret) != want {
		s.Fatalf("task %s has text: want %v in %s", id, want, all)
	}
}

func TestARedactedTaskKeepsWhatStopsASecondPurchase(t *testing.T) {
	s := newScene(t, Config{})
	paid := delivered("A-1")
	paid.Payable = Yen(1980)
	s.ended("t", paid)
	before := s.get("t")
	s.pass(day)
	s.ok(s.redact("t"))
	s.ok(s.redact("t"))

	s.hasText("t", false)
	s.logged("t", EventSubmitted, EventLeased, EventPermitted, EventSucceeded, EventRedacted)
	task := s.is("t", StatusSucceeded)
	equal(s, "the order", task.SiteOrderID, "A-1")
	equal(s, "the amount", task.Payable, Yen(1980))
	equal(s, "the order's time", task.OrderedAt, before.OrderedAt)
	equal(s, "the last change", task.UpdatedAt, before.UpdatedAt)
	equal(s, "a repeat's Created", s.submit("t", personal).Created, false)
	s.hasText("t", false)
	_, err := s.q.Submit(t.Context(), Request{ID: "t", Site: "shop", Intent: task.Intent})
	s.refused(err, ErrConflict)
	s.lease("w1", "")
}

func TestATaskThatIsOpenOrInDoubtIsNeitherRedactedNorPruned(t *testing.T) {
	for name, setUp := range map[string]func(*scene){
		"queued":      func(s *scene) { s.submit("t", personal) },
		"stale":       func(s *scene) { s.ended("t", at(StateInCart)); s.pass(day); s.acknowledgeAll("t") },
		"needs_human": func(s *scene) { s.ended("t", stuck(ReasonChallenge)); s.acknowledgeAll("t") },
		"on its way":  func(s *scene) { s.ended("t", bought("A-1")) },
		"alerted":     func(s *scene) { s.report(s.ended("t", delivered("A-1")), order(StateOrdered, "A-2")) },
		"to be read again": func(s *scene) {
			s.ended("t", Report{State: StateOrdered, Outcome: StatusNeedsHuman, Facts: Facts{SiteOrderID: "A-1"}})
			s.pass(day)
			s.ok(s.decide("t", DecisionAbandon))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, Config{Retention: Retention{RedactAfter: day, Events: day, Alerts: day}})
			setUp(s)
			s.pass(30 * day)
			events := len(s.events("t"))
			s.refused(s.redact("t"), ErrNotAllowed)
			s.ok(s.q.Prune(t.Context()))
			s.hasText("t", true)
			equal(s, "the count of events", len(s.events("t")), events)
		})
	}
}

func TestAnAbandonedPressIsRedactedOnlyOnceItsOrderWouldShow(t *testing.T) {
	s := newScene(t, Config{})
	s.ended("t", stuck(ReasonOutcomeUnknown))
	s.ok(s.decide("t", DecisionAbandon, byForce, func(r *Resolution) { r.Note = secret }))
	s.refused(s.redact("t"), ErrNotAllowed)
	s.pass(settleTime)
	s.ok(s.redact("t"))
	s.hasText("t", false)
}

func TestAnAbandonedOrderThatNoWorkerReadsAgainCanStillBeRedacted(t *testing.T) {
	s := newScene(t, Config{})
	s.ended("t", Report{Outcome: StatusNeedsHuman, Facts: Facts{SiteOrderID: "P-1"}})
	s.pass(day)
	s.ok(s.decide("t", DecisionAbandon))
	s.says(s.redact("t").Error(), "abandon it again with force")
	s.ok(s.decide("t", DecisionAbandon, byForce))
	s.pass(settleTime)
	s.ok(s.redact("t"))
	s.hasText("t", false)
}

func TestARedactedTaskNeverRunsAgain(t *testing.T) {
	s := newScene(t, Config{})
	s.ended("failed", noOrder())
	s.ended("confirmed", stuck(ReasonOutcomeUnknown))
	s.ok(s.decide("confirmed", DecisionOrdered))
	s.restart(Config{Retention: Retention{AssumeDelivered: day}})
	s.pass(2 * day)
	s.ok(s.redact("failed"))
	s.ok(s.redact("confirmed"))
	s.ok(s.decide("confirmed", DecisionReopen))

	for _, id := range []string{"failed", "confirmed"} {
		s.refused(s.decide(id, DecisionRetry, byForce), ErrNotAllowed)
		s.refused(s.decide(id, DecisionNotOrdered, byForce), ErrNotAllowed)
		_, err := s.q.Reclaim(t.Context(), Claim{TaskID: id, WorkerID: "w1", ClaimID: "again"})
		s.refused(err, ErrNotAllowed)
		equal(s, "the count of choices", len(s.get(id).Choices), 2)
	}
	s.poll(LeaseRequest{WorkerID: "w1", ClaimID: "again", Recover: true, DueLooks: true}, "")
}

func TestLateNewsOfARedactedTaskCallsAPersonAndBringsNoTextBack(t *testing.T) {
	s := newScene(t, Config{})
	done, failed, doubted := s.ended("done", delivered("A-1")), s.ended("failed", noOrder()), s.ended("doubted", noOrder())
	s.pass(day)
	_, err := s.q.Redact(t.Context(), Redaction{UpdatedBefore: s.now})
	s.ok(err)

	s.report(done, wordy(delivered("A-1")))
	s.alerted("done")
	s.report(done, wordy(order(StateOrdered, "A-2")))
	s.alerted("done", AlertDuplicateOrder)
	s.report(failed, wordy(order(StateOrdered, "B-1")))
	equal(s, "the late order", s.is("failed", StatusNeedsHuman).SiteOrderID, "B-1")
	s.report(doubted, Report{State: StateNeedsHuman, SuspectOrders: []string{"C-1"}, SuspectDetails: []Suspect{{Number: "C-1", Lines: []string{secret}}}})
	equal(s, "the count of suspects", len(s.is("doubted", StatusNeedsHuman).SuspectOrders), 1)
	_, err = s.q.Raise(t.Context(), Notice{Kind: AlertOrderDrift, Subject: "done", Message: secret})
	s.ok(err)
	for _, id := range []string{"done", "failed", "doubted"} {
		s.hasText(id, false)
	}
}

func TestARedactionSelectsByAccountAndAgeAndSaysWhatItLeft(t *testing.T) {
	s := newScene(t, Config{})
	cancelled := func(id, account string) { s.submit(id, personal, onAccount(account)); s.ok(s.cancel(id)) }
	for i := range 520 {
		cancelled(fmt.Sprint("old-", i), "a")
	}
	cancelled("other", "b")
	s.submit("open", personal, onAccount("a"))
	s.pass(day)
	cancelled("new", "a")

	done, err := s.q.Redact(t.Context(), Redaction{Account: "a", UpdatedBefore: s.now})
	s.ok(err)
	equal(s, "the outcome", fmt.Sprint(done), "{520 1 [{open task open is queued}] 0}")
	for id, want := range map[string]bool{"old-0": false, "old-519": false, "other": true, "open": true, "new": true} {
		s.hasText(id, want)
	}
	for _, bad := range []Redaction{{}, {TaskID: "new", Account: "a"}, {Account: AnyAccount}, {Account: "a", Limit: -1}} {
		_, err := s.q.Redact(t.Context(), bad)
		s.refused(err, ErrInvalid)
	}
	s.refused(s.redact("unknown"), ErrTaskNotFound)
}

func TestATaskKeepsItsTextUntilItsCopiesAreGone(t *testing.T) {
	s := newScene(t, Config{})
	c := s.ended("t", delivered("A-1"))
	remove := func() error { return errors.New("the disk is full") }
	s.q.OnRedact(func(context.Context, []Task) error { return remove() })
	if s.redact("t") == nil {
		t.Fatal("the failure was hidden")
	}
	remove = func() error { _, err := s.tryReport(c, order(StateDelivered, "A-1")); return err }
	s.refused(s.redact("t"), ErrNotAllowed)
	s.hasText("t", true)
	remove = func() error { return nil }
	s.ok(s.redact("t"))
	s.hasText("t", false)
}

// plainStore has only the methods of the first release.
type plainStore struct{ Store }

func (p plainStore) View(ctx context.Context, fn func(Reader) error) error {
	return p.Store.View(ctx, func(r Reader) error { return fn(struct{ Reader }{r}) })
}

func (p plainStore) Update(ctx context.Context, fn func(Tx) error) error {
	return p.Store.Update(ctx, func(tx Tx) error { return fn(struct{ Tx }{tx}) })
}

func TestAStoreThatCannotEraseWorksAndSaysSo(t *testing.T) {
	s := newScene(t, Config{})
	s.store = plainStore{s.store}
	s.restart(Config{Retention: Retention{Events: day}})
	s.ended("t", delivered("A-1"))
	s.pass(2 * day)
	s.refused(s.redact("t"), ErrNotAllowed)
	s.refused(s.q.Prune(t.Context()), ErrNotAllowed)
	s.logged("t", EventSubmitted, EventLeased, EventPermitted, EventSucceeded)
}
