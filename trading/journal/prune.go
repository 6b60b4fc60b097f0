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
	return read[trading.Entry](ctx, "order", j.orders().Where("task_id > ?", exact(afterID)).
		Where("+open = 0 AND +updated_at < ?", sqldb.FormatTime(before)).Order("task_id").Limit(int64(limit)))
}

// DeleteTransitions deletes a task's transitions.
func (j *Journal) DeleteTransitions(ctx context.Context, taskID string) error {
	if j.lock == nil {
		return errors.New("journal: it was opened read-only")
	}
	err := sqldb.Write(ctx, j.db, component, func(ctx context.Context, tx bun.Tx) error {
		_, err := tx.NewDelete().Table("transitions").Where("task_id = ?", exact(taskID)).Exec(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("journal: delete transitions: %w", err)
	}
	return nil
}
