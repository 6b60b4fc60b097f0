package console

import (
	"cmp"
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
	// Charts has one for each currency, since amounts in two are never added.
	Charts []*spendChart
	// Unpriced counts the orders whose amount is not known.
	Unpriced int
	Cut      bool
	Zone     string

	starts []time.Time // of the days, newest first
	// unpriced counts, for each day, the orders in no known currency.
	unpriced [chartDays]int
}

type spendChart struct {
	Days []spendDay // newest first
	Sum  spendDay
}

type spendDay struct {
	Start  time.Time
	Orders int
	Spend  orderqueue.Money
	// The bars' lengths, in percent of the longest.
	OrdersBar, SpendBar float64
}

func (c *console) showSpend(v *visit) error {
	page := spendPage{Zone: c.Location.String()}
	year, month, day := c.Now().In(c.Location).Date()
	for i := range chartDays {
		page.starts = append(page.starts, time.Date(year, month, day-i, 0, 0, 0, 0, c.Location))
	}

	filter := orderqueue.Filter{OrderedSince: page.starts[chartDays-1], MaxBytes: 2 << 20, NoTotal: true, Paging: orderqueue.Paging{Limit: 500}}
	for read := 0; ; {
		tasks, err := c.queue.List(v.r.Context(), filter)
		if err != nil {
			return err
		}
		page.Cut = read >= maxCharted && len(tasks.Items) > 0
		if len(tasks.Items) == 0 || page.Cut {
			break
		}
		for i := range tasks.Items {
			page.add(&tasks.Items[i])
		}
		read += len(tasks.Items)
		filter.Before = tasks.Items[len(tasks.Items)-1].Seq
	}
	page.finish()
	return c.render(v, "spend", "Orders and spend", page)
}

func (p *spendPage) add(t *orderqueue.Task) {
	if t.KnownState == orderqueue.StateCancelled || t.Status == orderqueue.StatusFailed {
		return
	}
	day := slices.IndexFunc(p.starts, func(start time.Time) bool { return !t.OrderedAt.Before(start) })
	p.Unpriced += len(t.OtherOrderIDs)
	if t.Payable.IsZero() {
		p.Unpriced++
		p.unpriced[day] += 1 + len(t.OtherOrderIDs)
		return
	}
	charted := &p.chart(t.Payable.Currency).Days[day]
	charted.Orders += 1 + len(t.OtherOrderIDs)
	charted.Spend.Minor += t.Payable.Minor
}

// chart returns the currency's chart, which it adds if need be.
func (p *spendPage) chart(currency string) *spendChart {
	if i := slices.IndexFunc(p.Charts, func(c *spendChart) bool { return c.Sum.Spend.Currency == currency }); i >= 0 {
		return p.Charts[i]
	}
	nothing := orderqueue.Money{Currency: currency}
	chart := &spendChart{Sum: spendDay{Spend: nothing}}
	for _, start := range p.starts {
		chart.Days = append(chart.Days, spendDay{Start: start, Spend: nothing})
	}
	p.Charts = append(p.Charts, chart)
	return chart
}

// finish counts the orders without an amount in the first chart, and sums each.
func (p *spendPage) finish() {
	if len(p.Charts) == 0 {
		p.chart("JPY")
	}
	slices.SortFunc(p.Charts, func(a, b *spendChart) int { return cmp.Compare(a.Sum.Spend.Currency, b.Sum.Spend.Currency) })
	for day, orders := range p.unpriced {
		p.Charts[0].Days[day].Orders += orders
	}
	for _, chart := range p.Charts {
		chart.scale()
	}
}

func (c *spendChart) scale() {
	mostOrders, mostSpend := 1, int64(1)
	for _, d := range c.Days {
		mostOrders, mostSpend = max(mostOrders, d.Orders), max(mostSpend, d.Spend.Minor)
		c.Sum.Orders += d.Orders
		c.Sum.Spend.Minor += d.Spend.Minor
	}
	for i := range c.Days {
		d := &c.Days[i]
		d.OrdersBar, d.SpendBar = 100*float64(d.Orders)/float64(mostOrders), 100*float64(d.Spend.Minor)/float64(mostSpend)
	}
}
