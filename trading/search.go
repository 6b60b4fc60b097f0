package trading

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// The history is searched in the background after every press: for the order if
// the task has none, and for a duplicate if it has. None of this holds the lane.

// keepSearching searches whenever that is due, until ctx ends.
func (r *reconciler) keepSearching(ctx context.Context) {
	for ctx.Err() == nil {
		if err := r.search(ctx); err != nil {
			warn(ctx, r.log, "cannot search the order history", err)
		}
		pending := r.journal.where(searching)
		if len(pending) == 0 {
			r.toSearch.Wait(ctx)
			continue
		}
		next := slices.MinFunc(pending, func(a, b *Entry) int { return a.SearchAt.Compare(b.SearchAt) }).SearchAt
		// Timers stand still while a machine sleeps, so the clock is read each minute.
		_ = r.toSearch.Sleep(ctx, min(next.Sub(r.now()), time.Minute))
	}
}

func searching(e *Entry) bool { return !e.SearchAt.IsZero() && !e.Working }

// search serves every entry that is due with one reading of the history.
func (r *reconciler) search(ctx context.Context) error {
	now := r.now()
	entries := r.journal.where(func(e *Entry) bool {
		return searching(e) && due(e.SearchAt, now, max(r.schedule.longestLook(), time.Minute))
	})
	if len(entries) == 0 {
		return nil
	}
	p := forJob
	var inquiries []inquiry
	for _, entry := range entries {
		inquiries = append(inquiries, inquiryOf(*entry, entry.Releases))
		if !entry.hasOrder() {
			p = forRecovery
		}
	}
	h := r.finder.history(ctx, p, inquiries...)
	if ctx.Err() != nil {
		return ctx.Err()
	}

	errs := []error{h.err}
	for _, q := range inquiries {
		errs = append(errs, r.searchOne(ctx, p, q, h))
	}
	r.toLease.Send()
	return errors.Join(append(errs, r.journal.save(ctx))...)
}

// searchOne judges one entry by the history, and plans its next search. An entry
// that has changed meanwhile is still due, and is judged again.
func (r *reconciler) searchOne(ctx context.Context, p purpose, q inquiry, h history) error {
	a, err := r.finder.gatherFacts(ctx, p, q, h)
	last := err == nil && h.err == nil && h.readAt.Sub(q.SearchSince) > searchFor
	var rules []func(*entryDraft)
	switch {
	case err != nil:
	case q.hasOrder():
		for _, order := range q.duplicates(a) {
			rules = append(rules, r.duplicate(q.Entry, order, h))
		}
		if q.settled(h.readAt, r.schedule.settleTime) {
			r.recordExtrasAsOrphans(q, a)
		}
		// A duplicate can be listed later than the first order, and the order of a
		// press that was released later than the settle time.
		allSeen := q.reachedBy(h) && h.lists(q.SiteOrderID) && q.expectedOrders() <= len(q.numbers())
		last = last || allSeen && len(a.unread) == 0 && q.settled(h.readAt, r.schedule.settleTime)
	default:
		v := q.judge(a, r.schedule.settleTime)
		if v.adopt != nil {
			r.journal.updateIfUnchanged(q.Entry, r.finder.adoption(ctx, q.Entry, v, h))
			return nil
		}
		last = last || v.none && q.expectedOrders() == 0
		rules = r.explanation(q, v, h)
	}
	r.journal.updateIfUnchanged(q.Entry, func(d *entryDraft) {
		for _, rule := range rules {
			rule(d)
		}
		d.searched(last)
	})
	return err
}

const adviceToRelease = "the history shows no order, now that the settle time has passed. If the site agrees, resolve the task as not_ordered"

// explanation returns the rule that tells the gateway of a verdict, unless it knows.
func (r *reconciler) explanation(q inquiry, v verdict, h history) []func(*entryDraft) {
	if q.Decided && q.expectedOrders() > 0 {
		// A person has judged the press, so not every later order of the account is worth calling them back for.
		v.suspects = slices.DeleteFunc(v.suspects, q.unrelated)
	}
	f, text := q.finding(v), v.doubt
	if v.none {
		text = adviceToRelease
	}
	news := !containsAll(q.SuspectOrders, f.suspects)
	repeated := q.lastSuspects != nil && containsAll(f.suspects, q.lastSuspects) && containsAll(q.lastSuspects, f.suspects)
	changed := news || f.suspects != nil && !containsAll(f.suspects, q.SuspectOrders) && !repeated
	// The worker's last final report was "in doubt", and no person has decided yet.
	asking := q.ErrorCode == orderqueue.ReasonOutcomeUnknown && q.ClaimID != "" && !q.Decided
	if asking {
		changed = changed || q.Detail != text && (v.none || len(f.suspects) > 0 || v.complete && q.Detail == adviceToRelease)
	}
	if !changed || q.Decided && !news {
		return nil
	}
	step := r.evidence.trySave(q.TaskID, "verify", q.State, text, h.firstPage)
	return []func(*entryDraft){func(d *entryDraft) { d.explained(step, f, asking) }}
}

func containsAll(list, numbers []string) bool {
	return !slices.ContainsFunc(numbers, func(number string) bool { return !slices.Contains(list, number) })
}

// duplicate returns the rule that reports a further order of the task.
func (r *reconciler) duplicate(e Entry, order Order, h history) func(*entryDraft) {
	r.log.Error("one press seems to have made two orders", "task", e.TaskID, "order", e.SiteOrderID, "duplicate", order.Number)
	step := r.evidence.trySave(e.TaskID, "duplicate", e.State, "order "+order.Number+" matches this task too", h.pageOf[order.Number])
	return func(d *entryDraft) { d.duplicated(order, step) }
}
