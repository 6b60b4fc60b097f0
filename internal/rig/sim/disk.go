package sim

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/journal"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// disk is a journal that encodes its records only when they are read. A worker
// rewrites its header and entries hundreds of times for each time that it reads
// them, and encoding every form would be a fifth of a schedule's cost.
type disk struct {
	*tradingtest.Journal
	mu      sync.Mutex
	pending trading.Change
}

func (w *world) newJournal() trading.Journal {
	if !w.SQLite {
		return &disk{Journal: tradingtest.NewJournal()}
	}
	dir, err := os.MkdirTemp(w.dir, "journal")
	must(err)
	file, err := journal.Open(context.Background(), filepath.Join(dir, "trading.db"))
	must(err)
	w.closeAtEnd(file)
	return file
}

func (d *disk) Commit(ctx context.Context, change trading.Change) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	p := &d.pending
	if change.Header != nil {
		p.Header = new(*change.Header)
	}
	for _, entry := range change.Entries {
		p.Entries = append(slices.DeleteFunc(p.Entries, func(old trading.Entry) bool { return old.TaskID == entry.TaskID }), entry)
	}
	p.Messages = slices.DeleteFunc(append(p.Messages, change.Messages...), func(m trading.Message) bool {
		return slices.Contains(change.Delivered, m.Seq)
	})
	p.Delivered = append(p.Delivered, change.Delivered...)
	p.Orphans = append(p.Orphans, change.Orphans...)
	return nil // no worker reads its transitions back
}

func (d *disk) encoded() *tradingtest.Journal {
	d.mu.Lock()
	defer d.mu.Unlock()
	must(d.Journal.Commit(context.Background(), d.pending))
	d.pending = trading.Change{}
	return d.Journal
}

func (d *disk) Header(ctx context.Context) (trading.Header, error) { return d.encoded().Header(ctx) }

func (d *disk) Entry(ctx context.Context, taskID string) (trading.Entry, bool, error) {
	return d.encoded().Entry(ctx, taskID)
}

func (d *disk) Entries(ctx context.Context, since time.Time) ([]trading.Entry, error) {
	return d.encoded().Entries(ctx, since)
}

func (d *disk) Outbox(ctx context.Context) ([]trading.Message, error) { return d.encoded().Outbox(ctx) }

func (d *disk) Orphans(ctx context.Context) ([]trading.Orphan, error) {
	return d.encoded().Orphans(ctx)
}
