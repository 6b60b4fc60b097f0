package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/trading"
)

// Header returns the header, or the zero one in a new journal.
func (j *Journal) Header(ctx context.Context) (trading.Header, error) {
	headers, err := read[trading.Header](ctx, j, "header", "SELECT id, record FROM journal_header")
	if len(headers) == 0 {
		return trading.Header{}, err
	}
	return headers[0], nil
}

// Entry returns a task's entry, and whether there is one.
func (j *Journal) Entry(ctx context.Context, taskID string) (trading.Entry, bool, error) {
	entries, err := read[trading.Entry](ctx, j, "order", "SELECT task_id, record FROM orders WHERE task_id = ?", taskID)
	if len(entries) == 0 {
		return trading.Entry{}, false, err
	}
	return entries[0], true, nil
}

// Entries returns the entries that are open, or were updated at since or later.
func (j *Journal) Entries(ctx context.Context, since time.Time) ([]trading.Entry, error) {
	// The plus keeps SQLite from scanning years of orders to save itself a sort.
	entries, err := read[trading.Entry](ctx, j, "order",
		"SELECT task_id, record FROM orders WHERE open = 1 OR updated_at >= ? ORDER BY +task_id", sqldb.FormatTime(since))
	// The column stops at microseconds.
	return slices.DeleteFunc(entries, func(e trading.Entry) bool { return !e.Open && e.UpdatedAt.Before(since) }), err
}

// Transitions returns a task's transitions, oldest first.
func (j *Journal) Transitions(ctx context.Context, taskID string) ([]trading.Transition, error) {
	return read[trading.Transition](ctx, j, "transition",
		"SELECT task_id || '/' || seq, record FROM transitions WHERE task_id = ? ORDER BY seq", taskID)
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
	return read[trading.Message](ctx, j, "message", "SELECT seq, record FROM outbox ORDER BY seq")
}

// Orphans returns every orphan, by order number.
func (j *Journal) Orphans(ctx context.Context) ([]trading.Orphan, error) {
	return read[trading.Orphan](ctx, j, "orphan", "SELECT order_number, record FROM orphans ORDER BY order_number")
}

// read decodes a query's rows of key and record. A damaged row fails the whole
// read, because a row left out might be the marker that forbids a second press.
func read[Record any](ctx context.Context, j *Journal, kind, query string, args ...any) ([]Record, error) {
	rows, err := j.db.DB.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, fmt.Errorf("journal: read: %w", err)
	}
	defer rows.Close()
	var records []Record
	for rows.Next() {
		var key string
		var data []byte
		var record Record
		err = rows.Scan(&key, &data)
		if err == nil {
			err = json.Unmarshal(data, &record)
		}
		if err != nil {
			return nil, fmt.Errorf("journal: %s %s is damaged: %w", kind, key, err)
		}
		records = append(records, record)
	}
	if err := rows.Err(); err != nil {
		return nil, fmt.Errorf("journal: read: %w", err)
	}
	return records, nil
}
