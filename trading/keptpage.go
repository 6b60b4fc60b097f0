package trading

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

// keptPage is a checkout that outlives its lease, as it waits for a person. No
// other can be opened meanwhile, so the worker is not ready.
type keptPage struct {
	checkout *checkout
	since    time.Time
	// askAt is when the gateway is next asked for a decision.
	askAt time.Time
	// done is true when all that is left is to close the page.
	done bool

	// Set once a goroutine waits in AwaitPerson. It closes answered after placement.
	stopWatching context.CancelFunc
	answered     chan struct{}
	placement    *Placement
}

// pageKeeper looks after the kept page. Only the lease loop uses it.
type pageKeeper struct {
	journal    *journalCache
	reconciler *reconciler
	now        func() time.Time
	log        *slog.Logger
	toLease    wait.Signal

	// kept is nil while there is none.
	kept *keptPage
}

// keep takes over a checkout that waits for a person, or else only will not close.
func (p *pageKeeper) keep(c *checkout, forPerson bool) {
	p.kept = &keptPage{checkout: c, since: p.now(), askAt: p.now().Add(firstSearch), done: !forPerson}
}

// untilAsk returns the time until the gateway is next asked, or 0 without a page.
func (p *pageKeeper) untilAsk() time.Duration {
	if p.kept == nil {
		return 0
	}
	return p.kept.askAt.Sub(p.now())
}

// watch has the kept page watched for the person to finish, if it can be.
// close waits for the goroutine.
func (p *pageKeeper) watch(ctx context.Context) {
	k := p.kept
	if k == nil || k.done || k.answered != nil {
		return
	}
	page, attended := k.checkout.page.(AttendedPurchase)
	if !attended {
		return
	}
	ctx, k.stopWatching = context.WithCancel(ctx)
	k.answered = make(chan struct{})
	go func() {
		defer p.toLease.Send()
		defer close(k.answered)
		if placement, err := page.AwaitPerson(ctx); err == nil {
			k.placement = &placement
		}
	}()
}

// closeIfFinished closes the kept page once it is no longer needed. It returns an
// error if the page is still open.
func (p *pageKeeper) closeIfFinished(ctx context.Context) error {
	k := p.kept
	if k == nil {
		return nil
	}
	if now := p.now(); !k.done && due(k.askAt, now, time.Minute) {
		if err := p.reconciler.sync(ctx); err != nil {
			warn(ctx, p.log, "cannot learn of decisions", err)
		}
		k.askAt = now.Add(min(max(now.Sub(k.since)/4, firstSearch), time.Minute))
	}
	select {
	case <-k.answered:
		k.done = true
	default:
	}
	entry, _ := p.journal.recent(k.checkout.owner)
	_, attended := k.checkout.page.(AttendedPurchase)
	// An order can be listed before its challenge is passed, so a page that a
	// person can see is not taken away until the order is paid.
	finished := entry.hasOrder() && (entry.State.After(orderqueue.StateAwaitingPayment) || !attended && entry.PayingAt.IsZero())
	if !k.done && !finished && !entry.Decided {
		return fmt.Errorf("a challenge is left open for task %s: finish it, or resolve the task", k.checkout.owner)
	}
	return p.close(ctx)
}

// close closes the kept page, if there is one, and reports what came of it.
func (p *pageKeeper) close(ctx context.Context) error {
	k := p.kept
	if k == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	k.done = true
	if k.answered != nil {
		k.stopWatching()
		<-k.answered
	}
	c, placement := k.checkout, k.placement
	k.placement = nil
	entry, _ := p.journal.recent(c.owner)
	if placement != nil {
		placement = p.believed(ctx, entry, *placement)
	}
	var step savedStep
	if placement != nil {
		c.account.lockIgnoringCancel(ctx)
		c.state = orderqueue.StateOrdered
		step, _ = c.capture(ctx, "challenge", nil, nil) // a failure stops leasing, but the order is still reported
	}
	closeErr := c.leave(ctx, false)
	if closeErr == nil || placement != nil {
		p.journal.update(entry, func(d *entryDraft) { d.pageEnded(placement, k.since, step.record, closeErr == nil) })
		p.journal.trySave(ctx)
		p.reconciler.toSearch.Send()
	}
	if closeErr != nil {
		return fmt.Errorf("the page of task %s will not close: %w", c.owner, closeErr)
	}
	p.kept = nil
	return nil
}

// believed returns what counts of the order that a kept page came to show, or nil. An
// empty placement says only that the shop may have taken an order, for the search to find.
func (p *pageKeeper) believed(ctx context.Context, entry Entry, shown Placement) *Placement {
	checked, err := checkNumber(p.journal, entry, shown)
	switch {
	case err != nil && (entry.hasOrder() || !mayBeRevivedDraft(p.journal, shown)):
		return nil
	case entry.marker() == nil:
		// The challenge came before the guards, so the order may be an old one, or hold anything.
		return &Placement{}
	case isDatedBeforePress(ctx, p.reconciler.reader, entry, checked.OrderNumber):
		if entry.hasOrder() {
			return nil
		}
		return &Placement{}
	}
	return &checked
}
