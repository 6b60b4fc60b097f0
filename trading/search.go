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
	p, since := forJob, now
	for _, entry := range entries {
		if from := (inquiry{Entry: *entry}).since(); from.Before(since) {
			since = from
		}
		if !entry.hasOrder() {
			p = forRecovery
		}
	}
	h := r.reader.historySince(ctx, p, since)
	if ctx.Err() != nil {
		return ctx.Err()
	}

	errs := []error{h.err}
	for _, entry := range entries {
		errs = append(errs, r.searchOne(ctx, *entry, h))
	}
	r.toLease.Send()
	return errors.Join(append(errs, r.journal.save(ctx))...)
}

// searchOne judges one entry by the history, and plans its next search. An entry
// that has changed meanwhile is still due, and is judged again.
func (r *reconciler) searchOne(ctx context.Context, entry Entry, h history) error {
	q := inquiry{Entry: entry}
	neighbours, err := r.finder.neighboursFor(ctx, q, h)
	last := err == nil && h.err == nil && h.readAt.Sub(q.SearchSince) > searchFor
	var findings []func(*draft)
	switch {
	case err != nil:
	case q.hasOrder():
		for _, order := range duplicates(q, h, neighbours) {
			findings = append(findings, r.duplicate(entry, order, h))
		}
		// A duplicate can be listed later than the first order, and the order of a
		// press that was released later than the settle time.
		allSeen := h.covers(q.since()) && h.lists(q.SiteOrderID) && q.awaited() <= len(q.numbers())
		last = last || allSeen && q.settled(h.readAt, r.schedule.settleTime)
	default:
		v := verify(q, h, neighbours, r.schedule.settleTime)
		switch {
		case v.adopt != nil:
			r.journal.updateIfUnchanged(entry, r.finder.adoption(ctx, entry.TaskID, *v.adopt, h))
			return nil
		case v.none && q.awaited() == 0:
			last = true
		case len(v.matches) > 0 || v.none:
			findings = r.explanation(entry, v, h)
		}
	}
	r.journal.updateIfUnchanged(entry, func(d *draft) {
		for _, finding := range findings {
			finding(d)
		}
		d.searched(last)
	})
	return err
}

// explanation returns the rule that tells the person who must decide, unless they know.
func (r *reconciler) explanation(e Entry, v verdict, h history) []func(*draft) {
	finding := v.doubt
	if v.none {
		finding = "the history shows no order, now that the settle time has passed. If the site agrees, resolve the task as not_ordered"
	}
	if e.ErrorCode != orderqueue.ReasonOutcomeUnknown || e.ClaimID == "" || e.Detail == finding || e.Decided {
		return nil
	}
	step := r.evidence.trySave(e.TaskID, "verify", e.State, finding, h.first)
	return []func(*draft){func(d *draft) { d.explained(step) }}
}

// duplicate returns the rule that reports a further order of the task.
func (r *reconciler) duplicate(e Entry, order Order, h history) func(*draft) {
	r.log.Error("one press seems to have made two orders", "task", e.TaskID, "order", e.SiteOrderID, "duplicate", order.Number)
	step := r.evidence.trySave(e.TaskID, "duplicate", e.State, "order "+order.Number+" matches this task too", h.pageOf[order.Number])
	return func(d *draft) { d.duplicated(order, step) }
}
