// Package access says who may call a gateway, and how a client reaches one. The
// Tokens and ClientConfig of orderhttp, queryhttp and the other HTTP packages are
// aliases of the types here, so one value serves them all.
package access

import (
	"errors"
	"fmt"
	"iter"
	"log/slog"

	"github.com/orderonce/orderonce/internal/bearer"
)

// Role is a set of what a token may do, with one bit for each role.
type Role uint8

// The roles.
const (
	// Caller submits and reads.
	Caller Role = 1 << iota
	// Worker leases and reports.
	Worker
	// Operator decides.
	Operator
)

// Tokens are the bearer tokens that a handler accepts. Each has 16 or more
// characters of printable ASCII, and no space.
type Tokens struct {
	// API opens every route, except that worker routes and operator routes need
	// their own token once one is set. Required.
	API string
	// Worker opens the worker routes and the health detail.
	Worker string
	// Operator opens all but the worker routes.
	Operator string
	// Unchecked opens every route to everyone, in place of the tokens. It is for
	// a handler that is mounted behind the program's own authentication.
	Unchecked bool

	// named is behind a pointer, so that Tokens stays comparable.
	named *namedToken
}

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

// Operators yields each name and token that [Tokens.WithOperator] added, in that order.
func (t Tokens) Operators() iter.Seq2[string, string] {
	return func(yield func(name, token string) bool) { t.named.each(yield) }
}

func (n *namedToken) each(yield func(name, token string) bool) bool {
	return n == nil || n.earlier.each(yield) && yield(n.name, n.token)
}

// String hides the tokens from a log.
func (Tokens) String() string { return "[tokens]" }

// LogValue hides the tokens from a log.
func (t Tokens) LogValue() slog.Value { return slog.StringValue(t.String()) }

// Validate returns an error that names the first token that cannot be used.
func (t Tokens) Validate() error {
	if t.Unchecked {
		if t != (Tokens{Unchecked: true}) {
			return errors.New("Tokens.Unchecked: cannot go together with a token")
		}
		return nil
	}
	for _, token := range []struct{ name, value string }{
		{"Tokens.API", t.API}, {"Tokens.Worker", t.Worker}, {"Tokens.Operator", t.Operator},
	} {
		if token.value == "" && token.name != "Tokens.API" {
			continue
		}
		if err := bearer.Check(token.value); err != nil {
			return fmt.Errorf("%s: %w", token.name, err)
		}
	}
	if err := bearer.CheckOperators(t.Operators(), t.API, t.Worker, t.Operator); err != nil {
		return fmt.Errorf("Tokens.WithOperator: %w", err)
	}
	return nil
}

// Roles returns what token may do, or 0 if it is none of the tokens.
func (t Tokens) Roles(token string) Role {
	if t.Unchecked {
		return Caller | Worker | Operator
	}
	var roles Role
	if bearer.Matches(token, t.API) {
		roles |= Caller
		if t.Worker == "" {
			roles |= Worker
		}
		if t.Operator == "" && t.named == nil {
			roles |= Operator
		}
	}
	if bearer.Matches(token, t.Worker) {
		roles |= Worker
	}
	if bearer.Matches(token, t.Operator) {
		roles |= Caller | Operator
	}
	for _, named := range t.Operators() {
		if bearer.Matches(token, named) {
			roles |= Caller | Operator
		}
	}
	return roles
}
