package demoshop

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

func frontPage(visit) reply { return show("front", specialItems) }

func (s *Shop) itemPage(v visit) reply {
	code := v.PathValue("code")
	if code == ItemThrottled {
		s.throttledVisits++
		if s.throttledVisits <= 2 {
			return tooManyRequests(time.Second)
		}
	}
	return show("item", lookUp(code))
}

type cartView struct {
	Lines       []Line
	SubtotalYen int64
}

func (s *Shop) cartPage(v visit) reply {
	lines := slices.Clone(s.carts[v.account])
	return show("cart", cartView{lines, subtotal(lines)})
}

func (s *Shop) addToCart(v visit) reply {
	if v.FormValue("code") == "" {
		return notFound(v)
	}
	line, err := lookUp(v.FormValue("code")).line(v.Form)
	if err != nil {
		return noticePage(http.StatusUnprocessableEntity, "not-added", "Not added to the cart", err.Error())
	}
	s.addLine(v.account, line)
	if line.Code == ItemAddAnswerLost {
		return badGateway()
	}
	return seeOther("/cart")
}

// addLine merges equal lines, so an add that is repeated doubles the quantity.
func (s *Shop) addLine(account string, line Line) {
	for i, had := range s.carts[account] {
		if had.Code == line.Code && had.VariantID == line.VariantID && maps.Equal(had.Options, line.Options) {
			s.carts[account][i].Quantity += line.Quantity
			return
		}
	}
	s.lineCount++
	line.ID = s.lineCount
	s.carts[account] = append(s.carts[account], line)
}

func (s *Shop) removeFromCart(v visit) reply {
	id, err := strconv.Atoi(v.FormValue("line"))
	if err != nil {
		return notFound(v)
	}
	s.dropLine(v.account, id)
	return seeOther("/cart")
}

func (s *Shop) dropLine(account string, id int) {
	s.carts[account] = slices.DeleteFunc(s.carts[account], func(l Line) bool { return l.ID == id })
}
