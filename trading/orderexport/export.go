// Package orderexport lists a queue's orders for bookkeeping, as orderctl export does:
// one row for each task that has an order, oldest first. docs/orderctl.md has the columns.
//
// Nothing is written until every order has been read, so a failure to read never
// leaves a partial export. A large export waits in a temporary file.
package orderexport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/display"
	"github.com/orderonce/orderonce/internal/sheet"
	"github.com/orderonce/orderonce/orderqueue"
)

// Queue is what an export reads. *orderqueue.Queue and *orderhttp.Client implement it.
type Queue interface {
	List(ctx context.Context, f orderqueue.Filter) (orderqueue.Page[orderqueue.Task], error)
}

// Format is the form in which the orders are written.
type Format int

const (
	// SpreadsheetCSV has a byte order mark, and an apostrophe before any text that a
	// spreadsheet would run or change.
	SpreadsheetCSV Format = iota
	// PlainCSV leaves all text as it is. It is for programs, and not safe in a spreadsheet.
	PlainCSV
	// JSON is one line with the whole tasks, as {"items": [...], "total": N}.
	JSON
)

// Config selects the orders. The zero value takes them all, for a spreadsheet.
type Config struct {
	// Site and Account, if set, leave out the orders of others.
	Site, Account string
	// Since and Until bound the time of the order, and Until is not included. Either may be zero.
	Since, Until time.Time
	// Format is SpreadsheetCSV by default.
	Format Format
	// Location is the zone of the dates in CSV. The default is Japan's.
	Location *time.Location
	// Progress, if set, is called after each page of tasks. It counts the orders, and then
	// starts again for the tasks in doubt.
	Progress func(done, total int)
}

// Export is the orders that were read. Close it after use.
type Export struct {
	// OrderCount is the number of orders, which is one for each row.
	OrderCount int
	// Currencies are those of their totals, sorted. With several, the totals cannot be added up.
	Currencies []string
	// InDoubt are the ids of tasks that are left out but may have an order, of any date.
	InDoubt []string

	format Format
	rows   spool
}

// Collect reads the orders, and holds one small page of tasks at a time.
func Collect(ctx context.Context, queue Queue, cfg Config) (*Export, error) {
	if cfg.Format < SpreadsheetCSV || cfg.Format > JSON {
		return nil, fmt.Errorf("orderexport: Config.Format: %d is no format", cfg.Format)
	}
	e := &Export{format: cfg.Format}
	if err := e.collect(ctx, queue, cfg); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	slices.Sort(e.Currencies)
	return e, nil
}

func (e *Export) collect(ctx context.Context, queue Queue, cfg Config) error {
	zone, row := cmp.Or(cfg.Location, time.FixedZone("JST", 9*60*60)), &sheet.Row{Plain: cfg.Format == PlainCSV}
	// Any bound on the order date leaves out the tasks that have no order.
	ordered := orderqueue.Filter{Site: cfg.Site, Account: cfg.Account, OrderedSince: cmp.Or(cfg.Since, time.Unix(0, 0).UTC()), OrderedUntil: cfg.Until}
	err := eachTask(ctx, queue, ordered, cfg.Progress, func(t *orderqueue.Task) error {
		e.OrderCount++
		if currency := payable(t).Currency; currency != "" && !slices.Contains(e.Currencies, currency) {
			e.Currencies = append(e.Currencies, currency)
		}
		if cfg.Format == JSON {
			text, err := display.JSON(t)
			return cmp.Or(err, e.rows.add(t, text))
		}
		addOrder(row, t, zone)
		return e.rows.add(t, row.End())
	})
	if err != nil {
		return err
	}
	doubtful := orderqueue.Filter{Site: cfg.Site, Account: cfg.Account, Statuses: []orderqueue.Status{orderqueue.StatusStale, orderqueue.StatusNeedsHuman}}
	return eachTask(ctx, queue, doubtful, cfg.Progress, func(t *orderqueue.Task) error {
		if (t.MayHaveSubmitted || len(t.SuspectOrders) > 0) && !t.OrderKnown() {
			e.InDoubt = append(e.InDoubt, t.ID)
		}
		return nil
	})
}

// Save writes the whole export to w, in the Config's Format.
func (e *Export) Save(w io.Writer) error {
	switch e.format {
	case JSON:
		return e.rows.writeTo(w, `{"items":[`, ",", fmt.Sprintf(`],"total":%d}`+"\n", len(e.rows.rows)))
	case PlainCSV:
		return e.rows.writeTo(w, header+"\r\n", "", "")
	}
	// Without a BOM, Excel reads the file in the system's legacy encoding.
	return e.rows.writeTo(w, "\uFEFF"+header+"\r\n", "", "")
}

// Close removes the temporary file, if there is one.
func (e *Export) Close() error { return e.rows.close() }

// eachTask visits every task that matches, newest first.
func eachTask(ctx context.Context, queue Queue, filter orderqueue.Filter, progress func(done, total int), visit func(*orderqueue.Task) error) error {
	filter.Limit, filter.MaxBytes = 500, 2<<20
	for read, total := 0, 0; ; {
		page, err := queue.List(ctx, filter)
		if err != nil || len(page.Items) == 0 {
			return err
		}
		for i := range page.Items {
			if err := visit(&page.Items[i]); err != nil {
				return err
			}
		}
		read, total = read+len(page.Items), max(total, page.Total)
		if progress != nil {
			progress(read, total)
		}
		filter.Before, filter.NoTotal = page.Items[len(page.Items)-1].Seq, true
	}
}
