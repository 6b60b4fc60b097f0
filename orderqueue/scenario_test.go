package orderqueue_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // the scenarios read like the protocol without the prefix
)

const (
	leaseTTL   = 5 * time.Minute
	settleTime = 15 * time.Minute
)

// scene is a queue on a clock that moves only when a test says so.
type scene struct {
	*testing.T
	q      *Queue
	store  Store
	now    time.Time
	claims int
}

func newScene(t *testing.T, cfg Config) *scene {
	s := &scene{T: t, store: NewMemoryStore(), now: time.Date(2026, 7, 27, 9, 0, 0, 0, time.UTC)}
	s.restart(cfg)
	return s
}

func (s *scene) restart(cfg Config) {
	cfg.Now = func() time.Time { return s.now }
	q, err := New(s.store, cfg)
	s.ok(err)
	s.q = q
}

func (s *scene) pass(d time.Duration) { s.now = s.now.Add(d) }

func (s *scene) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("unexpected error: %v", err)
	}
}

func (s *scene) refused(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T comparable](s *scene, what string, got, want T) {
	s.Helper()
	if got != want {
		s.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func request(id string) Request {
	return Request{ID: id, Site: "shop", Intent: json.RawMessage(`{"item":"tea"}`)}
}

func (s *scene) submit(id string, edits ...func(*Request)) Receipt {
	s.Helper()
	req := request(id)
	for _, edit := range edits {
		edit(&req)
	}
	receipt, err := s.q.Submit(s.Context(), req)
	s.ok(err)
	return receipt
}

func onAccount(account string) func(*Request) { return func(r *Request) { r.Account = account } }
func onSite(site string) func(*Request)       { return func(r *Request) { r.Site = site } }
func asDryRun(r *Request)                     { r.Mode = ModeDryRun }
func (s *scene) expiringIn(d time.Duration) func(*Request) {
	return func(r *Request) { r.ExpiresAt = s.now.Add(d) }
}

func (s *scene) newClaim() string {
	s.claims++
	return fmt.Sprint("claim-", s.claims)
}

// poll makes the lease call as it is, and checks which task it gets: "" for none.
func (s *scene) poll(req LeaseRequest, want string) *Lease {
	s.Helper()
	lease, err := s.q.Lease(s.Context(), req)
	s.ok(err)
	got := ""
	if lease != nil {
		got = lease.ID
	}
	equal(s, "the task leased to "+req.WorkerID, got, want)
	return lease
}

// lease has a live worker take the task under a new claim.
func (s *scene) lease(worker, want string) Claim { s.Helper(); return s.leaseFor("", worker, want) }

func (s *scene) leaseFor(account, worker, want string) Claim {
	s.Helper()
	c := Claim{TaskID: want, WorkerID: worker, ClaimID: s.newClaim()}
	s.poll(LeaseRequest{WorkerID: worker, ClaimID: c.ClaimID, Account: account, Mode: ModeLive}, want)
	return c
}

func (s *scene) leaseWithoutClaim(worker, want string) Claim {
	s.Helper()
	s.poll(LeaseRequest{WorkerID: worker}, want)
	return Claim{TaskID: want, WorkerID: worker}
}

func (s *scene) reclaim(worker, id string) Claim {
	s.Helper()
	c := Claim{TaskID: id, WorkerID: worker, ClaimID: s.newClaim()}
	_, err := s.q.Reclaim(s.Context(), c)
	s.ok(err)
	return c
}

func (s *scene) askPermit(c Claim, requestID string) error {
	_, err := s.q.Permit(s.Context(), PermitRequest{Claim: c, RequestID: requestID})
	return err
}

func (s *scene) renew(c Claim) error {
	_, err := s.q.Renew(s.Context(), c)
	return err
}

// pressed submits a task and takes it as far as the permit.
func (s *scene) pressed(id string) Claim {
	s.Helper()
	s.submit(id)
	c := s.lease("w1", id)
	s.ok(s.askPermit(c, "r1"))
	return c
}

func (s *scene) tryReport(c Claim, r Report) (Ack, error) {
	r.Claim = c
	return s.q.Report(s.Context(), r)
}

func (s *scene) report(c Claim, r Report) Ack {
	s.Helper()
	ack, err := s.tryReport(c, r)
	s.ok(err)
	return ack
}

func at(state State) Report { return Report{State: state} }
func order(state State, number string) Report {
	return Report{State: state, Facts: Facts{SiteOrderID: number}}
}

func bought(number string) Report {
	return Report{State: StatePaid, Outcome: StatusSucceeded, Facts: Facts{SiteOrderID: number}}
}
func gaveUp() Report  { return Report{Outcome: StatusFailed} }
func noOrder() Report { return Report{Outcome: StatusFailed, NoOrder: true} }
func stuck(reason Reason) Report {
	return Report{Outcome: StatusNeedsHuman, Facts: Facts{ErrorCode: reason}}
}

func (s *scene) decide(id string, decision Decision, edits ...func(*Resolution)) error {
	s.Helper()
	r := Resolution{TaskID: id, Decision: decision, LeaseCount: s.get(id).LeaseCount, Actor: "ops", Note: "checked"}
	for _, edit := range edits {
		edit(&r)
	}
	_, err := s.q.Resolve(s.Context(), r)
	return err
}

func byForce(r *Resolution) { r.Force = true }

func (s *scene) cancel(id string) error {
	_, err := s.q.Cancel(s.Context(), id)
	return err
}

func (s *scene) get(id string) Task {
	s.Helper()
	task, err := s.q.Get(s.Context(), id)
	s.ok(err)
	return task
}

func (s *scene) is(id string, want Status) Task {
	s.Helper()
	task := s.get(id)
	equal(s, "the status of "+id, task.Status, want)
	if want == StatusQueued && task.MayHaveSubmitted {
		s.Fatalf("%s is queued and may have been submitted", id)
	}
	return task
}

func (s *scene) events(id string) []Event {
	s.Helper()
	page, err := s.q.Events(s.Context(), EventFilter{TaskID: id, Limit: 500})
	s.ok(err)
	return page.Items
}

// logged checks a task's events, leaving out those of its alerts.
func (s *scene) logged(id string, want ...EventType) {
	s.Helper()
	var got []EventType
	for _, e := range s.events(id) {
		if e.Data.Alert == nil {
			got = append(got, e.Type)
		}
	}
	if !slices.Equal(got, want) {
		s.Fatalf("the events of %s are %v, want %v", id, got, want)
	}
}

func (s *scene) alerts(subject string) []Alert {
	s.Helper()
	page, err := s.q.Alerts(s.Context(), AlertFilter{Subject: subject})
	s.ok(err)
	return page.Items
}

// alerted checks the kinds of a subject's open alerts, in any order.
func (s *scene) alerted(subject string, want ...AlertKind) {
	s.Helper()
	var got []AlertKind
	for _, a := range s.alerts(subject) {
		got = append(got, a.Kind)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		s.Fatalf("the open alerts of %s are %v, want %v", subject, got, want)
	}
}
