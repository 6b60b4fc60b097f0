package demoshop

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The item codes that mean something. Besides these, "price-N" costs N yen, and
// any other code is an item at 1,000 yen with free shipping.
const (
	ItemVariants        = "with-variants"
	ItemShipping        = "with-shipping"
	ItemOffer           = "with-offer"
	ItemSoldOut         = "sold-out"
	ItemThrottled       = "throttled"
	ItemAddAnswerLost   = "502-after-add"
	ItemPriceRaised     = "price-raised"
	ItemPriceUnreadable = "price-unreadable"
	ItemOtherAddress    = "other-address"
	ItemOtherPayment    = "other-payment"
	ItemChangedPage     = "changed-page"
	ItemRefused         = "card-refused"
	Item3DSecure        = "3d-secure"
	ItemDialog          = "dialog-after-press"
	ItemScriptDialog    = "script-dialog"
	ItemPayLater        = "pay-later"
	ItemPayAfter        = "pay-after-order"
	ItemNoNumber        = "no-order-number"
	ItemHang            = "hang-after-order"
	ItemBadGateway      = "502-after-order"
	ItemReset           = "reset-after-order"
	ItemNeverArrives    = "502-before-order"
)

const (
	usualPriceYen  = 1000
	raisedPriceYen = 31_000
	shippingYen    = 500
	maxQuantity    = 999
)

// specialItems describes the codes above, in the order of the front page.
var specialItems = []struct{ Code, Note string }{
	{ItemVariants, "Sizes s, m and l (sold out), a required option and a free-text one."},
	{ItemShipping, "Shipping adds 500 yen at the confirmation page."},
	{ItemOffer, "An offer page comes between the cart and the confirmation page."},
	{ItemSoldOut, "Cannot be put in the cart."},
	{ItemThrottled, "Its page answers 429 the first two times."},
	{ItemAddAnswerLost, "Goes into the cart, but the answer is a 502."},
	{ItemPriceRaised, "Costs 31,000 yen at the confirmation page."},
	{ItemPriceUnreadable, "The confirmation page shows no amount."},
	{ItemOtherAddress, "The confirmation page shows another address."},
	{ItemOtherPayment, "The confirmation page shows another payment method."},
	{ItemChangedPage, "The confirmation page has been redesigned."},
	{ItemRefused, "The shop clearly refuses the order."},
	{Item3DSecure, "After the press, the order waits for a person to pass 3-D Secure."},
	{ItemDialog, "After the press, a dialog in the page asks once more."},
	{ItemScriptDialog, "The press opens the browser's own confirm box."},
	{ItemPayLater, "Ordered unpaid; a person must pay within three days."},
	{ItemPayAfter, "Ordered unpaid, with a button that pays."},
	{ItemNoNumber, "The thank-you page does not show the order number."},
	{ItemHang, "The shop takes the order and never answers."},
	{ItemBadGateway, "The shop takes the order and answers 502."},
	{ItemReset, "The shop takes the order and resets the connection. Sending the form again buys again."},
	{ItemNeverArrives, "The press gets a 502, and there is no order."},
}

type item struct {
	Code, Title, Note string
	// Variants has one entry without an ID when there is nothing to choose.
	Variants []variant
	Options  []option
}

type variant struct {
	ID, Label string
	PriceYen  int64
	SoldOut   bool
}

type option struct {
	Name     string
	Required bool
	Values   []string // none for free text
}

func itemPath(code string) string { return "/item/" + url.PathEscape(code) + "/" }

func lookUp(code string) item {
	it := item{Code: code, Title: "Demo item " + code, Variants: []variant{{PriceYen: usualPriceYen}}}
	for _, s := range specialItems {
		if s.Code == code {
			it.Note = s.Note
		}
	}
	if digits, ok := strings.CutPrefix(code, "price-"); ok {
		if price, err := strconv.ParseUint(digits, 10, 29); err == nil {
			it.Variants[0].PriceYen = int64(price)
		}
	}
	switch code {
	case ItemSoldOut:
		it.Variants[0].SoldOut = true
	case ItemVariants:
		it.Variants = []variant{{"s", "Small", 2000, false}, {"m", "Medium", 2200, false}, {"l", "Large", 2400, true}}
		it.Options = []option{{"Wrapping", true, []string{"None", "Gift box"}}, {Name: "Message"}}
	}
	return it
}

// HasVariants reports whether the buyer must choose one.
func (it item) HasVariants() bool { return it.Variants[0].ID != "" }

// SoldOut reports whether no variant is left.
func (it item) SoldOut() bool {
	return !slices.ContainsFunc(it.Variants, func(v variant) bool { return !v.SoldOut })
}

// line checks an add-to-cart form and returns the line that it asks for.
func (it item) line(form url.Values) (Line, error) {
	quantity, err := strconv.Atoi(form.Get("quantity"))
	if err != nil || quantity < 1 || quantity > maxQuantity {
		return Line{}, fmt.Errorf("the quantity must be from 1 to %d", maxQuantity)
	}
	i := slices.IndexFunc(it.Variants, func(v variant) bool { return v.ID == form.Get("variant") })
	if i < 0 {
		return Line{}, fmt.Errorf("there is no variant %q", form.Get("variant"))
	}
	chosen := it.Variants[i]
	if chosen.SoldOut {
		return Line{}, fmt.Errorf("%s is sold out", it.Title)
	}
	line := Line{Code: it.Code, Title: it.Title, VariantID: chosen.ID, Quantity: quantity, PriceYen: chosen.PriceYen}
	for _, o := range it.Options {
		value := form.Get(optionField + o.Name)
		if value == "" && !o.Required {
			continue
		}
		if len(o.Values) > 0 && !slices.Contains(o.Values, value) {
			return Line{}, fmt.Errorf("choose a value for %s", o.Name)
		}
		if line.Options == nil {
			line.Options = map[string]string{}
		}
		line.Options[o.Name] = value
	}
	return line, nil
}

// optionField starts the name of an option's field in the add-to-cart form.
const optionField = "option:"
