package httpapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/bearer"
	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue/access"
)

// Tokens is [access.Tokens].
type Tokens = access.Tokens

// Role is [access.Role]. A route names the roles that it admits, and any one of them is enough.
type Role = access.Role

// The roles of a token, and Anyone for a route that needs no token.
const (
	Caller   = access.Caller
	Worker   = access.Worker
	Operator = access.Operator
	Anyone   = Operator << 1
)

// CheckToken says why token cannot be used, without showing it.
func CheckToken(token string) error { return bearer.Check(token) }

// CheckOperators says why one of the named tokens cannot be used.
func CheckOperators(t Tokens) error {
	return bearer.CheckOperators(t.Operators(), t.API, t.Worker, t.Operator)
}

func tokenOf(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// admit returns the roles of r's token, if one of them is among need.
func admit(t Tokens, r *http.Request, need Role) (Role, error) {
	token := tokenOf(r)
	roles := t.Roles(token)
	switch {
	case (roles|Anyone)&need != 0:
		return roles, nil
	case token == "":
		return 0, coded.New(coded.Unauthorized, "Authorization: send the token as \"Bearer <token>\"")
	case roles == 0:
		return 0, coded.New(coded.Unauthorized, "Authorization: the token is wrong")
	}
	return 0, coded.New(coded.Forbidden, "Authorization: this route needs %s", tokenNeeded(t, need))
}

// tokenNeeded names the tokens that open a route.
func tokenNeeded(t Tokens, need Role) string {
	switch {
	case need == Worker|Operator:
		return "the worker's token or the operator's"
	case need == Worker && t.Worker != "":
		return "the worker's token"
	case need == Operator && len(operatorTokens(t)) > 0:
		return "the operator's token"
	}
	return "the API token"
}

func operatorTokens(t Tokens) (all []string) {
	if t.Operator != "" {
		all = append(all, t.Operator)
	}
	for _, token := range t.Operators() {
		all = append(all, token)
	}
	return all
}

// CallerTokens lists the tokens that have the role Caller.
func CallerTokens(t Tokens) []string {
	return slices.DeleteFunc(append([]string{t.API}, operatorTokens(t)...), func(token string) bool { return token == "" })
}

// NameOf returns the name that goes with token, or "" if it has none.
func NameOf(t Tokens, token string) (found string) {
	for name, known := range t.Operators() {
		if bearer.Matches(token, known) {
			found = name
		}
	}
	return found
}

// CheckTypedName refuses a name that has a token of its own.
func CheckTypedName(t Tokens, typed string) error {
	for name := range t.Operators() {
		if slices.EqualFunc(strings.Fields(typed), strings.Fields(name), strings.EqualFold) {
			return coded.New(coded.Forbidden, "actor: %s has a token of their own, and only that token can give this name", name)
		}
	}
	return nil
}

// Actor returns the name to record: that of the request's token, or else the typed one.
func (r *Request) Actor(typed string) (string, error) {
	if name := NameOf(r.router.tokens, tokenOf(r.Request)); name != "" {
		return name, nil
	}
	return typed, CheckTypedName(r.router.tokens, typed)
}
