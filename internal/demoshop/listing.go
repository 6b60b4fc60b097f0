package demoshop

import (
	"net/http"
	"slices"
	"strconv"
)

type historyView struct {
	Orders []Order
	// Newer and Older are the numbers of the pages beside this one, or 0.
	Newer, Older int
}

func (s *Shop) historyPage(v visit) reply {
	if s.conditions.HistoryChanged {
		return show("history-redesigned", nil)
	}
	page := 1
	if text := v.FormValue("page"); text != "" {
		n, err := strconv.ParseUint(text, 10, 20)
		if err != nil || n == 0 {
			return notFound(v)
		}
		page = int(n)
	}
	view := historyView{Newer: page - 1}
	skip := (page - 1) * s.cfg.PageSize
	for _, o := range slices.Backward(s.orders) {
		switch {
		case o.Account != v.account || !s.listed(o):
		case skip > 0:
			skip--
		case len(view.Orders) < s.cfg.PageSize:
			view.Orders = append(view.Orders, s.currentOrder(o))
		default:
			view.Older = page + 1
		}
	}
	return show("history", view)
}

func (s *Shop) orderPage(v visit) reply {
	if s.conditions.HistoryChanged {
		return show("history-redesigned", nil)
	}
	o := s.find(v.PathValue("number"))
	if o == nil || o.Account != v.account || !s.listed(o) {
		return noticePage(http.StatusOK, "order-not-found", "Order not found", "A new order can take a while to appear.")
	}
	return show("order", s.currentOrder(o))
}
