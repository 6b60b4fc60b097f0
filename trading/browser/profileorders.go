package browser

import (
	"strings"

	"github.com/orderonce/orderonce/orderqueue"
)

// paging is how the history leads to its further pages.
type paging int

const (
	onePage paging = iota
	byNumber
	byLink
)

// The ways in which a history is sorted.
const (
	newestFirst = "newest_first"
	oldestFirst = "oldest_first"
	unsorted    = "unsorted"
)

// orderList reads the orders of the history, or the one of an order's page.
type orderList struct {
	list
	number, placedAt, total, payDeadline, note *field
	// stage has the field with the shop's word for the state, and any that refine it.
	stage        []*field
	stages       map[string]orderqueue.State
	defaultStage orderqueue.State
	lines        *lineList
	shipments    *shipmentList
	// link and id lead from a row of the history to the order's page.
	link, id *field
}

type shipmentList struct {
	list
	carrier, trackingNumber *field
}

type historyPages struct {
	route
	orders      orderList
	paging      paging
	next        *locator
	sort        string
	empty, last marks
	at          profileKey
}

type orderPage struct {
	// route has no url if the history leads to the page: by its link, or else by the steps.
	route
	order   orderList
	missing marks
}

func (p *Profile) readOrders(history, order *section) {
	if history.node != nil {
		p.readHistory(history)
	}
	if order.node != nil {
		p.readOrderPage(order, history)
	} else if history.has("link") || history.has("id") {
		history.fail("leads to each order's page, and there is no section order to read it")
	}
}

func (p *Profile) readHistory(s *section) {
	h := &historyPages{
		route:  p.readRoute(s, "url", required),
		orders: readOrderList(s, s.rowList(), required, nil),
		next:   s.locator("next", optional),
		sort:   s.word("sort", newestFirst, oldestFirst, unsorted),
		empty:  s.marks("empty", need(s.source() == inMarkup)),
		last:   s.marks("last", optional),
		at:     s.profileKey,
	}
	h.orders.link, h.orders.id = s.linkField("link", s.source()), s.field("id", optional, s.source())
	p.history = h
	if h.sort == unsorted && !s.has("placed_at") {
		s.at("sort").fail("unsorted needs placed_at, by which the orders are then sorted")
	}

	s.word("paging", "none")
	numbered := strings.Contains(h.url, "{page}")
	switch {
	case numbered && s.has("next"), (numbered || s.has("next")) && s.has("paging"):
		s.fail("give only one of {page} in url, next, and paging: none")
	case numbered:
		h.paging = byNumber
	case s.has("next"):
		h.paging = byLink
	case h.url != "" && !s.has("paging"):
		s.at("url").fail("must contain {page}, unless next finds the link to the next page, or paging is none")
	}
}

func (p *Profile) readOrderPage(s, history *section) {
	page := &orderPage{route: p.readRoute(s, "url", need(!history.has("link") && !s.has("steps"))), missing: s.marks("missing", optional)}
	rows := list{at: s.profileKey}
	if s.has("rows") || s.has("state") {
		rows = s.rowList()
	}
	var listed *orderList
	if p.history != nil {
		listed = &p.history.orders
	}
	byID := strings.Contains(page.url, "{id}")
	page.order = readOrderList(s, rows, need(!byID && !history.has("link")), listed)
	p.order = page

	switch {
	case page.url == "" && p.history == nil && s.has("steps"):
		s.at("url").fail("is missing")
	case page.url == "":
	case history.has("link"):
		s.at("url").fail("leave it out, as history.link leads to the page")
	case byID && !history.has("id"):
		s.at("url").fail("has {id}, which needs history.id")
	case !byID && !strings.Contains(page.url, "{number}"):
		s.at("url").fail("must contain {number} or {id}")
	}
}

// readOrderList takes the words for the stages from the history, if the section has none.
func readOrderList(s *section, rows list, number need, history *orderList) orderList {
	from, zone := s.source(), s.zone("utc_offset")
	l := orderList{
		list:        rows,
		number:      s.field("number", number, from),
		placedAt:    s.dateField("placed_at", from, zone),
		payDeadline: s.dateField("pay_deadline", from, zone),
		total:       s.amountField("total", optional, from),
		note:        s.field("note", optional, from),
		lines:       s.nested("lines", optional, from).lineList(),
	}
	for _, entry := range s.list("stage", need(s.has("stages") || s.has("default_stage"))) {
		f, _ := entry.field(from)
		l.stage = append(l.stage, f)
	}
	inherits := history != nil && history.stage != nil && !s.has("stages")
	stages := s.section("stages", need(s.has("stage") && !inherits))
	l.stages = map[string]orderqueue.State{}
	for _, word := range stages.keys() {
		l.stages[normalizeText(word)] = stages.state(word, required)
	}
	l.defaultStage = s.state("default_stage", optional)
	if inherits {
		l.stages = history.stages
	}
	if inherits && l.defaultStage == "" {
		l.defaultStage = history.defaultStage
	}
	if shipments := s.nested("shipments", optional, from); shipments.node != nil {
		l.shipments = &shipmentList{shipments.rowList(), shipments.field("carrier", optional, from), shipments.field("tracking_number", required, from)}
	}
	return l
}

func (s *section) state(key string, n need) orderqueue.State {
	state := orderqueue.State(s.text(key, n))
	if state != "" && !state.Placed() && state != orderqueue.StateCancelled {
		s.at(key).fail("write ordered, awaiting_payment, paid, shipped, delivered or cancelled, not %q", state)
	}
	return state
}
