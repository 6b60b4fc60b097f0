package ordersql

import (
	"cmp"
	"context"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// maxViews is below the size of our pools, so that a flood of reads leaves a
// connection for the renewals.
const maxViews = 8

// View implements [orderqueue.Store]. It holds up no writer. It waits for one
// only on PostgreSQL, to take in the tasks that callers' transactions have just committed.
func (s *Store) View(ctx context.Context, fn func(orderqueue.Reader) error) error {
	if !sqldb.IsPostgres(s.db) {
		return s.inTurn(ctx, func(context.Context) error {
			return sqldb.Read(ctx, s.db, func(ctx context.Context, tx bun.Tx) error {
				return fn(reader{&session{runner: sqldb.Through(ctx, tx.Tx)}})
			})
		})
	}
	var inboxEnd int64
	err := s.snapshot(ctx, func(r reader) error {
		if inboxEnd > 0 {
			return nil
		}
		return fn(r)
	}, occasional(selectInboxEnd, func(r row) { inboxEnd = r.integer(0) }))
	if err != nil || inboxEnd == 0 {
		return err
	}
	if err := s.takeInUpTo(ctx, inboxEnd); err != nil {
		return err
	}
	return s.snapshot(ctx, func(r reader) error { return fn(r) })
}

// snapshot runs the statements and then fn, in one PostgreSQL transaction.
func (s *Store) snapshot(ctx context.Context, fn func(reader) error, statements ...sqldb.Statement) error {
	var outcome error
	err := s.inTurn(ctx, func(starting context.Context) error {
		return sqldb.WithPipe(starting, s.db, func(pipe sqldb.Pipe) error {
			begin := sqldb.Statement{SQL: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
			if err := pipe(starting, append([]sqldb.Statement{begin}, statements...)...); err != nil {
				return err
			}
			session := pipedSession(ctx, pipe)
			outcome = fn(reader{session})
			return cmp.Or(session.broken, session.send(sqldb.Statement{SQL: "COMMIT"}))
		})
	})
	return cmp.Or(outcome, err)
}

// inTurn runs view once fewer than maxViews are under way. The context that it
// gets is for starting, and shares its limit with the wait for the turn.
func (s *Store) inTurn(ctx context.Context, view func(starting context.Context) error) error {
	starting, cancel := sqldb.LimitsOf(s.db).Bound(ctx)
	defer cancel()
	select {
	case s.views <- struct{}{}:
		defer func() { <-s.views }()
		return view(starting)
	case <-starting.Done():
		return sqldb.Explain(starting, starting.Err())
	}
}
