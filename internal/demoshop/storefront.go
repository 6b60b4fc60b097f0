package demoshop

import (
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const sessionCookie = "demoshop_session"

func frontPage(visit) reply { return show("front", special) }

func accountPage(visit) reply { return show("account", nil) }

type loginView struct{ Next, Problem string }

func loginPage(v visit) reply { return show("login", loginView{Next: v.FormValue("next")}) }

func (s *Shop) signIn(v visit) reply {
	account, next := v.FormValue("account"), v.FormValue("next")
	switch {
	case s.conditions.SignInRefused:
		return show("login", loginView{next, "This account is locked."})
	case account == "" || v.FormValue("password") != Password:
		return show("login", loginView{next, "The account or the password is wrong."})
	}
	session := rand.Text()
	s.sessions[session] = account
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsAny(next, "\\\t\r\n") {
		next = "/account"
	}
	answer := seeOther(next)
	// With an age, the cookie outlives a restart of the browser.
	answer.cookie = &http.Cookie{
		Name: sessionCookie, Value: session, Path: "/", MaxAge: 30 * 24 * 60 * 60,
		HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	return answer
}

func signedIn(h handler) handler {
	return func(v visit) reply {
		switch {
		case v.account != "":
			return h(v)
		case v.Method == http.MethodGet:
			return seeOther("/login?next=" + url.QueryEscape(v.URL.RequestURI()))
		}
		return seeOther("/login")
	}
}

func (s *Shop) itemPage(v visit) reply {
	code := v.PathValue("code")
	if code == ItemThrottled {
		if s.throttledVisits++; s.throttledVisits <= 2 {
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
		return tell(http.StatusUnprocessableEntity, "not-added", "Not added to the cart", err.Error())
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
			view.Orders = append(view.Orders, s.asItStands(o))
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
		return tell(http.StatusOK, "order-not-found", "Order not found", "A new order can take a while to appear.")
	}
	return show("order", s.asItStands(o))
}
