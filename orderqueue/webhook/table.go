package webhook

import (
	"context"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

const component = "webhook"

// batch bounds the rows of one write, since on SQLite orders wait for it.
const batch = 200

const schema = `
CREATE TABLE webhook_cursors (
	endpoint {{key}} PRIMARY KEY,
	seq      BIGINT NOT NULL
);
CREATE TABLE webhook_deliveries (
	id              {{id}},
	endpoint        {{key}} NOT NULL,
	message_id      TEXT NOT NULL,
	event_seq       BIGINT NOT NULL,
	event_type      TEXT NOT NULL,
	task_id         TEXT NOT NULL,
	created_at      {{time}} NOT NULL,
	status          TEXT NOT NULL,
	attempts        BIGINT NOT NULL,
	next_attempt_at {{time}},
	last_attempt_at {{time}},
	last_status     BIGINT NOT NULL,
	last_error      TEXT NOT NULL,
	claim           TEXT NOT NULL,
	silent          BOOLEAN NOT NULL,
	alert_due       BOOLEAN NOT NULL,
	body            TEXT NOT NULL
);
CREATE INDEX webhook_deliveries_status ON webhook_deliveries (status, id);
CREATE INDEX webhook_deliveries_due ON webhook_deliveries (endpoint, next_attempt_at, id) WHERE next_attempt_at IS NOT NULL;
CREATE INDEX webhook_deliveries_done ON webhook_deliveries (status, last_attempt_at);
CREATE INDEX webhook_deliveries_alert ON webhook_deliveries (id) WHERE alert_due;
`

// row is one event for one endpoint.
type row struct {
	bun.BaseModel `bun:"table:webhook_deliveries"`

	ID        int64
	Endpoint  string
	MessageID string
	EventSeq  int64
	EventType orderqueue.EventType
	TaskID    string
	CreatedAt sqldb.Time
	Status    Status
	Attempts  int
	// NextAttemptAt is set exactly while the row is pending. During an attempt it
	// is when another gateway may take the row over.
	NextAttemptAt sqldb.Time
	LastAttemptAt sqldb.Time
	LastStatus    int
	LastError     string
	// Claim names the attempt that is under way, if any.
	Claim string
	// Silent is set for the delivery of a webhook_dead alert. It raises no alert when it
	// dies, or each alert would cause the next.
	Silent bool
	// AlertDue is true until the queue has been told that the row died or was replayed.
	AlertDue bool
	Body     string
}

func (r row) delivery() Delivery {
	return Delivery{
		ID: r.ID, Endpoint: r.Endpoint, MessageID: r.MessageID, Seq: r.EventSeq, Type: r.EventType, TaskID: r.TaskID,
		CreatedAt: r.CreatedAt.Time, Status: r.Status, Attempts: r.Attempts, NextAttemptAt: r.NextAttemptAt.Time,
		LastAttemptAt: r.LastAttemptAt.Time, LastStatus: r.LastStatus, LastError: r.LastError,
	}
}

func (d *Dispatcher) deliveries() *bun.SelectQuery { return d.db.NewSelect().Model((*row)(nil)) }

// write runs fn alone among all gateways. fn must not call the queue, which on
// SQLite needs the same lock.
func (d *Dispatcher) write(ctx context.Context, fn func(context.Context, bun.Tx) error) error {
	return sqldb.Write(ctx, d.db, component, fn)
}

func (d *Dispatcher) exec(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = d.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		changed, err = exec(ctx, tx, query, args...)
		return err
	})
	return changed, err
}

func exec(ctx context.Context, tx bun.Tx, query string, args ...any) (changed int64, err error) {
	result, err := tx.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
