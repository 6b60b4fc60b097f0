package fx

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

const fetchTimeout = 30 * time.Second

// Refresh fetches the rates once, and keeps those that it believes. It raises
// fx_stale for a source that fails or is overdue, and another for rates that it
// rejects, ends them when their cause has gone, and returns those causes.
func (b *Book) Refresh(ctx context.Context, alerts Alerter) error {
	fetching, cancel := context.WithTimeout(ctx, fetchTimeout)
	rates, stale := b.cfg.Source.Fetch(fetching)
	cancel()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if stale == nil && len(rates.PerYen) == 0 {
		stale = errors.New("the source gave no rates")
	}
	if stale != nil {
		// Another gateway may have had better luck.
		quotes, err := loadQuotes(ctx, b.db)
		if err == nil {
			b.quotes.Store(&quotes)
		}
		return errors.Join(tell(ctx, alerts, "source", stale), err)
	}

	rejected, err := b.accept(ctx, &rates)
	if err != nil {
		return tell(ctx, alerts, "source", fmt.Errorf("the rates could not be saved: %w", err))
	}
	if !rates.CurrentUntil.IsZero() && b.cfg.Now().After(rates.CurrentUntil) {
		stale = fmt.Errorf("newer rates were due by %s", rates.CurrentUntil.UTC().Format(time.RFC3339))
	}
	return errors.Join(tell(ctx, alerts, "source", stale), tell(ctx, alerts, "rejected", rejected))
}

// accept moves the stored quotes on, and then those in memory.
func (b *Book) accept(ctx context.Context, rates *Rates) (rejected, err error) {
	var (
		quotes map[string]quote
		causes []string
	)
	err = sqldb.Write(ctx, b.db, component, func(ctx context.Context, tx bun.Tx) (err error) {
		if quotes, err = loadQuotes(ctx, tx); err != nil {
			return err
		}
		now := b.cfg.Now().UTC().Truncate(time.Microsecond)
		for _, code := range slices.Sorted(maps.Keys(rates.PerYen)) {
			currency := strings.ToUpper(code)
			before := quotes[currency]
			after, err := before.follow(currency, rates.PerYen[code], rates, &b.cfg, now)
			if err != nil {
				causes = append(causes, err.Error())
				continue
			}
			if err := saveQuote(ctx, tx, &after, &before, now); err != nil {
				return err
			}
			quotes[currency] = after
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	b.quotes.Store(&quotes)
	if len(causes) > 0 {
		rejected = errors.New(strings.Join(causes, "; "))
	}
	return rejected, nil
}

// tell raises the alert for a trouble, or ends it if there is none, and returns the trouble.
func tell(ctx context.Context, alerts Alerter, cause string, trouble error) error {
	notice := orderqueue.Notice{Kind: orderqueue.AlertFXStale, Subject: "rates", Cause: cause, Ended: trouble == nil}
	if trouble != nil {
		notice.Message = fmt.Sprintf("Exchange rates are not up to date: %v. The last good ones serve until they are too old.", trouble)
	}
	_, err := alerts.Raise(ctx, notice)
	return errors.Join(trouble, err)
}
