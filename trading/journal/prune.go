package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/trading"
)

var _ trading.PrunableJournal = (*Journal)(nil)

// ClosedEntries returns a page of the entries that are closed, and last changed before the time.
func (j *Journal) ClosedEntries(ctx context.Context, before time.Time, afterID string, limit int) ([]trading.Entry, error) {
	// The pluses keep SQLite on the primary key, or it would sort all old orders for each page.
	return read[trading.Entry](ctx, j, "order",
		"SELECT task_id, record FROM orders WHERE task_id > ? AND +open = 0 AND +updated_at < ? ORDER BY task_id LIMIT ?",
		afterID, sqldb.FormatTime(before), limit)
}

// DeleteTransitions deletes a task's transitions.
func (j *Journal) DeleteTransitions(ctx context.Context, taskID string) error {
	if j.lock == nil {
		return errors.New("journal: it was opened read-only")
	}
	err := sqldb.Write(ctx, j.db, component, func(ctx context.Context, tx bun.Tx) error {
		_, err := tx.Tx.ExecContext(ctx, "DELETE FROM transitions WHERE task_id = ?", taskID)
		return err
	})
	if err != nil {
		return fmt.Errorf("journal: delete transitions: %w", err)
	}
	return nil
}
