package console

import (
	"slices"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

const (
	chartDays = 14
	// maxCharted bounds the work of one page view.
	maxCharted = 20_000
)

type spendPage struct {
	Days []spendDay // newest first
	Sum  spendDay
	// Unpriced counts the orders whose amount is not known.
	Unpriced int
	Cut      bool
	Zone     string
}

type spendDay struct {
	Start  time.Time
	Orders int
	Yen    int64
	// The bars' lengths, in percent of the longest.
	OrdersBar, YenBar float64
}

func (c *console) showSpend(v *visit) error {
	page := spendPage{Days: make([]spendDay, chartDays), Zone: c.Location.String()}
	year, month, day := c.Now().In(c.Location).Date()
	for i := range page.Days {
		page.Days[i].Start = time.Date(year, month, day-i, 0, 0, 0, 0, c.Location)
	}

	filter := orderqueue.Filter{OrderedSince: page.Days[chartDays-1].Start, Paging: orderqueue.Paging{Limit: 500}}
	for read := 0; !page.Cut; {
		tasks, err := c.queue.List(v.r.Context(), filter)
		if err != nil {
			return err
		}
		for i := range tasks.Items {
			page.add(&tasks.Items[i])
		}
		if read += len(tasks.Items); len(tasks.Items) < filter.Limit {
			break
		}
		filter.Before, page.Cut = tasks.Items[filter.Limit-1].Seq, read >= maxCharted
	}
	page.scale()
	return c.render(v, "spend", "Orders and spend", page)
}

func (p *spendPage) add(t *orderqueue.Task) {
	if t.KnownState == orderqueue.StateCancelled || t.Status == orderqueue.StatusFailed {
		return
	}
	day := &p.Days[slices.IndexFunc(p.Days, func(d spendDay) bool { return !t.OrderedAt.Before(d.Start) })]
	day.Orders += 1 + len(t.OtherOrderIDs)
	if p.Unpriced += len(t.OtherOrderIDs); t.PayableYen == nil {
		p.Unpriced++
	} else {
		day.Yen += *t.PayableYen
	}
}

func (p *spendPage) scale() {
	most := spendDay{Orders: 1, Yen: 1}
	for _, d := range p.Days {
		most.Orders, most.Yen = max(most.Orders, d.Orders), max(most.Yen, d.Yen)
		p.Sum.Orders, p.Sum.Yen = p.Sum.Orders+d.Orders, p.Sum.Yen+d.Yen
	}
	for i := range p.Days {
		d := &p.Days[i]
		d.OrdersBar, d.YenBar = 100*float64(d.Orders)/float64(most.Orders), 100*float64(d.Yen)/float64(most.Yen)
	}
}
