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

const (
	// firstSearch is soon, since most shops list an order at once.
	firstSearch = time.Second
	// searchFor is far longer than any lag seen. The orphan scan outlasts it.
	searchFor = 48 * time.Hour
)

// planSearch starts the search for an entry that has a press.
func (w *Worker) planSearch(d *draft) {
	if len(d.presses()) > 0 {
		d.SearchSince = d.now
		d.SearchAt = w.nextSearch(&d.Entry, d.now)
	}
}

func (w *Worker) nextSearch(e *Entry, now time.Time) time.Time {
	age, settle := now.Sub(e.SearchSince).Abs(), w.cfg.SettleTime // the clock may have been put back
	switch {
	case !e.hasOrder() && (age < settle || e.PageOpen):
		return now.Add(min(max(age/2, firstSearch), time.Minute))
	case age < settle:
		return nextMultiple(now, min(max(settle/3, firstSearch), w.cfg.MonitorEvery))
	case !e.hasOrder() && age < 6*w.cfg.MonitorEvery:
		return now.Add(min(age/2, w.cfg.MonitorEvery)) // the settle time may be far shorter than the lag
	}
	return w.nextLook(now, age)
}

// keepSearching searches whenever that is due, until ctx ends.
func (w *Worker) keepSearching(ctx context.Context) {
	for ctx.Err() == nil {
		if err := w.search(ctx); err != nil {
			w.warn(ctx, "cannot search the order history", err)
		}
		pending := w.book.where(searching)
		if len(pending) == 0 {
			select {
			case <-w.toSearch:
			case <-ctx.Done():
			}
			continue
		}
		next := slices.MinFunc(pending, func(a, b *Entry) int { return a.SearchAt.Compare(b.SearchAt) }).SearchAt
		// Timers stand still while a machine sleeps, so the clock is read each minute.
		_ = sleep(ctx, min(next.Sub(w.now()), time.Minute), w.toSearch)
	}
}

func searching(e *Entry) bool { return !e.SearchAt.IsZero() && !e.Working }

// search serves every entry that is due with one reading of the history.
func (w *Worker) search(ctx context.Context) error {
	now := w.now()
	entries := w.book.where(func(e *Entry) bool { return searching(e) && due(e.SearchAt, now, max(w.longestLook(), time.Minute)) })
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
	h := w.readHistorySince(ctx, p, since)
	if ctx.Err() != nil {
		return ctx.Err()
	}

	errs := []error{h.err}
	for _, entry := range entries {
		over, err := w.searchOne(ctx, inquiry{Entry: *entry}, h)
		errs = append(errs, err)
		w.book.edit(*entry, func(d *draft) {
			if !d.SearchSince.Equal(entry.SearchSince) {
				return // a later press, or the adoption, has begun a search of its own
			}
			if d.SearchAt = w.nextSearch(&d.Entry, d.now); over && !d.PageOpen {
				d.SearchAt = time.Time{}
			} else if until := d.header.Reads.HeldUntil; until.After(d.SearchAt) {
				d.SearchAt = until
			}
		})
	}
	signal(w.toLease)
	return errors.Join(append(errs, w.book.save(ctx))...)
}

// searchOne reports whether the entry's search is over.
func (w *Worker) searchOne(ctx context.Context, q inquiry, h history) (over bool, err error) {
	neighbours, err := w.neighboursFor(ctx, q, h)
	if err != nil {
		return false, err
	}
	tired := h.err == nil && h.readAt.Sub(q.SearchSince) > searchFor
	if q.hasOrder() {
		for _, order := range duplicates(q, h, neighbours) {
			w.reportDuplicate(q.Entry, order, h)
		}
		// A duplicate can be listed later than the first order, and the order of a
		// press that was released later than the settle time.
		allSeen := h.covers(q.since()) && h.lists(q.SiteOrderID) && q.awaited() <= len(q.numbers())
		return tired || allSeen && q.settled(h.readAt, w.cfg.SettleTime), nil
	}

	switch v := verify(q, h, neighbours, w.cfg.SettleTime); {
	case v.adopt != nil:
		w.adopt(ctx, q.Entry, *v.adopt, h, func(d *draft) { d.conclude(adopted(d.Entry)); w.planSearch(d) })
		return false, nil
	case v.none && q.awaited() == 0:
		return true, nil
	case len(v.matches) > 0 || v.none:
		w.explain(q.Entry, v, h)
	}
	return tired, nil
}

// explain tells the person who must decide what the history has come to show.
func (w *Worker) explain(entry Entry, v verdict, h history) {
	finding := v.doubt
	if v.none {
		finding = "the history shows no order, now that the settle time has passed. If the site agrees, resolve the task as not_ordered"
	}
	untold := func(e *Entry) bool {
		return e.ErrorCode == orderqueue.ReasonOutcomeUnknown && e.ClaimID != "" && e.Detail != finding &&
			!e.Working && !e.Decided && !e.hasOrder()
	}
	if !untold(&entry) {
		return
	}
	record, _ := w.witness(entry.TaskID, "verify", entry.State, finding, h.first)
	w.book.edit(entry, func(d *draft) {
		if untold(&d.Entry) {
			d.step("verify", finding, record)
			d.conclude(inDoubt(finding))
		}
	})
}

// reportDuplicate gives the gateway the second number, on which it raises duplicate_order.
func (w *Worker) reportDuplicate(entry Entry, order Order, h history) {
	note := "order " + order.Number + " matches this task too"
	w.log.Error("one press seems to have made two orders", "task", entry.TaskID, "order", entry.SiteOrderID, "duplicate", order.Number)
	record, _ := w.witness(entry.TaskID, "duplicate", entry.State, note, h.pageOf[order.Number])
	w.book.edit(entry, func(d *draft) {
		d.Duplicates = append(d.Duplicates, order.Number)
		d.step("duplicate", note, record)
		d.send(orderqueue.Report{State: orderqueue.StateOrdered, Facts: orderqueue.Facts{
			SiteOrderID: order.Number, OrderedAt: order.PlacedAt, Detail: note,
			EvidenceRef: record.Ref, EvidenceSHA256: record.SHA256,
		}})
	})
}
