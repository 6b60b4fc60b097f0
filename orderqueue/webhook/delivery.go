package webhook

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// Status says how a delivery stands.
type Status string

// The statuses.
const (
	StatusPending   Status = "pending"
	StatusDelivered Status = "delivered"
	StatusDead      Status = "dead"
)

// Statuses lists every status.
func Statuses() []Status { return []Status{StatusPending, StatusDelivered, StatusDead} }

// Delivery is one event on its way to one endpoint.
type Delivery struct {
	ID       int64  `json:"id"`
	Endpoint string `json:"endpoint"`
	// MessageID is the webhook-id header. Seq, Type and TaskID are the event's.
	MessageID string               `json:"webhook_id"`
	Seq       int64                `json:"seq"`
	Type      orderqueue.EventType `json:"type"`
	TaskID    string               `json:"task_id,omitzero"`
	CreatedAt time.Time            `json:"created_at"`

	Status Status `json:"status"`
	// Attempts counts the attempts since the delivery was made or last replayed.
	Attempts int `json:"attempts"`
	// NextAttemptAt is set while the delivery is pending.
	NextAttemptAt time.Time `json:"next_attempt_at,omitzero"`
	LastAttemptAt time.Time `json:"last_attempt_at,omitzero"`
	// LastStatus is the HTTP status of the last attempt, or 0 if no answer came.
	LastStatus int    `json:"last_status,omitzero"`
	LastError  string `json:"last_error,omitzero"`
}

// Filter selects deliveries. A zero field selects all.
type Filter struct {
	Status   Status
	Endpoint string
	orderqueue.Paging
}

// List returns the deliveries that match, newest first.
func (d *Dispatcher) List(ctx context.Context, f Filter) (orderqueue.Page[Delivery], error) {
	page := orderqueue.Page[Delivery]{Items: []Delivery{}}
	if err := f.check(); err != nil {
		return page, err
	}
	var rows []row
	err := sqldb.Read(ctx, d.db, func(ctx context.Context, tx bun.Tx) error {
		if err := f.apply(tx.NewSelect().Model((*row)(nil))).ColumnExpr("count(*)").Scan(ctx, &page.Total); err != nil {
			return err
		}
		query := f.apply(tx.NewSelect().Model(&rows)).ExcludeColumn("body")
		if f.Before > 0 {
			query.Where("id < ?", f.Before)
		}
		return query.Order("id DESC").Limit(int64(min(cmp.Or(f.Limit, 50), 500))).Offset(int64(f.Offset)).Scan(ctx)
	})
	for _, r := range rows {
		page.Items = append(page.Items, r.delivery())
	}
	return page, coded.FromStore(ctx, err)
}

// Replay sends a delivery now, under its old [MessageID]. One that was dead or
// delivered gets all its attempts anew, and a dead one's alert ends. An unknown id
// is [orderqueue.ErrNotFound].
func (d *Dispatcher) Replay(ctx context.Context, id int64) (Delivery, error) {
	var r row
	err := d.write(ctx, func(ctx context.Context, tx bun.Tx) error {
		if err := d.makeDue(ctx, tx, []int64{id}); err != nil {
			return err
		}
		return tx.NewSelect().Model(&r).ExcludeColumn("body").Where("id = ?", id).Scan(ctx)
	})
	if errors.Is(err, sql.ErrNoRows) {
		return Delivery{}, coded.New(coded.NotFound, "delivery %d does not exist, or was deleted after its retention", id)
	}
	d.wakeAll()
	return r.delivery(), coded.FromStore(ctx, err)
}

// ReplayDead replays every dead delivery of an endpoint, or of all endpoints if
// its name is empty, and returns how many there were.
func (d *Dispatcher) ReplayDead(ctx context.Context, endpoint string) (int, error) {
	f := Filter{Status: StatusDead, Endpoint: endpoint}
	if err := f.check(); err != nil {
		return 0, err
	}
	defer d.wakeAll()
	// Going up by id, a delivery that dies again at once is not replayed twice.
	for replayed, after := 0, int64(0); ; {
		var dead []int64
		err := d.write(ctx, func(ctx context.Context, tx bun.Tx) error {
			err := f.apply(tx.NewSelect().Model((*row)(nil))).Column("id").Where("id > ?", after).Order("id").Limit(batch).Scan(ctx, &dead)
			if len(dead) > 0 && err == nil {
				err = d.makeDue(ctx, tx, dead)
			}
			return err
		})
		if len(dead) == 0 || err != nil {
			return replayed, coded.FromStore(ctx, err)
		}
		replayed, after = replayed+len(dead), dead[len(dead)-1]
	}
}

// makeDue makes rows due now. It leaves alone one whose attempt is under way.
func (d *Dispatcher) makeDue(ctx context.Context, tx bun.Tx, ids []int64) error {
	_, err := exec(ctx, tx, `UPDATE webhook_deliveries
		SET attempts = CASE status WHEN ?0 THEN attempts ELSE 0 END, alert_due = (alert_due OR status = ?1 AND NOT silent),
			status = ?0, next_attempt_at = ?2
		WHERE id IN (?3) AND claim = ''`, StatusPending, StatusDead, sqldb.At(d.now()), bun.List(ids))
	return err
}

func (d *Dispatcher) wakeAll() {
	for _, t := range d.targets {
		t.wake.Send()
	}
	d.jobs.Nudge(alertsJob)
}

func (f Filter) check() error {
	switch {
	case f.Status != "" && !slices.Contains(Statuses(), f.Status):
		return coded.New(coded.Invalid, "status: %.128q is not one of %v", f.Status, Statuses())
	case f.Limit < 0:
		return coded.New(coded.Invalid, "limit: must not be negative")
	case f.Offset < 0:
		return coded.New(coded.Invalid, "offset: must not be negative")
	case f.Before < 0:
		return coded.New(coded.Invalid, "before: must not be negative")
	case f.Endpoint != "":
		return ids.Check("endpoint", f.Endpoint)
	}
	return nil
}

func (f Filter) apply(query *bun.SelectQuery) *bun.SelectQuery {
	if f.Status != "" {
		query.Where("status = ?", f.Status)
	}
	if f.Endpoint != "" {
		query.Where("endpoint = ?", f.Endpoint)
	}
	return query
}
