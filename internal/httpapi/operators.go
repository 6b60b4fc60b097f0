package httpapi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/ids"
)

// namedToken is one person's operator token, in a list that never changes.
type namedToken struct {
	name, token string
	earlier     *namedToken
}

// WithOperator returns the tokens with one more, which opens what Operator opens.
// What is decided with it is recorded under name, and no other token can give
// that name. A name may have two tokens while one replaces the other.
func (t Tokens) WithOperator(name, token string) Tokens {
	t.named = &namedToken{name, token, t.named}
	return t
}

// operators lists the named tokens in the order in which they were added.
func (t Tokens) operators() (all []*namedToken) {
	for n := t.named; n != nil; n = n.earlier {
		all = append(all, n)
	}
	slices.Reverse(all)
	return all
}

// CheckOperators says why a named token is unfit. It gives the place and not the
// name, which is a token if the two were swapped.
func CheckOperators(t Tokens) error {
	taken := []string{t.API, t.Worker, t.Operator}
	for i, n := range t.operators() {
		if n.name == "" || ids.CheckName("name", n.name) != nil {
			return fmt.Errorf("operator %d: the name must have 1 to 128 bytes, no control character, and no space at either end", i+1)
		}
		if err := CheckToken(n.token); err != nil {
			return fmt.Errorf("operator %d: the token %w", i+1, err)
		}
		if slices.Contains(taken, n.token) {
			return fmt.Errorf("operator %d: the token is the same as another, so it cannot tell who acts", i+1)
		}
		taken = append(taken, n.token)
	}
	return nil
}

// NameOf returns the name that goes with token, or "" if it has none.
func NameOf(t Tokens, token string) (name string) {
	for _, n := range t.operators() {
		if same(token, n.token) {
			name = n.name
		}
	}
	return name
}

// CallerTokens lists the tokens that have the role Caller.
func CallerTokens(t Tokens) []string {
	all := []string{t.API, t.Operator}
	for _, n := range t.operators() {
		all = append(all, n.token)
	}
	return slices.DeleteFunc(all, func(token string) bool { return token == "" })
}

// CheckTypedName refuses a name that has a token of its own.
func CheckTypedName(t Tokens, typed string) error {
	for _, n := range t.operators() {
		if strings.EqualFold(strings.TrimSpace(typed), n.name) {
			return coded.New(coded.Forbidden, "actor: %s has a token of their own, and only that token can give this name", n.name)
		}
	}
	return nil
}

// Actor returns the name to record: that of the request's token, or else the typed one.
func (r *Request) Actor(typed string) (string, error) {
	if name := NameOf(r.router.tokens, bearer(r.Request)); name != "" {
		return name, nil
	}
	return typed, CheckTypedName(r.router.tokens, typed)
}
