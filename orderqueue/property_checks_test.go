package orderqueue_test

import (
	"slices"

	"pgregory.net/rapid"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

// check reads the store and not the queue, whose reads would let time pass and
// so hide a command that forgot to.
func (g *game) check(t *rapid.T) {
	accepted(t, g.store.View(t.Context(), func(r Reader) error {
		for _, id := range g.ids {
			task, _, err := r.Task(id)
			accepted(t, err)
			events, err := r.Events(EventFilter{TaskID: id})
			accepted(t, err)
			alerts, err := r.Alerts(AlertQuery{AlertFilter: AlertFilter{Subject: id}})
			accepted(t, err)

			k := g.told[id]
			for _, broken := range []string{k.brokenPromise(&task), unlogged(&task, events), hiddenDoubt(&task, alerts.Items)} {
				if broken != "" {
					t.Fatalf("task %s, which is %s: %s", id, task.Status, broken)
				}
			}
			k.before, k.reopened = task, false
		}
		active, err := r.Active()
		if len(active) > 1 && (g.scope != ScopeAccount || active[0].Account == active[1].Account) {
			t.Fatalf("two tasks are active in one lane: %v", active)
		}
		return err
	}))
}

func numbersOf(task *Record) []string {
	return append([]string{task.SiteOrderID}, task.OtherOrderIDs...)
}

func (k *told) brokenPromise(task *Record) string {
	clean := task.Status == StatusFailed || task.Status == StatusCancelled || task.Status == StatusExpired
	sameRound := task.Round == k.before.Round
	for _, number := range k.numbers {
		switch {
		case !slices.Contains(numbersOf(task), number):
			return "it has lost the acknowledged order " + number
		case clean && k.live[number]:
			return "order " + number + " is live"
		}
	}
	unseen := func(number string) bool { return !slices.Contains(k.abandoned.SuspectOrders, number) }
	states := map[State]bool{}
	for _, row := range task.Reports {
		states[row.State] = true
	}
	switch {
	case task.Round != k.rounds || task.Releases != k.releases:
		return "its round or its releases moved with no decision"
	case !task.MayHaveSubmitted && (k.grant != nil || k.claimless || k.restored || k.flagged):
		return "it has forgotten that it may have been submitted"
	case clean && task.MayHaveSubmitted && !k.cleared:
		return "it ended cleanly in doubt"
	case clean && (task.Accepted && !k.abandoned.Accepted || slices.ContainsFunc(task.SuspectOrders, unseen)):
		return "it ended cleanly with a sign of an order that no person saw"
	case task.Revision < k.before.Revision, task.Status != k.before.Status && task.Revision == k.before.Revision:
		return "its revision did not rise"
	case task.Status.Waiting() && (task.MayHaveSubmitted || task.OrderKnown() || task.Accepted || len(task.SuspectOrders) > 0):
		return "it may have been bought"
	case k.unapproved && task.Status.Waiting() && task.Status != StatusHeld:
		return "it has lost its hold"
	case task.Status.Waiting() && k.before.ID != "" && !k.before.Status.Waiting() && sameRound:
		return "it went back to the queue by itself"
	case k.reopened && (task.Status != StatusNeedsHuman || slices.Contains(numbersOf(task), "P-"+task.ID)):
		return "it has kept what a reopen took back"
	case k.reopened:
	case k.before.Status == StatusSucceeded && task.Status != StatusSucceeded && task.Mode == ModeLive:
		return "it had succeeded"
	case sameRound && k.before.KnownState.After(task.KnownState), k.before.OrderKnown() && !task.OrderKnown():
		return "its order moved back"
	case len(states) != len(task.Reports):
		return "its history has two rows for one state"
	}
	return ""
}

func unlogged(task *Record, events []Event) string {
	events = slices.DeleteFunc(events, func(e Event) bool { return e.Data.Task == nil })
	last := events[len(events)-1]
	switch s := last.Data.Task; {
	case s.Status != task.Status || s.MayHaveSubmitted != task.MayHaveSubmitted || s.LeaseCount != task.LeaseCount,
		s.KnownState != task.KnownState || s.SiteOrderID != task.SiteOrderID || s.Revision != task.Revision,
		s.Accepted != task.Accepted || !slices.Equal(s.SuspectOrders, task.SuspectOrders):
		return "it has changed since its last event"
	case task.Mode == ModeDryRun && task.Status == StatusSucceeded && task.OrderKnown() &&
		!slices.ContainsFunc(events, func(e Event) bool { return e.Type == EventSucceeded }):
		return "it has an order, and the log calls it rehearsed"
	}
	return ""
}

func hiddenDoubt(task *Record, open []Alert) string {
	alerted := func(kind AlertKind) bool {
		return slices.ContainsFunc(open, func(a Alert) bool { return a.Kind == kind })
	}
	switch needsHuman := task.Status == StatusNeedsHuman; {
	case alerted(AlertTaskStale) != (task.Status == StatusStale && task.DueAt.IsZero()), alerted(AlertNeedsHuman) && !needsHuman:
		return "its alerts are out of step"
	case needsHuman && !alerted(AlertNeedsHuman) && task.DueAt.IsZero():
		return "no person is called, now or later"
	case len(task.OtherOrderIDs) > 0 && !alerted(AlertDuplicateOrder):
		return "its second order raised no alert"
	}
	return ""
}
