package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/trading"
)

// Header returns the header, or the zero one in a new journal.
func (j *Journal) Header(ctx context.Context) (trading.Header, error) {
	headers, err := read[trading.Header](ctx, "header", j.records("journal_header", "id"))
	if len(headers) == 0 {
		return trading.Header{}, err
	}
	return headers[0], nil
}

// Entry returns a task's entry, and whether there is one.
func (j *Journal) Entry(ctx context.Context, taskID string) (trading.Entry, bool, error) {
	entries, err := read[trading.Entry](ctx, "order", j.orders().Where("task_id = ?", exact(taskID)))
	if len(entries) == 0 {
		return trading.Entry{}, false, err
	}
	return entries[0], true, nil
}

// Entries returns the entries that are open, or were updated at since or later.
func (j *Journal) Entries(ctx context.Context, since time.Time) ([]trading.Entry, error) {
	// The plus keeps SQLite from scanning years of orders to save itself a sort.
	entries, err := read[trading.Entry](ctx, "order",
		j.orders().Where("open = 1 OR updated_at >= ?", sqldb.FormatTime(since)).OrderExpr("+task_id"))
	// The column stops at microseconds.
	return slices.DeleteFunc(entries, func(e trading.Entry) bool { return !e.Open && e.UpdatedAt.Before(since) }), err
}

// Transitions returns a task's transitions, oldest first.
func (j *Journal) Transitions(ctx context.Context, taskID string) ([]trading.Transition, error) {
	return read[trading.Transition](ctx, "transition",
		j.records("transitions", "task_id || '/' || seq").Where("task_id = ?", exact(taskID)).Order("seq"))
}

// Evidence returns the records of a task's saved steps, oldest first, for
// [evidence.Store.Verify]. It leaves out those that were pruned.
func (j *Journal) Evidence(ctx context.Context, taskID string) ([]evidence.Record, error) {
	entry, _, err := j.Entry(ctx, taskID)
	if err != nil {
		return nil, err
	}
	transitions, err := j.Transitions(ctx, taskID)
	var records []evidence.Record
	for _, transition := range transitions {
		if transition.Evidence.Ref != "" && !transition.At.Before(entry.EvidencePrunedAt) {
			records = append(records, transition.Evidence)
		}
	}
	if len(records) == 0 && !entry.PrunedAt.IsZero() && entry.EvidenceRef != "" {
		// The last step's digest vouches for the others.
		records = append(records, evidence.Record{Ref: entry.EvidenceRef, SHA256: entry.EvidenceSHA256})
	}
	return records, err
}

// Outbox returns every message, oldest first.
func (j *Journal) Outbox(ctx context.Context) ([]trading.Message, error) {
	return read[trading.Message](ctx, "message", j.records("outbox", "seq").Order("seq"))
}

// Orphans returns every orphan, by order number.
func (j *Journal) Orphans(ctx context.Context) ([]trading.Orphan, error) {
	return read[trading.Orphan](ctx, "orphan", j.records("orphans", "order_number").Order("order_number"))
}

// records selects a table's records, each with the key that names it in an error.
func (j *Journal) records(table, key string) *bun.SelectQuery {
	return j.db.NewSelect().Table(table).ColumnExpr(key).Column("record")
}

func (j *Journal) orders() *bun.SelectQuery { return j.records("orders", "task_id") }

// exact is text for a query. As a string, bun would refuse a NUL and change invalid UTF-8.
func exact(text string) schema.QueryAppender { return bun.SafeQuery("CAST(? AS TEXT)", []byte(text)) }

// read decodes the records. A damaged row fails the whole read, because a row
// left out might be the marker that forbids a second press.
func read[Record any](ctx context.Context, kind string, query *bun.SelectQuery) ([]Record, error) {
	var keys, texts []string
	if err := query.Scan(ctx, &keys, &texts); err != nil {
		return nil, fmt.Errorf("journal: read: %w", err)
	}
	var records []Record
	for i, text := range texts {
		var record Record
		if err := json.Unmarshal([]byte(text), &record); err != nil {
			return nil, fmt.Errorf("journal: %s %s is damaged: %w", kind, keys[i], err)
		}
		records = append(records, record)
	}
	return records, nil
}
