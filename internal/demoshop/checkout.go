package demoshop

import (
	"crypto/rand"
	"net/http"
	"slices"
)

// draft is an order as one confirmation page showed it. The page's form names
// it by its token.
type draft struct {
	Token                 string
	Lines                 []Line
	ShippingYen, TotalYen int64
	Address, Payment      string

	account string
	pressed bool
	// challenged is true while the order waits for a person.
	challenged bool
	order      *Order
}

// Holds reports whether the order has the item with that code.
func (d draft) Holds(code string) bool { return hasItem(d.Lines, code) }

func (s *Shop) beginCheckout(v visit) reply {
	if hasItem(s.carts[v.account], ItemOffer) {
		return seeOther("/checkout/offer")
	}
	return seeOther("/checkout/confirm")
}

func offerPage(visit) reply { return show("offer", nil) }

func (s *Shop) confirmPage(v visit) reply {
	if len(s.carts[v.account]) == 0 {
		return seeOther("/cart")
	}
	d := &draft{
		Token: rand.Text(), account: v.account, Lines: slices.Clone(s.carts[v.account]),
		Address: Address, Payment: PaymentMethod,
	}
	for i, line := range d.Lines {
		switch line.Code {
		case ItemPriceRaised:
			d.Lines[i].PriceYen = raisedPriceYen
		case ItemShipping:
			d.ShippingYen = shippingYen
		case ItemOtherAddress:
			d.Address = "9-9 Elsewhere Avenue, Kita, Osaka"
		case ItemOtherPayment:
			d.Payment = "Cash on delivery"
		}
	}
	d.TotalYen = subtotal(d.Lines) + d.ShippingYen
	s.drafts[d.Token] = d
	if d.Holds(ItemChangedPage) {
		return show("confirm-redesigned", *d)
	}
	return show("confirm", *d)
}

func (s *Shop) draftOf(v visit, token string) *draft {
	if d := s.drafts[token]; d != nil && d.account == v.account {
		return d
	}
	return nil
}

// place answers the order button.
func (s *Shop) place(v visit) reply {
	s.presses++
	d := s.draftOf(v, v.FormValue("token"))
	if d == nil {
		return refuse("The confirmation page has expired.")
	}
	repeated := d.pressed
	d.pressed = true
	switch {
	case repeated && !d.Holds(ItemReset):
		return noticePage(http.StatusConflict, "already-sent", "Already sent", "This form was sent before. See your orders.")
	case d.Holds(ItemRefused):
		return refuse("Your card was declined.")
	case d.Holds(ItemNeverArrives):
		return badGateway()
	case d.Holds(Item3DSecure), d.Holds(ItemDialog):
		d.challenged = true
		return seeOther("/checkout/ask/" + d.Token)
	}
	s.complete(d)
	switch {
	case d.Holds(ItemHang):
		return reply{hang: true}
	case d.Holds(ItemBadGateway):
		return badGateway()
	case d.Holds(ItemReset) && !repeated:
		return reply{reset: true}
	}
	return seeOther("/checkout/done/" + d.Token)
}

func refuse(reason string) reply {
	return noticePage(http.StatusOK, "order-refused", "Your order was not placed", reason)
}

func (s *Shop) complete(d *draft) {
	d.challenged = false
	d.order = s.recordOrder(d.account, d.Lines, d.TotalYen)
}

func (s *Shop) challengePage(v visit) reply {
	switch d := s.draftOf(v, v.PathValue("token")); {
	case d == nil:
		return notFound(v)
	case !d.challenged:
		return seeOther("/checkout/done/" + d.Token)
	case d.Holds(Item3DSecure):
		return show("three-d-secure", *d)
	default:
		return show("dialog", *d)
	}
}

func (s *Shop) passChallenge(v visit) reply {
	d := s.draftOf(v, v.PathValue("token"))
	if d == nil {
		return notFound(v)
	}
	if d.challenged {
		s.complete(d)
	}
	return seeOther("/checkout/done/" + d.Token)
}

type doneView struct {
	Order
	HideNumber, CanPay bool
}

func (s *Shop) donePage(v visit) reply {
	d := s.draftOf(v, v.PathValue("token"))
	if d == nil || d.order == nil {
		return notFound(v)
	}
	return show("done", doneView{s.currentOrder(d.order), d.Holds(ItemNoNumber), d.Holds(ItemPayAfter)})
}

// pay charges each time that it is asked, so that a repeated payment shows.
func (s *Shop) pay(v visit) reply {
	o := s.find(v.PathValue("number"))
	if o == nil || o.Account != v.account || o.cancelled || !hasItem(o.Lines, ItemPayAfter) {
		return noticePage(http.StatusOK, "payment-refused", "Nothing was paid", "This order cannot be paid here.")
	}
	s.charge(o)
	return noticePage(http.StatusOK, "payment-complete", "Payment received", "Order "+o.Number+" is paid.")
}
