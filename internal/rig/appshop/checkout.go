package appshop

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// cartPage serves the cart at every step's address: a reload starts the checkout again.
func (s *Shop) cartPage(w http.ResponseWriter, _ *http.Request) {
	writeApp(w, "cart", "買い物かご", s.cartState())
}

func (s *Shop) cartState() object {
	items := object{}
	for i, line := range s.cart {
		it, v, _ := line.resolve()
		choices := []object{}
		for _, name := range slices.Sorted(maps.Keys(line.Options)) {
			choices = append(choices, object{"name": name, "value": line.Options[name]})
		}
		items["line"+strconv.Itoa(i)] = object{
			"price": v.priceYen, "quantity": line.Quantity, "itemUrl": s.URL() + itemPath(line.Code) + "?s-id=cart",
			// The real keys for these are unknown.
			"name": it.title, "sku": v.id, "choices": choices,
		}
	}
	if len(items) == 0 {
		return object{"shopItems": object{}}
	}
	return object{"shopItems": object{shopID: object{"items": items}}}
}

func (s *Shop) add(w http.ResponseWriter, r *http.Request) {
	var line Line
	err := json.NewDecoder(r.Body).Decode(&line)
	if _, v, ok := line.resolve(); err != nil || !ok || line.Quantity < 1 || line.Quantity > v.stock {
		http.Error(w, "no such item in stock", http.StatusUnprocessableEntity)
		return
	}
	same := slices.IndexFunc(s.cart, func(other Line) bool {
		return other.Code == line.Code && other.VariantID == line.VariantID && maps.Equal(other.Options, line.Options)
	})
	if same >= 0 {
		s.cart[same].Quantity += line.Quantity
	} else {
		s.cart = append(s.cart, line)
	}
	writeJSON(w, object{})
}

func (s *Shop) remove(w http.ResponseWriter, r *http.Request) {
	var target struct {
		Index int `json:"index"`
	}
	if err := json.NewDecoder(r.Body).Decode(&target); err != nil || target.Index < 0 || target.Index >= len(s.cart) {
		http.Error(w, "no such line", http.StatusUnprocessableEntity)
		return
	}
	s.cart = slices.Delete(s.cart, target.Index, target.Index+1)
	writeJSON(w, s.cartState())
}

func (s *Shop) checkout(w http.ResponseWriter, _ *http.Request) {
	if s.conditions.PasswordAgain {
		writeJSON(w, object{"goTo": signInHost + "/session/upgrade"})
		return
	}
	writeJSON(w, object{
		"subtotal": subtotal(s.cart), "shipping": ShippingYen,
		"askAddress": s.conditions.AddressStep, "askDate": s.conditions.DeliveryDialog,
	})
}

func (s *Shop) order(w http.ResponseWriter, _ *http.Request) {
	if len(s.cart) == 0 {
		http.Error(w, "the cart is empty", http.StatusConflict)
		return
	}
	number := s.place(time.Now(), s.cart)
	s.cart = nil
	if s.conditions.LoseAnswer {
		http.Error(w, "bad gateway", http.StatusBadGateway)
		return
	}
	writeJSON(w, object{"orderNumber": number})
}
