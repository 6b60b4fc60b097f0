package webhook

import (
	"context"
	"fmt"
	"strconv"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// syncAlerts raises the alert of each delivery that died, and ends that of each
// that was replayed. A notice is safe to repeat, so a crash between it and the
// note of it does no harm.
func (d *Dispatcher) syncAlerts(ctx context.Context) error {
	for {
		var rows []row
		err := d.db.NewSelect().Model(&rows).ExcludeColumn("body").Where("alert_due").Order("id").Limit(batch).Scan(ctx)
		if len(rows) == 0 || err != nil {
			return err
		}
		for _, r := range rows {
			if _, err := d.queue.Raise(ctx, r.notice()); err != nil {
				return err
			}
			// The row may have died or been replayed meanwhile, and is then still due.
			_, err := d.exec(ctx, "UPDATE webhook_deliveries SET alert_due = ((status = ?) <> ?) WHERE id = ?",
				StatusDead, r.Status == StatusDead, r.ID)
			if err != nil {
				return err
			}
		}
	}
}

func (r row) notice() orderqueue.Notice {
	return orderqueue.Notice{
		Kind: orderqueue.AlertWebhookDead, Subject: strconv.FormatInt(r.ID, 10), Ended: r.Status != StatusDead,
		Message: fmt.Sprintf("Delivery %d (event %d, %s) to endpoint %s is dead after attempt %d: %s. Replay it once the endpoint works.",
			r.ID, r.EventSeq, r.EventType, r.Endpoint, r.Attempts, r.errorWithoutAnswer()),
	}
}

// purge deletes delivered rows past their retention. With none, it takes no lock.
func (d *Dispatcher) purge(ctx context.Context) error {
	const expired = "status = ? AND last_attempt_at <= ? AND NOT alert_due"
	cutoff := sqldb.FormatTime(d.now().Add(-d.cfg.Retention))
	for {
		var old []int64
		err := d.deliveries().Column("id").Where(expired, StatusDelivered, cutoff).Limit(batch).Scan(ctx, &old)
		if len(old) == 0 || err != nil {
			return err
		}
		_, err = d.exec(ctx, "DELETE FROM webhook_deliveries WHERE id IN (?) AND "+expired, bun.List(old), StatusDelivered, cutoff)
		if err != nil {
			return err
		}
	}
}
