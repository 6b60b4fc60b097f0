package orderqueue

import (
	"time"

	"github.com/orderonce/orderonce/internal/coded"
)

// submitted makes a new task. content is the digest that a repeat must match.
func submitted(req Request, content string, rate *Settlement, cfg *Config, now time.Time) *draft {
	d := &draft{cfg: cfg, now: now}
	d.Task = Task{
		ID: req.ID, Site: req.Site, Intent: req.Intent, Priority: req.Priority, Mode: req.Mode,
		Account: req.Account, AssignedWorker: req.AssignedWorker, ExpiresAt: req.ExpiresAt,
		Metadata: req.Metadata, Settlement: rate, CreatedAt: now,
		Kind: req.Kind, NotBefore: req.NotBefore, Hold: req.Hold,
	}
	d.Status = d.waitingStatus()
	if d.ExpiresAt.IsZero() && cfg.OrderTTL > 0 {
		d.ExpiresAt = latest(now, req.NotBefore).Add(cfg.OrderTTL)
	}
	d.Custody.c.Content = content
	d.emit(EventSubmitted, EventData{})
	if d.Status != StatusQueued {
		d.emit(d.statusEvent(), EventData{})
	}
	d.applyTime()
	return d
}

// resubmit accepts a repeat of the submit, and nothing else under its id.
func (d *draft) resubmit(content string) error {
	if content != d.Custody.c.Content {
		return coded.New(coded.Conflict, "task_id: %s is in use with other content", d.ID)
	}
	return nil
}
