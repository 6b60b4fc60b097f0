package trading

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

func TestVerifyAdoptsOnlyWhatCanBeNobodyElses(t *testing.T) {
	press := time.Date(2026, time.August, 1, 12, 0, 0, 0, time.UTC)
	minute := func(n int) time.Time { return press.Add(time.Duration(n) * time.Minute) }
	intent := Intent{ItemURL: "tea", VariantID: "L", Quantity: 2}
	line := Line{ItemURL: "tea", VariantID: "L", Quantity: 2}
	order := func(at int, lines ...Line) Order { return Order{Number: "1", PlacedAt: minute(at), Lines: lines} }
	task := func(change func(*orderqueue.Task)) []neighbour {
		other := orderqueue.Task{ID: "other", CreatedAt: minute(-60), UpdatedAt: minute(-30), Status: orderqueue.StatusStale, LeaseCount: 1}
		change(&other)
		return []neighbour{neighbourOf(Entry{TaskID: other.ID, Intent: intent}, &other)}
	}
	pressed := func(t *orderqueue.Task) { t.MayHaveSubmitted, t.PermitGrantedAt = true, minute(-40) }

	const adopt, none = "adopt", "none"
	for name, c := range map[string]struct {
		orders     []Order
		marker     func(*Marker)
		neighbours []neighbour
		cutOff     bool
		readAt     int
		want       string
	}{
		"one match":                    {orders: []Order{order(0, line)}, want: adopt},
		"only the item is shown":       {orders: []Order{order(0, Line{ItemURL: "tea"})}, want: adopt},
		"only the title is shown":      {orders: []Order{order(0, Line{Title: "Green tea"})}, want: adopt},
		"another title and no link":    {orders: []Order{order(0, Line{Title: "Tea"})}, want: "this item alone"},
		"no lines are shown":           {orders: []Order{order(0)}, want: "this item alone"},
		"with another item":            {orders: []Order{order(0, line, Line{ItemURL: "cup"})}, want: "this item alone"},
		"another item":                 {orders: []Order{order(0, Line{ItemURL: "cup"})}, want: none},
		"another variant":              {orders: []Order{order(0, Line{ItemURL: "tea", VariantID: "S"})}, want: none},
		"another quantity":             {orders: []Order{order(0, Line{ItemURL: "tea", Quantity: 1})}, want: none},
		"at the window's start":        {orders: []Order{order(-5, line)}, want: adopt},
		"before the window":            {orders: []Order{order(-6, line)}, want: none},
		"at the window's end":          {orders: []Order{order(6, line)}, want: adopt},
		"after the window":             {orders: []Order{order(7, line)}, want: none},
		"late, with the page open":     {orders: []Order{order(40, line)}, marker: func(m *Marker) { m.ClosedAt = time.Time{} }, want: adopt},
		"listed before the press":      {orders: []Order{order(0, line)}, marker: func(m *Marker) { m.Listed = []string{"1"} }, want: none},
		"early, with no list to go by": {orders: []Order{order(-2, line)}, marker: func(m *Marker) { m.Baseline = false }, want: "dated before"},
		"a void marker":                {orders: []Order{order(0, line)}, marker: func(m *Marker) { m.Void = true }, want: none},
		"the worker's clock is slow": {
			orders: []Order{order(0, line)}, marker: func(m *Marker) { m.At, m.ClosedAt = minute(-60), minute(-59) }, want: adopt,
		},
		"two matches":           {orders: []Order{order(1, line), order(0, line)}, want: "several"},
		"none, too soon":        {readAt: 15, want: "may lag"},
		"none, settled":         {readAt: 16, want: none},
		"none, the page open":   {marker: func(m *Marker) { m.ClosedAt = time.Time{} }, want: "may lag"},
		"none, cut off":         {orders: []Order{order(-5, Line{ItemURL: "cup"})}, cutOff: true, want: "cut off"},
		"none, read far enough": {orders: []Order{order(-6, Line{ItemURL: "cup"})}, cutOff: true, want: none},

		"another task has it": {orders: []Order{order(0, line)}, neighbours: task(func(t *orderqueue.Task) { t.SiteOrderID = "1" }), want: none},
		"another task has it as a duplicate": {
			orders: []Order{order(0, line)}, want: none,
			neighbours: task(func(t *orderqueue.Task) { t.SiteOrderID, t.OtherOrderIDs = "2", []string{"1"} }),
		},
		"another task never pressed":   {orders: []Order{order(0, line)}, neighbours: task(func(*orderqueue.Task) {}), want: adopt},
		"another task may still press": {orders: []Order{order(0, line)}, neighbours: task(pressed), want: "task other"},
		"another task was released":    {orders: []Order{order(0, line)}, neighbours: task(func(t *orderqueue.Task) { t.Releases = 1 }), want: "task other"},
		"another task has its own order": {
			orders: []Order{order(0, line)}, neighbours: task(func(t *orderqueue.Task) { pressed(t); t.SiteOrderID = "2" }), want: adopt,
		},
		"another task's page closed long before": {
			orders: []Order{order(0, line)}, want: adopt,
			neighbours: task(func(t *orderqueue.Task) { pressed(t); t.Status, t.ErrorCode = orderqueue.StatusNeedsHuman, 5105 }),
		},
		"another task's challenge is open": {
			orders: []Order{order(0, line)}, want: "task other",
			neighbours: task(func(t *orderqueue.Task) { pressed(t); t.Status, t.ErrorCode = orderqueue.StatusNeedsHuman, 5104 }),
		},
	} {
		marker := Marker{At: press, GrantedAt: press, ClosedAt: minute(1), ClaimID: "c1", Baseline: true}
		if c.marker != nil {
			c.marker(&marker)
		}
		q := inquiry{Entry: Entry{CreatedAt: minute(-90), Intent: intent, Title: "Green tea", Markers: []Marker{marker}}}
		h := history{readAt: minute(cmp.Or(c.readAt, 60)), orders: c.orders, whole: !c.cutOff}

		v := verify(q, h, c.neighbours, 15*time.Minute)
		if (v.adopt != nil) != (c.want == adopt) || v.none != (c.want == none) || v.doubt != "" && !strings.Contains(v.doubt, c.want) {
			t.Errorf("%s: got %+v, want %s", name, v, c.want)
		}
	}
}

func TestAnExpectedTitleIgnoresWidthCaseAndSpacing(t *testing.T) {
	if err := guardTitle("uji matcha 30g", "【新茶】ＵＪＩ　 Matcha ３０ｇ"); err != nil {
		t.Error(err)
	}
	if guardTitle("matcha 30g", "Matcha 300g") == nil {
		t.Error("another title passed")
	}
}
