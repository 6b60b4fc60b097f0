package clientapi

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/jsontext"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// redactedJSON takes the place of a payload or a submission. A submission's digest
// stays, so its repeat still gets the same receipt.
const redactedJSON = "{}"

// RedactWith makes each redaction by queue also clear this package's tables, if db
// has them. [New] does so for Config.Queue. Call it for any other queue on that store.
func RedactWith(queue *orderqueue.Queue, db *bun.DB) {
	t := tables{sqldb.Bounded(db)}
	queue.OnRedact(func(ctx context.Context, tasks []orderqueue.Task) error {
		exist, err := t.db.NewSelect().Table(sqldb.VersionTable).Where("component = ?", component).Exists(ctx)
		if !exist || err != nil {
			return err
		}
		return t.redact(ctx, tasks)
	})
}

// redact empties the tasks' claims and submissions, and those of the collect tasks
// whose payload or submission names one of their orders.
func (t tables) redact(ctx context.Context, tasks []orderqueue.Task) error {
	var orders []string
	for _, task := range tasks {
		if err := t.redactPurchase(ctx, task.ID); err != nil {
			return err
		}
		orders = append(orders, task.OrderNumbers()...)
	}
	return t.redactCollected(ctx, orders)
}

func (t tables) redactPurchase(ctx context.Context, taskID string) error {
	// Most tasks never went to a client, and need no write.
	var used bool
	err := t.db.NewRaw("SELECT EXISTS (SELECT 1 FROM client_claims WHERE task_id = ?0) OR EXISTS (SELECT 1 FROM client_submissions WHERE task_id = ?0)",
		taskID).Scan(ctx, &used)
	if !used || err != nil {
		return err
	}
	return t.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		pending, err := tx.NewSelect().Model((*submission)(nil)).Where("task_id = ? AND task_status = ''", taskID).Exists(ctx)
		if err != nil {
			return err
		}
		if pending { // it may tell of an order
			busy := coded.New(coded.Busy, "task %s has a client's submission that the queue has not heard of yet: try again", taskID)
			busy.RetryAfter = time.Second
			return busy
		}
		_, err = tx.NewUpdate().Model((*submission)(nil)).Set("body = ?", redactedJSON).Where("task_id = ?", taskID).Exec(ctx)
		if err != nil {
			return err
		}
		return redactClaims(ctx, tx, taskID)
	})
}

// redactClaims keeps each claim's version, by which a late submission finds its lease.
func redactClaims(ctx context.Context, tx bun.Tx, taskID string) error {
	var claims []claim
	if err := tx.NewSelect().Model(&claims).Where("task_id = ?", taskID).Scan(ctx); err != nil {
		return err
	}
	for _, c := range claims {
		task, _ := c.task() // a damaged one keeps what can be read of it
		task.Payload = json.RawMessage(redactedJSON)
		encoded, err := json.Marshal(task)
		if err != nil {
			return err
		}
		if _, err := tx.NewUpdate().Model(&c).Set("task = ?", string(encoded)).WherePK().Exec(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t tables) redactCollected(ctx context.Context, orders []string) error {
	const most = 16 // a body can have a megabyte
	for after := int64(0); len(orders) > 0; {
		var rows []submission
		err := t.db.NewSelect().Model(&rows).Column("seq", "client_id", "task_id", "body").
			Where("seq > ? AND task_id LIKE ? AND task_status <> ''", after, "%"+collectSeparator+"%").Order("seq").Limit(most).Scan(ctx)
		if len(rows) == 0 || err != nil {
			return err
		}
		for _, row := range rows {
			after = row.Seq
			if err := t.redactCollect(ctx, &row, orders); err != nil {
				return err
			}
		}
	}
	return nil
}

// redactCollect empties all that is kept of sub's collect, if sub or its payload names one of the orders.
func (t tables) redactCollect(ctx context.Context, sub *submission, orders []string) error {
	claims, err := t.claimsOf(ctx, sub.ClientID, sub.TaskID)
	if err != nil {
		return err
	}
	inPayload := slices.ContainsFunc(claims, func(c claim) bool {
		task, _ := c.task() // a damaged one has no payload
		return jsontext.Mentions(string(task.Payload), orders)
	})
	if !inPayload && !jsontext.Mentions(sub.Body, orders) {
		return nil
	}
	return t.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		_, err := tx.NewUpdate().Model((*submission)(nil)).Set("body = ?", redactedJSON).Where("task_id = ? AND task_status <> ''", sub.TaskID).Exec(ctx)
		if !inPayload || err != nil {
			return err
		}
		return redactClaims(ctx, tx, sub.TaskID)
	})
}

// isRedacted reports whether a submission that comes late must not be kept.
func (s *Server) isRedacted(ctx context.Context, taskID string) (bool, error) {
	if typeOf(taskID) == TypeCollect {
		return false, nil
	}
	task, err := s.cfg.Queue.Get(ctx, taskID)
	if errors.Is(err, orderqueue.ErrTaskNotFound) {
		return false, nil
	}
	return !task.RedactedAt.IsZero(), err
}
