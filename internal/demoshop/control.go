package demoshop

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
)

// Conditions are faults of the whole shop. The zero value is a healthy shop.
type Conditions struct {
	// ThrottlePercent is the share of requests that get a 429 and have no effect.
	ThrottlePercent int `json:"throttle_percent"`
	// RetryAfterSeconds goes with each such 429, unless it is 0.
	RetryAfterSeconds int `json:"retry_after_seconds"`
	// Blocked answers every page with a 403.
	Blocked bool `json:"blocked"`
	// SignInRefused turns every sign-in away. With [Shop.ExpireLogins], it keeps
	// out a client that knows the password.
	SignInRefused bool `json:"sign_in_refused"`
	// HistoryChanged gives the history a design that no reader knows.
	HistoryChanged bool `json:"history_changed"`
}

// SetConditions replaces the shop's conditions.
func (s *Shop) SetConditions(c Conditions) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conditions = c
}

// Throttled counts the requests that ThrottlePercent has turned away.
func (s *Shop) Throttled() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.throttled
}

// ExpireLogins ends every session. Carts stay.
func (s *Shop) ExpireLogins() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.sessions)
}

// PassChallenges does what a person would at each 3-D Secure page or dialog that
// waits, and returns how many orders that placed.
func (s *Shop) PassChallenges() (placed int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.drafts {
		if d.challenged {
			s.complete(d)
			placed++
		}
	}
	return placed
}

// AddByHand puts an item in an account's cart, as its owner might.
func (s *Shop) AddByHand(account, code string, quantity int) error {
	line, err := lineByHand(code, quantity)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addLine(account, line)
	return nil
}

// OrderByHand places an order as the account's owner might, leaves the cart
// alone, and returns the order's number.
func (s *Shop) OrderByHand(account, code string, quantity int) (string, error) {
	line, err := lineByHand(code, quantity)
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := []Line{line}
	return s.recordOrder(account, lines, subtotal(lines)).Number, nil
}

// lineByHand takes the first variant, and the first value of each option.
func lineByHand(code string, quantity int) (Line, error) {
	if code == "" {
		return Line{}, errors.New("the item's code is missing")
	}
	it := lookUp(code)
	form := url.Values{"quantity": {strconv.Itoa(quantity)}, "variant": {it.Variants[0].ID}}
	for _, o := range it.Options {
		form[optionField+o.Name] = o.Values
	}
	return it.line(form)
}

// Cancel cancels an order from the shop's side. It stays in the ledger.
func (s *Shop) Cancel(number string) error {
	return s.amend(number, func(o *Order) { o.cancelled = true })
}

// ChangeTotal changes an order's amount from the shop's side.
func (s *Shop) ChangeTotal(number string, totalYen int64) error {
	if totalYen < 0 {
		return errors.New("the total is negative")
	}
	return s.amend(number, func(o *Order) { o.TotalYen = totalYen })
}

// PayByHand pays for an order as a person would.
func (s *Shop) PayByHand(number string) error { return s.amend(number, s.charge) }

func (s *Shop) amend(number string, change func(*Order)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.find(number)
	if o == nil {
		return fmt.Errorf("there is no order %q", number)
	}
	change(o)
	return nil
}
