package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/orderonce/orderonce/internal/coded"
)

// Role is a set of the parts that a token may play. A route names the roles
// that it admits, and any one of them is enough.
type Role uint8

// The roles.
const (
	// Caller submits and reads.
	Caller Role = 1 << iota
	// Worker leases and reports.
	Worker
	// Operator decides.
	Operator
	// Anyone needs no token.
	Anyone
)

const minTokenLength = 16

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

// String hides the tokens from a log.
func (Tokens) String() string { return "[tokens]" }

// LogValue hides the tokens from a log.
func (t Tokens) LogValue() slog.Value { return slog.StringValue(t.String()) }

// Validate returns an error that names the first unfit token.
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
		if err := CheckToken(token.value); err != nil {
			return fmt.Errorf("%s: %w", token.name, err)
		}
	}
	if err := CheckOperators(t); err != nil {
		return fmt.Errorf("Tokens.WithOperator: %w", err)
	}
	return nil
}

// CheckToken says why token is unfit, without showing it.
func CheckToken(token string) error {
	if !fitsHeader(token) {
		return errors.New("must be printable ASCII with no space")
	}
	if len(token) < minTokenLength {
		return fmt.Errorf("must have %d characters or more, and has %d", minTokenLength, len(token))
	}
	return nil
}

func fitsHeader(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// Roles returns what token may do, or 0 if it is none of the tokens.
func (t Tokens) Roles(token string) Role {
	if t.Unchecked {
		return Caller | Worker | Operator
	}
	var roles Role
	if same(token, t.API) {
		roles |= Caller
		if t.Worker == "" {
			roles |= Worker
		}
		if !t.hasOperator() {
			roles |= Operator
		}
	}
	if same(token, t.Worker) {
		roles |= Worker
	}
	if same(token, t.Operator) || NameOf(t, token) != "" {
		roles |= Caller | Operator
	}
	return roles
}

// same compares digests, so that the time taken does not tell a length.
func same(given, known string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(known))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && known != ""
}

func (t Tokens) hasOperator() bool { return t.Operator != "" || t.named != nil }

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// admit returns the roles of r's token, if one of them is among need.
func (t Tokens) admit(r *http.Request, need Role) (Role, error) {
	token := bearer(r)
	roles := t.Roles(token)
	switch {
	case (roles|Anyone)&need != 0:
		return roles, nil
	case token == "":
		return 0, coded.New(coded.Unauthorized, "Authorization: send the token as \"Bearer <token>\"")
	case roles == 0:
		return 0, coded.New(coded.Unauthorized, "Authorization: the token is wrong")
	}
	return 0, coded.New(coded.Forbidden, "Authorization: this route needs %s", t.opening(need))
}

// opening names the tokens that open a route.
func (t Tokens) opening(need Role) string {
	switch {
	case need == Worker|Operator:
		return "the worker's token or the operator's"
	case need == Worker && t.Worker != "":
		return "the worker's token"
	case need == Operator && t.hasOperator():
		return "the operator's token"
	}
	return "the API token"
}
