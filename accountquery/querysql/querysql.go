// Package querysql keeps account queries in SQLite or PostgreSQL.
//
// It owns one table, account_queries, in a database that it does not own: give
// it the DB of the order queue's store, or one of your own. Several gateways may
// share that database. No two of them hand out the same attempt of a query, and a
// call that waits on one is woken by a change on another: at once on a database
// from package ordersql/postgres, and within a second on any other.
package querysql

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/sqldb"
)

const (
	component = "accountquery"
	channel   = "orderonce_queries"
	// purgeBatch keeps one delete short, since on SQLite orders wait for it.
	purgeBatch = 50
)

// The result is the last column, so that SQLite reads the others without it.
const schema = `
CREATE TABLE account_queries (
	seq              {{id}},
	query_id         {{key}} NOT NULL UNIQUE,
	site             TEXT NOT NULL,
	kind             TEXT NOT NULL,
	account          TEXT NOT NULL,
	created_at       {{time}} NOT NULL,
	expires_at       {{time}} NOT NULL,
	status           TEXT NOT NULL,
	updated_at       {{time}} NOT NULL,
	attempts         BIGINT NOT NULL,
	lease_owner      TEXT NOT NULL,
	lease_expires_at {{time}},
	due_at           {{time}},
	error_code       BIGINT NOT NULL,
	error_message    TEXT NOT NULL,
	params           TEXT NOT NULL,
	result           TEXT
);
CREATE INDEX account_queries_status ON account_queries (status, seq);
CREATE INDEX account_queries_due ON account_queries (due_at, updated_at);
`

// Store is an [accountquery.Shared] store.
type Store struct{ db *bun.DB }

var _ accountquery.Shared = (*Store)(nil)

// New creates or migrates the table. The caller closes db when it is done with the store.
func New(ctx context.Context, db *bun.DB) (*Store, error) {
	if db == nil {
		return nil, errors.New("querysql: the database is nil")
	}
	if err := sqldb.Migrate(ctx, db, component, schema); err != nil {
		return nil, err
	}
	return &Store{db: sqldb.Bounded(db)}, nil
}

// Add saves a new query and returns its Seq, or 0 if the id is in use.
func (s *Store) Add(ctx context.Context, q accountquery.Query) (int64, error) {
	r := toRow(q)
	r.Seq = 0
	err := sqldb.Write(ctx, s.db, component, func(ctx context.Context, tx bun.Tx) error {
		err := tx.NewInsert().Model(&r).ExcludeColumn("seq").On("CONFLICT (query_id) DO NOTHING").Returning("seq").Scan(ctx)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}
		return notify(ctx, tx)
	})
	if err != nil {
		return 0, err
	}
	return r.Seq, nil
}

// Get returns one query, and false if there is none with that id.
func (s *Store) Get(ctx context.Context, id string) (accountquery.Query, bool, error) {
	var r row
	err := s.db.NewSelect().Model(&r).Where("query_id = ?", id).Scan(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		return accountquery.Query{}, false, nil
	}
	return r.query(), err == nil, err
}

// Swap replaces before with after, unless the query has changed since.
func (s *Store) Swap(ctx context.Context, before, after accountquery.Query) (bool, error) {
	r := toRow(after)
	var changed int64
	err := sqldb.Write(ctx, s.db, component, func(ctx context.Context, tx bun.Tx) error {
		result, err := tx.NewUpdate().Model(&r).
			Column("status", "updated_at", "attempts", "lease_owner", "lease_expires_at", "due_at", "error_code", "error_message", "result").
			Where("seq = ? AND status = ? AND attempts = ?", before.Seq, before.Status, before.Attempts).Exec(ctx)
		if err != nil {
			return err
		}
		changed, err = result.RowsAffected()
		if changed == 0 || err != nil || after.Status == accountquery.StatusLeased {
			return err
		}
		return notify(ctx, tx)
	})
	return err == nil && changed == 1, err
}

// Find returns the queries that match, without their results.
func (s *Store) Find(ctx context.Context, search accountquery.Search) ([]accountquery.Query, error) {
	var rows []row
	query := matching(s.db.NewSelect().Model(&rows), search).ExcludeColumn("result")
	order := "seq"
	if !search.DueBy.IsZero() {
		order = "seq + 0" // or the planner walks the whole table in order, to save a sort of a few rows
	}
	if !search.OldestFirst {
		order += " DESC"
	}
	if search.Limit > 0 {
		query.Limit(int64(search.Limit)).Offset(int64(search.Offset))
	}
	if err := query.OrderExpr(order).Scan(ctx); err != nil {
		return nil, err
	}
	found := make([]accountquery.Query, len(rows))
	for i, r := range rows {
		found[i] = r.query()
	}
	return found, nil
}

// Count counts the queries that match.
func (s *Store) Count(ctx context.Context, search accountquery.Search) (int, error) {
	var count int
	err := matching(s.db.NewSelect().Model((*row)(nil)), search).ColumnExpr("count(*)").Scan(ctx, &count)
	return count, err
}

// Purge deletes the queries that had ended by cutoff. With none, it takes no lock.
func (s *Store) Purge(ctx context.Context, cutoff time.Time) error {
	for {
		var old []int64
		err := s.db.NewSelect().Model((*row)(nil)).Column("seq").
			Where("due_at IS NULL AND updated_at <= ?", sqldb.FormatTime(cutoff)).Limit(purgeBatch).Scan(ctx, &old)
		if len(old) == 0 || err != nil {
			return err
		}
		if err := s.delete(ctx, old); err != nil {
			return err
		}
	}
}

// Watch calls changed when a gateway has queued or ended a query, until ctx ends.
func (s *Store) Watch(ctx context.Context, changed func()) { sqldb.Listen(ctx, s.db, channel, changed) }

func notify(ctx context.Context, tx bun.Tx) error {
	if !sqldb.IsPostgres(tx) {
		return nil
	}
	_, err := tx.ExecContext(ctx, "SELECT pg_notify(?, current_schema())", channel)
	return err
}

func matching(query *bun.SelectQuery, s accountquery.Search) *bun.SelectQuery {
	if s.Status != "" {
		query.Where("status = ?", s.Status)
	}
	if s.Site != "" {
		query.Where("site = ?", s.Site)
	}
	if len(s.IDs) > 0 {
		query.Where("query_id IN (?)", bun.List(s.IDs))
	}
	if len(s.Kinds) > 0 {
		query.Where("kind IN (?)", bun.List(s.Kinds))
	}
	if len(s.Accounts) > 0 {
		query.Where("account IN (?)", bun.List(s.Accounts))
	}
	if !s.DueBy.IsZero() {
		query.Where("due_at <= ?", sqldb.FormatTime(s.DueBy))
	}
	return query
}
