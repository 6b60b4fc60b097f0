package orderqueue_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

// To search further: go test -run RandomCommands -rapid.seed=0 -rapid.checks=20000
func TestThePromisesHoldUnderRandomCommands(t *testing.T) {
	settings := map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.steps": "80", "rapid.nofailfile": "true"}
	flag.Visit(func(given *flag.Flag) { delete(settings, given.Name) })
	for name, value := range settings {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	// Cancels and restores are rare, as they leave little to happen afterwards.
	deck := strings.Fields(strings.Repeat("lease permit report wait resolve reclaim lease report ", 4) + "renew cancel restore renew approve approve")
	rapid.Check(t, func(t *rapid.T) {
		g := newGame(t)
		commands := map[string]func(*rapid.T){
			"lease": g.lease, "reclaim": g.reclaim, "renew": g.renew, "permit": g.permit, "report": g.report,
			"resolve": g.resolve, "cancel": g.cancel, "wait": g.wait, "restore": g.restore, "approve": g.approve,
		}
		t.Repeat(map[string]func(*rapid.T){"": g.check, "play": func(t *rapid.T) { commands[oneOf(t, "command", deck...)](t) }})
	})
}

// game plays callers, workers and people against a queue, and remembers what
// they were told.
type game struct {
	q      *Queue
	store  Store
	scope  Scope
	now    time.Time
	ids    []string
	told   map[string]*told
	claims int
}

// told is what the answers about one task add up to.
type told struct {
	leases []Claim
	// Since the last release: the request that got the permit, whether a lease
	// had no claim, and whether the gateway was restored.
	grant               *PermitRequest
	claimless, restored bool
	cancelled           bool
	// numbers are the acknowledged order numbers. live are those that nobody has
	// since called cancelled, and that no person has abandoned.
	numbers []string
	live    map[string]bool
	// cleared is true once a person, or whoever may have submitted, denied an order.
	cleared          bool
	rounds, releases int
	before           Record
	// recoveries counts the leases that took the task when it was stale.
	recoveries int
	// confirmed is true while a person's ordered stands, and reopened from a
	// reopen until the next check.
	confirmed, reopened bool
	// flagged is true when, since the last release, the latest lease said that it
	// may have submitted, or a person reopened the task.
	flagged bool
	// abandoned is the task as it was when a person last gave it up.
	abandoned Record
	// unapproved is true while a hold stands.
	unapproved bool
	// grantEnd is the last time at which the lease that has the grant was known to be live.
	grantEnd time.Time
}

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func newGame(t *rapid.T) *game {
	g := &game{
		store: NewMemoryStore(), scope: oneOf(t, "scope", ScopeGlobal, ScopeSite, ScopeAccount),
		now: time.Date(2026, 7, 27, 9, 0, 0, 0, time.UTC), ids: []string{"a", "b"}, told: map[string]*told{},
	}
	var err error
	g.q, err = New(g.store, Config{Scope: g.scope, Now: func() time.Time { return g.now }})
	accepted(t, err)
	for _, id := range g.ids {
		req := request(id)
		req.Account, req.Mode = oneOf(t, "account", "", "x"), oneOf(t, "mode", ModeLive, ModeLive, ModeLive, ModeDryRun)
		req.ExpiresAt = oneOf(t, "expiry", time.Time{}, time.Time{}, g.now.Add(3*time.Minute), g.now.Add(time.Hour))
		req.NotBefore = oneOf(t, "start", time.Time{}, time.Time{}, time.Time{}, g.now.Add(time.Minute))
		req.Hold, req.Kind = oneOf(t, "hold", nil, nil, nil, &Hold{RequestedBy: "one"}), oneOf(t, "kind", "", "", "", "k")
		_, err := g.q.Submit(t.Context(), req)
		accepted(t, err)
		g.told[id] = &told{live: map[string]bool{}, unapproved: req.Hold != nil}
	}
	return g
}

// accepted fails the test for any error but the refusals given.
func accepted(t *rapid.T, err error, refusals ...error) bool {
	t.Helper()
	if err != nil && !slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
		t.Fatalf("unexpected error: %v", err)
	}
	return err == nil
}

func (g *game) newClaim(t *rapid.T) Claim {
	c := Claim{WorkerID: oneOf(t, "worker", "w1", "w2")}
	if g.claims++; oneOf(t, "with a claim", true, true, true, false) {
		c.ClaimID = fmt.Sprint("claim-", g.claims)
	}
	return c
}

// someClaim is most often a task's latest lease, and else an earlier one, one
// without its claim id, or one that the gateway never gave.
func (g *game) someClaim(t *rapid.T) (Claim, *told) {
	id := oneOf(t, "task", g.ids...)
	k := g.told[id]
	if len(k.leases) == 0 {
		return Claim{TaskID: id, WorkerID: "w1"}, k
	}
	c := k.leases[len(k.leases)-1]
	switch oneOf(t, "sender", "last", "last", "last", "last", "any", "any", "no claim", "unknown") {
	case "any":
		c = oneOf(t, "lease", k.leases...)
	case "no claim":
		c.WorkerID, c.ClaimID = oneOf(t, "worker", "w1", "w2", "w3"), ""
	case "unknown":
		c.ClaimID = "unknown"
	}
	return c, k
}

func (g *game) leased(c Claim, lease *Lease) {
	c.TaskID = lease.ID
	k := g.told[lease.ID]
	k.leases, k.cleared = append(k.leases, c), false
	k.claimless = k.claimless || c.ClaimID == ""
}

func (g *game) lease(t *rapid.T) {
	c := g.newClaim(t)
	req := LeaseRequest{
		WorkerID: c.WorkerID, ClaimID: c.ClaimID,
		Account: oneOf(t, "account", "x", "x", "y", AnyAccount, ""), Mode: oneOf(t, "mode", ModeLive, ModeLive, "", ModeDryRun),
		Recover: c.ClaimID != "" && oneOf(t, "recover", false, true), SkipInDoubt: oneOf(t, "skip in doubt", false, false, true),
		DueLooks: c.ClaimID != "" && oneOf(t, "due looks", true, false),
	}
	lease, err := g.q.Lease(t.Context(), req)
	accepted(t, err, ErrConflict)
	if lease == nil {
		return
	}
	k := g.told[lease.ID]
	lapsed := k.before.Status.Active() && !g.now.Before(k.before.LeaseExpiresAt)
	stored := k.before.Task
	looks := stored.Status == StatusStale && !stored.VerifyAt.IsZero()
	recovered := req.Recover && !looks && (stored.Status == StatusStale || lapsed)
	if recovered {
		k.recoveries++
	}
	switch handedOver := k.before.Status.Active() && k.before.ActiveTask().Handover; {
	case recovered && (k.recoveries > 5 || req.SkipInDoubt && (k.grant != nil || k.claimless || k.flagged)):
		t.Fatalf("recovery %d went to %+v", k.recoveries, req)
	case looks && (!req.DueLooks || g.now.Before(stored.VerifyAt)):
		t.Fatalf("a look that is due at %s went to %+v", stored.VerifyAt, req)
	case k.unapproved || g.now.Before(stored.NotBefore) || stored.Kind != "" && c.ClaimID == "":
		t.Fatal("a task was leased before its approval or its time, or with a kind and no claim")
	case !stored.Status.Waiting() && !handedOver && !recovered && !looks:
		t.Fatalf("a %s task was leased", k.before.Status)
	case lease.Mode == ModeDryRun && req.Mode == "", lease.Mode == ModeLive && req.Mode == ModeDryRun:
		t.Fatalf("a %s task went to a worker in mode %q", lease.Mode, req.Mode)
	case k.before.Account != "" && req.Account != k.before.Account && req.Account != AnyAccount:
		t.Fatalf("a task of account %s went to a worker of %q", k.before.Account, req.Account)
	}
	g.leased(c, lease)
}

func (g *game) reclaim(t *rapid.T) {
	c := g.newClaim(t)
	c.TaskID = oneOf(t, "task", g.ids...)
	if lease, err := g.q.Reclaim(t.Context(), c); accepted(t, err, ErrNotAllowed) {
		// Without a claim it counts as such only until it is handed over.
		k := g.told[c.TaskID]
		claimless := k.claimless
		g.leased(c, lease)
		k.claimless = claimless
	}
}

func (g *game) renew(t *rapid.T) {
	c, k := g.someClaim(t)
	if _, err := g.q.Renew(t.Context(), c); accepted(t, err, ErrLeaseLost) {
		if !g.now.Before(k.before.LeaseExpiresAt) {
			t.Fatal("a lease that was over was renewed")
		}
		k.claimless = k.claimless || k.before.ActiveTask().Handover
	}
}

func (g *game) permit(t *rapid.T) {
	c, k := g.someClaim(t)
	req := PermitRequest{Claim: c, RequestID: oneOf(t, "request", "r1", "r2"), Kind: oneOf(t, "kind", k.before.Kind, k.before.Kind, k.before.Kind, "")}
	if _, err := g.q.Permit(t.Context(), req); !accepted(t, err, ErrLeaseLost, ErrPermitRefused) {
		return
	}
	switch task := k.before; {
	case c.ClaimID == "" || len(k.leases) == 0 || c != k.leases[len(k.leases)-1] || !g.now.Before(task.LeaseExpiresAt):
		t.Fatal("a permit went to a claim without the live lease")
	case len(task.SuspectOrders) > 0 || req.Kind != task.Kind:
		t.Fatal("a permit was granted for a task with suspects, or of another kind")
	case k.grant != nil && *k.grant == req:
	case k.grant != nil || k.claimless || k.restored || k.flagged:
		t.Fatal("a permit was granted when a submit may have happened, with no release")
	case task.Mode != ModeLive || k.cancelled || task.OrderKnown() || !task.ExpiresAt.IsZero() && !g.now.Before(task.ExpiresAt):
		t.Fatal("a permit was granted for a task that must not be bought")
	}
	k.grant, k.grantEnd = &req, g.now
}

func (g *game) report(t *rapid.T) {
	c, k := g.someClaim(t)
	r := oneOf(t, "report",
		at(StateInCart), gaveUp(), noOrder(), stuck(ReasonOutcomeUnknown), stuck(ReasonChallenge), stuck(ReasonOverLimit),
		Report{State: StateFailed, Terminal: true}, Report{State: StateCancelled, Terminal: true}, at(StateCancelled),
		order(StateOrdered, "N-1"), order(StateShipped, "N-1"), order(StateCancelled, "N-1"), order(StateOrdered, "N-2"),
		at(StateOrdered), bought("N-1"), Report{Outcome: StatusSucceeded}, Report{Outcome: StatusSucceeded, NoOrder: true})
	if c.ClaimID != "" {
		r = oneOf(t, "next step", r, r, r, r, retryIn(time.Minute), giveBack(), looked(LookAbsent), looked(LookAbsent), looked(LookSkipped))
	}
	r.Claim, r.Reopens = c, k.before.Reopens
	switch oneOf(t, "doubt", "", "", "", "", "", "suspects", "accepted", "flag") {
	case "suspects":
		r.SuspectOrders = oneOf(t, "suspects", []string{}, []string{"S-1"}, []string{"S-2", "N-1"})
	case "accepted":
		r.Accepted = true
	case "flag":
		r.MayHaveSubmitted = true
	}
	if _, err := g.q.Report(t.Context(), r); !accepted(t, err, ErrLeaseLost) {
		if c.ClaimID != "" {
			t.Fatal("a report with a claim was refused")
		}
		return
	}
	if latest := k.before.Status.Active() && c == k.leases[len(k.leases)-1]; latest && (r.Accepted || r.MayHaveSubmitted) {
		k.flagged = true
	}
	if n := r.SiteOrderID; n != "" && !slices.Contains(k.numbers, n) {
		// A refused report may have brought the number first, and a person abandoned it since.
		k.numbers, k.live[n] = append(k.numbers, n), !slices.Contains(numbersOf(&k.before), n)
	}
	if r.State == StateCancelled {
		delete(k.live, cmp.Or(r.SiteOrderID, k.before.SiteOrderID))
	}
	deniesOwnPress := r.NoOrder && k.grant != nil && k.grant.Claim == c
	g.noteSentBack(t, k, r, deniesOwnPress)
	k.cleared = k.cleared || deniesOwnPress || len(k.leases) == 1 && k.claimless && k.leases[0] == c
}

// noteSentBack allows a report to release or requeue its task only as the rules say.
func (g *game) noteSentBack(t *rapid.T, k *told, r Report, deniesOwnPress bool) {
	var task Record
	accepted(t, g.store.View(t.Context(), func(reader Reader) (err error) { task, _, err = reader.Task(r.TaskID); return err }))
	goesBack := r.Retry || r.GiveBack
	settled := r.Look == LookAbsent && k.grant != nil && g.now.Sub(k.grantEnd) >= settleTime && k.grant.Claim != r.Claim
	released, entitled := task.Releases > k.releases, goesBack && deniesOwnPress || settled
	switch {
	case !released && task.Round == k.rounds:
		return
	case r.Claim != k.leases[len(k.leases)-1], !released && !goesBack:
		t.Fatal("a report sent a task back that had no say in it")
	case released && (k.claimless || k.restored || k.flagged || len(k.numbers) > 0 || !entitled):
		t.Fatal("a report released a task on too little")
	case released:
		k.releases, k.grant = k.releases+1, nil
	}
	k.rounds = task.Round
}

func (g *game) approve(t *rapid.T) {
	a := Approval{TaskID: oneOf(t, "task", g.ids...), Actor: oneOf(t, "actor", "two", "two", "ONE")}
	if _, err := g.q.Approve(t.Context(), a); accepted(t, err, ErrNotAllowed) {
		g.told[a.TaskID].unapproved = g.told[a.TaskID].unapproved && a.Actor != "two"
	}
}

func (g *game) resolve(t *rapid.T) {
	id := oneOf(t, "task", g.ids...)
	k := g.told[id]
	r := Resolution{
		TaskID: id, LeaseCount: k.before.LeaseCount, Actor: "ops", Note: "checked", Force: rapid.Bool().Draw(t, "force"),
		Decision: oneOf(t, "decision", DecisionNotOrdered, DecisionRetry, DecisionNotOrdered, DecisionAbandon, DecisionOrdered, DecisionReopen),
		Revision: oneOf(t, "revision", 0, 0, k.before.Revision, k.before.Revision-1),
	}
	if r.Decision == DecisionOrdered {
		r.SiteOrderID = oneOf(t, "number", "", "P-"+id) // one that no worker reports
	}
	if _, err := g.q.Resolve(t.Context(), r); !accepted(t, err, ErrNotAllowed) {
		return
	}
	switch {
	case r.Revision != 0 && r.Revision < k.before.Revision:
		t.Fatal("a decision was taken on an old revision")
	case r.Decision == DecisionOrdered:
		k.confirmed = true
		return
	case r.Decision == DecisionReopen && !k.confirmed:
		t.Fatal("a task was reopened that no person had confirmed")
	case r.Decision == DecisionReopen:
		k.confirmed, k.reopened, k.flagged = false, true, true
		return
	case (len(k.before.SuspectOrders) > 0 || k.before.Accepted) && (!r.Force || r.Decision == DecisionRetry):
		t.Fatalf("%s passed over a sign of an order", r.Decision)
	}
	if recent := k.grant != nil && g.now.Sub(k.before.PermitGrantedAt) < settleTime; (recent || k.restored) && !r.Force {
		t.Fatalf("%s needed no force while an order could still show", r.Decision)
	}
	if r.Decision == DecisionAbandon {
		k.cleared, k.abandoned = true, k.before
		clear(k.live)
		return
	}
	k.rounds, k.cancelled = k.rounds+1, false
	if r.Decision == DecisionNotOrdered {
		k.releases, k.grant, k.claimless, k.restored, k.flagged = k.releases+1, nil, false, false, false
	}
}

func (g *game) cancel(t *rapid.T) {
	id := oneOf(t, "task", g.ids...)
	if task, err := g.q.Cancel(t.Context(), id); accepted(t, err, ErrNotAllowed) {
		k := g.told[id]
		if !k.cancelled && (k.grant != nil || k.claimless || k.restored || k.flagged || len(k.numbers)+len(k.before.SuspectOrders) > 0) {
			t.Fatal("a task that may have been bought was cancelled")
		}
		k.cancelled = task.Status == StatusCancelled || task.Status.Active()
	}
}

func (g *game) wait(t *rapid.T) {
	g.now = g.now.Add(oneOf(t, "for", leaseTTL, time.Minute, leaseTTL-time.Microsecond, settleTime))
	if rapid.Bool().Draw(t, "sweep") {
		accepted(t, g.q.Sweep(t.Context()))
	}
}

func (g *game) restore(t *rapid.T) {
	accepted(t, g.q.MarkRestored(t.Context()))
	accepted(t, g.q.Resume(t.Context(), ""))
	for _, k := range g.told {
		if status := k.before.Status; status != StatusSucceeded && status != StatusCancelled {
			k.restored, k.cleared = true, false
		}
	}
}
