package console

import (
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/explain"
	"github.com/orderonce/orderonce/internal/httpapi"
)

// requireSignIn answers a visitor who is not signed in. For a posted form, it says that the
// form had no effect.
func (c *console) requireSignIn(v *visit) {
	if c.Identify != nil {
		c.fail(v, nil, coded.New(coded.Unauthorized, "You are not signed in."))
		return
	}
	query := url.Values{}
	if v.name != "sign-out" {
		if v.name != "" {
			query.Set("next", v.here())
		}
		if v.r.Method == http.MethodPost {
			query.Set("unsent", "1")
		}
	}
	v.redirect(link("sign-in", query))
}

type signInPage struct {
	Name string
	// Unsent is true after a form that came when its session had ended.
	Unsent bool
}

func (c *console) showSignIn(v *visit) error {
	return c.render(v, "sign-in", "Sign in", signInPage{v.field("name"), v.query("unsent") != ""})
}

func (c *console) signIn(v *visit) error {
	address, _, _ := net.SplitHostPort(v.r.RemoteAddr)
	token := v.field("token")
	right := c.Tokens.Roles(token)&httpapi.Caller != 0
	if wait := c.failures.try(address, right, c.Now()); wait > 0 {
		v.w.Header().Set("Retry-After", strconv.Itoa(int(wait.Seconds())+1))
		return coded.New(coded.Busy, "Too many failed sign-ins. Try again in %s.", explain.Span(wait))
	}
	if !right {
		c.Logger.WarnContext(v.r.Context(), "console sign-in failed", "address", address)
		return coded.New(coded.Unauthorized, "That is not the API token or an operator's token.")
	}

	if err := c.endSessions(v); err != nil {
		return err
	}
	name := []rune(v.field("name"))
	s := newSession(token, string(name[:min(len(name), 64)]), c.Now())
	setCookie(v, token, s.cookieValue(), int(sessionLife.Seconds()))

	// Only a page of the console can follow, whatever the link said.
	target := link("", nil)
	if next, err := url.Parse(v.query("next")); err == nil {
		page := strings.TrimPrefix(next.Path, "./")
		if show, _, _ := c.pages.Lookup(http.MethodGet, "/"+page); show != nil {
			target = link(page, next.Query())
		}
	}
	v.redirect(target)
	return nil
}

func (c *console) signOut(v *visit) error {
	if err := c.endSessions(v); err != nil {
		return err
	}
	v.redirect(link("sign-in", nil))
	return nil
}
