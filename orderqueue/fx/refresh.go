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

// Refresh fetches the rates once, and saves those that pass the checks. It raises one
// fx_stale alert if the source fails or is overdue, and another if rates are rejected.
// Each alert ends when its cause has gone. The error joins those causes.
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
		// Another gateway may have fetched newer rates.
		quotes, err := loadQuotes(ctx, b.db)
		if err == nil {
			b.quotes.Store(&quotes)
		}
		return errors.Join(reportProblem(ctx, alerts, "source", stale), err)
	}

	rejected, err := b.accept(ctx, &rates)
	if err != nil {
		return reportProblem(ctx, alerts, "source", fmt.Errorf("the rates could not be saved: %w", err))
	}
	if !rates.CurrentUntil.IsZero() && b.cfg.Now().After(rates.CurrentUntil) {
		stale = fmt.Errorf("newer rates were due by %s", rates.CurrentUntil.UTC().Format(time.RFC3339))
	}
	return errors.Join(reportProblem(ctx, alerts, "source", stale), reportProblem(ctx, alerts, "rejected", rejected))
}

// accept updates the stored quotes, and then those in memory.
func (b *Book) accept(ctx context.Context, rates *Rates) (rejected, err error) {
	var (
		quotes map[string]quote
		causes []string
	)
	err = sqldb.Write(ctx, b.db, component, func(ctx context.Context, tx bun.Tx) (err error) {
		quotes, err = loadQuotes(ctx, tx)
		if err != nil {
			return err
		}
		now := b.cfg.Now().UTC().Truncate(time.Microsecond)
		for _, code := range slices.Sorted(maps.Keys(rates.PerYen)) {
			currency := strings.ToUpper(code)
			before := quotes[currency]
			after, err := before.updated(currency, rates.PerYen[code], rates, &b.cfg, now)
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

// reportProblem raises the alert for a problem, or ends it if problem is nil. It returns the problem.
func reportProblem(ctx context.Context, alerts Alerter, cause string, problem error) error {
	notice := orderqueue.Notice{Kind: orderqueue.AlertFXStale, Subject: "rates", Cause: cause, Ended: problem == nil}
	if problem != nil {
		notice.Message = fmt.Sprintf("Exchange rates are not up to date: %v. The last good ones serve until they are too old.", problem)
	}
	_, err := alerts.Raise(ctx, notice)
	return errors.Join(problem, err)
}
