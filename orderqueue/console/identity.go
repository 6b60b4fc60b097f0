package console

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/httpapi"
)

// Role says what a [Person] may do.
type Role string

// The roles. Any other value counts as RoleViewer.
const (
	// RoleViewer can read every page, and change nothing.
	RoleViewer Role = "viewer"
	// RoleOperator can also decide, approve, cancel, pause and acknowledge.
	RoleOperator Role = "operator"
)

// Person is someone who is signed in.
type Person struct {
	// Name is recorded with what they decide, approve or cancel.
	Name string
	Role Role
}

// visitor is the person behind a request.
type visitor struct {
	Person
	// Proven is true when the name came with the sign-in. Otherwise it was typed,
	// and only fills in the forms.
	Proven bool
	// MayCancel also lets them ask the account. The API token may, as over HTTP.
	MayCancel bool
}

// MayDecide reports whether the visitor is an operator.
func (p visitor) MayDecide() bool { return p.Role == RoleOperator }

// visitorOf returns nil if nobody is signed in.
func (c *console) visitorOf(r *http.Request) (*visitor, error) {
	switch {
	case c.Identify != nil:
		return c.identified(r), nil
	case c.Tokens.Unchecked:
		return &visitor{Person: Person{Role: RoleOperator}, MayCancel: true}, nil
	}
	for _, s := range c.sessionsOf(r) {
		ended, err := c.SignOuts.has(r.Context(), s)
		if err != nil {
			return nil, coded.Unavailable(err)
		}
		if ended {
			continue
		}
		name := httpapi.NameOf(c.Tokens, s.token)
		v := &visitor{Person: Person{cmp.Or(name, s.name), RoleViewer}, Proven: name != "", MayCancel: true}
		if c.Tokens.Roles(s.token)&httpapi.Operator != 0 {
			v.Role = RoleOperator
		}
		return v, nil
	}
	return nil, nil
}

func (c *console) identified(r *http.Request) *visitor {
	person, ok := c.Identify(r)
	if !ok {
		return nil
	}
	person.Name = strings.TrimSpace(person.Name)
	if person.Role != RoleOperator || person.Name == "" {
		person.Role = RoleViewer
	}
	return &visitor{Person: person, Proven: true, MayCancel: person.Role == RoleOperator}
}

// actor is the name to record for a posted form.
func (c *console) actor(v *visit) (string, error) {
	if v.who.Proven {
		return v.who.Name, nil
	}
	name := cmp.Or(v.field("actor"), v.who.Name)
	return name, httpapi.CheckTypedName(c.Tokens, name)
}

func (v *visit) require(allowed bool) error {
	if !allowed {
		return coded.New(coded.Forbidden, "Only an operator can do this.")
	}
	return nil
}

func (v *visit) requireOperator() error { return v.require(v.who.MayDecide()) }
