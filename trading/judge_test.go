package trading

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// trial is one press, and what the account shows an hour later. As it is made, the
// history has only the two orders of the baseline.
type trial struct {
	entry      Entry
	marker     Marker
	orders     []Order
	cutOff     bool
	err        error
	unread     []string
	neighbours neighbours
	readAfter  time.Duration
}

func TestTheVerdictIsDoubtUnlessEveryConditionHolds(t *testing.T) {
	press := time.Date(2026, time.August, 1, 12, 0, 0, 0, time.UTC)
	minute := func(n int) time.Time { return press.Add(time.Duration(n) * time.Minute) }
	tea := Line{ItemURL: "tea", Title: "Green tea", SKU: "T1", VariantID: "L", Quantity: 2, Options: map[string]string{"wrap": "red"}}
	cup := []Line{{ItemURL: "cup"}}
	older := func() []Order {
		return []Order{
			{Number: "draft", PlacedAt: minute(-600), StateUnsure: true, StateLabel: "Voided", Lines: cup},
			{Number: "old", PlacedAt: minute(-700), State: orderqueue.StatePaid, Lines: cup},
		}
	}
	var baseline history
	baseline.add(OrderPage{Orders: older()})
	baseline.readAt = minute(-1)

	// listed puts the task's own order on top, after a change.
	listed := func(change func(*Order)) func(*trial) {
		return func(c *trial) {
			order := Order{Number: "new", PlacedAt: press, State: orderqueue.StatePaid, Lines: []Line{tea}, Total: orderqueue.Yen(2000)}
			change(&order)
			c.orders = slices.Insert(c.orders, 0, order)
		}
	}
	own := listed(func(*Order) {})
	showing := func(line Line) func(*trial) {
		return listed(func(o *Order) { o.Lines, o.Total = []Line{line}, orderqueue.Money{} })
	}
	both := func(first, then func(*trial)) func(*trial) { return func(c *trial) { first(c); then(c) } }
	beside := func(change func(*orderqueue.Task)) func(*trial) {
		return both(own, func(c *trial) {
			task := orderqueue.Task{
				ID: "other", CreatedAt: minute(-60), UpdatedAt: minute(-30), Status: orderqueue.StatusStale,
				LeaseCount: 1, MayHaveSubmitted: true, PermitGrantedAt: minute(-40),
			}
			change(&task)
			c.neighbours = neighbours{neighbourOf(Entry{TaskID: task.ID, Intent: c.entry.Intent}, &task)}
		})
	}
	elsewhere := func(c *trial) { c.marker = Marker{At: press, GrantedAt: press, LearnedAt: minute(5)} }

	const adopt, none = "adopt", "none"
	for name, c := range map[string]struct {
		change func(*trial)
		want   string
	}{
		"nothing new":                  {func(*trial) {}, none},
		"an older order comes in view": {func(c *trial) { c.orders = append(c.orders, Order{Number: "older", Lines: []Line{tea}}) }, none},
		"too soon":                     {func(c *trial) { c.readAfter = 15 * time.Minute }, "may lag"},
		"the page is open":             {func(c *trial) { c.marker.ClosedAt = time.Time{} }, "may lag"},
		"the shop said done":           {func(c *trial) { c.marker.Accepted = true }, "took the order"},
		"a page cannot be read":        {func(c *trial) { c.err = ErrNotUnderstood }, "could not be read"},
		"the list stops short":         {func(c *trial) { c.orders, c.cutOff = c.orders[:1], true }, "cut off"},
		"it is another list":           {func(c *trial) { c.orders = nil }, "none of the orders"},
		"only a draft is left, above another order": {
			func(c *trial) { c.orders[1] = Order{Number: "new", Lines: []Line{tea}} }, "new",
		},
		"an unknown word changes": {func(c *trial) { c.orders[0].StateLabel = "Pending" }, "may have come alive"},
		"another item":            {showing(cup[0]), "its lines differ"},

		"its own order":           {own, adopt},
		"only the link is shown":  {showing(Line{ItemURL: "tea"}), adopt},
		"only the title is shown": {showing(Line{Title: "GREEN  tea"}), adopt},
		"only the SKU is shown":   {showing(Line{SKU: "T1"}), adopt},
		"only the total is shown": {listed(func(o *Order) { o.Lines = nil }), adopt},
		"a lower total":           {listed(func(o *Order) { o.Total.Minor-- }), adopt},
		"only the reference":      {listed(func(o *Order) { o.Lines, o.Total, o.Note = nil, orderqueue.Money{}, referenceOf("t1") }), adopt},
		"only a lower total":      {listed(func(o *Order) { o.Lines, o.Total = nil, orderqueue.Yen(1999) }), "too little"},
		"a longer title":          {showing(Line{Title: "Green tea, large"}), "too little"},
		"another seller's":        {showing(Line{ItemURL: "other", Title: "Green tea"}), "its lines differ"},
		"another variant":         {showing(Line{ItemURL: "tea", VariantID: "S"}), "its lines differ"},
		"another quantity":        {showing(Line{ItemURL: "tea", Quantity: 1}), "its lines differ"},
		"another option":          {showing(Line{ItemURL: "tea", Options: map[string]string{"wrap": "blue"}}), "its lines differ"},
		"a further line":          {listed(func(o *Order) { o.Lines = append(o.Lines, cup...) }), "its lines differ"},
		"a higher total":          {listed(func(o *Order) { o.Total.Minor++ }), "its total is"},
		"another currency":        {listed(func(o *Order) { o.Total.Currency = "USD" }), "its total is"},
		"another reference":       {listed(func(o *Order) { o.Note = referenceOf("t2") }), "another task's reference"},
		"its page failed":         {both(own, func(c *trial) { c.unread = []string{"new"} }), "its page could not be read"},
		"a later page failed":     {both(own, func(c *trial) { c.err = ErrNotUnderstood }), "could not be read"},
		"no permit":               {both(own, func(c *trial) { c.marker.GrantedAt = time.Time{} }), "no permit"},

		"15 minutes before the baseline": {listed(func(o *Order) { o.PlacedAt = minute(-16) }), adopt},
		"earlier":                        {listed(func(o *Order) { o.PlacedAt = minute(-17) }), "dated before"},
		"15 minutes after the page":      {listed(func(o *Order) { o.PlacedAt = minute(16) }), adopt},
		"later":                          {listed(func(o *Order) { o.PlacedAt = minute(17) }), "dated long after"},
		"that day":                       {listed(func(o *Order) { o.PlacedAt, o.DateOnly = minute(-720), true }), adopt},
		"the day before":                 {listed(func(o *Order) { o.PlacedAt, o.DateOnly = minute(-720-1440), true }), "dated before"},

		"cleared by a release": {both(own, func(c *trial) { c.entry.ClearedOrders, c.marker.Cleared = []string{"new"}, true }), none},
		"cleared, and changed by the next press": {
			both(own, func(c *trial) { c.entry.ClearedOrders = []string{"new"} }), adopt,
		},

		"another task may still press":   {beside(func(*orderqueue.Task) {}), "task other"},
		"another task never pressed":     {beside(func(t *orderqueue.Task) { t.MayHaveSubmitted = false }), adopt},
		"another task was released":      {beside(func(t *orderqueue.Task) { t.MayHaveSubmitted, t.Releases = false, 1 }), "task other"},
		"another task has its own order": {beside(func(t *orderqueue.Task) { t.SiteOrderID = "2" }), adopt},
		"another task's page closed":     {beside(func(t *orderqueue.Task) { t.Status, t.ErrorCode = orderqueue.StatusNeedsHuman, 5105 }), adopt},
		"another task's challenge":       {beside(func(t *orderqueue.Task) { t.Status, t.ErrorCode = orderqueue.StatusNeedsHuman, 5104 }), "task other"},

		"no baseline": {both(own, elsewhere), adopt},
		"no baseline, and a title that means nothing here": {both(listed(func(o *Order) { o.Lines = []Line{{Title: "Cup"}} }), func(c *trial) {
			elsewhere(c)
			c.marker.Total = orderqueue.Yen(2000)
		}), "too little"},
		"no baseline, and no date":    {both(listed(func(o *Order) { o.PlacedAt = time.Time{} }), elsewhere), "no date"},
		"no baseline, and early":      {both(listed(func(o *Order) { o.PlacedAt = minute(-2) }), elsewhere), "dated before"},
		"no baseline, and older ones": {elsewhere, "draft, old"},
	} {
		trial := trial{orders: older(), readAfter: time.Hour, entry: Entry{
			TaskID: "t1", CreatedAt: minute(-90), Intent: Intent{ItemURL: "tea", VariantID: "L", Quantity: 2, Options: tea.Options},
		}, marker: Marker{
			At: press, GrantedAt: press, ClosedAt: minute(1), ClaimID: "c1", Before: baselineOf(baseline), Lines: []Line{tea}, Total: orderqueue.Yen(2000),
		}}
		c.change(&trial)
		trial.entry.Markers = []Marker{trial.marker}
		q := inquiryOf(trial.entry, 0)
		h := history{readAt: press.Add(trial.readAfter), err: trial.err}
		h.add(OrderPage{Orders: trial.orders, Last: !trial.cutOff})

		v := q.judge(orderFacts{history: h, unowned: q.unexplained(h), unread: trial.unread, neighbours: trial.neighbours}, 15*time.Minute)
		if (v.adopt != nil) != (c.want == adopt) || v.none != (c.want == none) || v.doubt != "" && !strings.Contains(v.doubt, c.want) {
			t.Errorf("%s: got adopt %t, none %t, %q; want %s", name, v.adopt != nil, v.none, v.doubt, c.want)
		}
	}
}

func TestLinesArePairedEvenWhenOneFitsSeveral(t *testing.T) {
	wanted := []Line{{ItemURL: "tea", VariantID: "L"}, {ItemURL: "tea", VariantID: "S"}}
	if !pairUp([]Line{{ItemURL: "tea"}, wanted[0]}, wanted, fits) || pairUp([]Line{wanted[0], wanted[0]}, wanted, fits) {
		t.Error("each shown line needs a wanted line of its own")
	}
}
