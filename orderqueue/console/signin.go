package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/httpapi"
)

const (
	cookieName = "orderonce_console"
	signInLife = 12 * time.Hour
)

// person is who is signed in. The name is what they typed, and only fills in forms.
type person struct {
	name  string
	roles httpapi.Role
}

// The cookie is "expiry.name.signature", signed with the token that was typed.
// So it needs no store, works on every gateway, and ends when that token changes.
func signature(token, signed string) string {
	mac := hmac.New(sha256.New, []byte(token))
	fmt.Fprint(mac, cookieName, signed)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (c *console) personOf(r *http.Request) (person, bool) {
	if c.Tokens.Unchecked {
		return person{roles: httpapi.Caller | httpapi.Operator}, true
	}
	for _, cookie := range r.CookiesNamed(cookieName) {
		parts := strings.Split(cookie.Value, ".")
		if len(parts) != 3 {
			continue
		}
		// What is malformed here also fails the signature.
		expiry, _ := strconv.ParseInt(parts[0], 10, 64)
		name, _ := base64.RawURLEncoding.DecodeString(parts[1])
		for _, token := range []string{c.Tokens.Operator, c.Tokens.API} {
			want := signature(token, parts[0]+"."+parts[1])
			if token != "" && hmac.Equal([]byte(parts[2]), []byte(want)) && c.Now().Unix() < expiry {
				return person{string(name), c.Tokens.Roles(token)}, true
			}
		}
	}
	return person{}, false
}

// signInFor is the sign-in page that leads back to the visit's page.
func signInFor(v *visit) string {
	if v.name == "" || v.name == "sign-out" {
		return link("sign-in", nil)
	}
	return link("sign-in", url.Values{"next": {v.here()}})
}

func (c *console) showSignIn(v *visit) error {
	return c.render(v, "sign-in", "Sign in", v.field("name"))
}

func (c *console) signIn(v *visit) error {
	address, _, _ := net.SplitHostPort(v.r.RemoteAddr)
	token := v.field("token")
	right := c.Tokens.Roles(token)&httpapi.Caller != 0
	if wait := c.failures.try(address, right, c.Now()); wait > 0 {
		v.w.Header().Set("Retry-After", strconv.Itoa(int(wait.Seconds())+1))
		return coded.New(coded.Busy, "Too many failed sign-ins. Try again in %s.", span(wait))
	}
	if !right {
		c.Logger.WarnContext(v.r.Context(), "console sign-in failed", "address", address)
		return coded.New(coded.Unauthorized, "That is not the API token or the operator's token.")
	}

	name := []rune(v.field("name"))
	signed := fmt.Sprint(c.Now().Add(signInLife).Unix(), ".", base64.RawURLEncoding.EncodeToString([]byte(string(name[:min(len(name), 64)]))))
	setCookie(v, signed+"."+signature(token, signed), int(signInLife.Seconds()))

	// Only a page of the console can follow, whatever the link said.
	target := link("", nil)
	if next, err := url.Parse(v.query("next")); err == nil {
		if page := strings.TrimPrefix(next.Path, "./"); c.route(page).show != nil {
			target = link(page, next.Query())
		}
	}
	v.redirect(target)
	return nil
}

func (c *console) signOut(v *visit) error {
	setCookie(v, "", -1)
	v.redirect(link("sign-in", nil))
	return nil
}

// setCookie gives no path, so that the browser takes the console's own prefix.
func setCookie(v *visit, value string, maxAge int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName, Value: value, MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.r.TLS != nil || v.r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// failures limits the wrong tokens from one address.
type failures struct {
	mu        sync.Mutex
	byAddress map[string]tally
}

type tally struct {
	count int
	until time.Time
}

const (
	maxFailures   = 5
	failureWindow = 5 * time.Minute
	maxAddresses  = 4096
)

// try counts a wrong token. It returns how long the address must wait, if it has
// had its tries; a right token then fails too, or guessing could go on.
func (f *failures) try(address string, right bool, now time.Time) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.byAddress, func(_ string, t tally) bool { return !now.Before(t.until) })
	if _, known := f.byAddress[address]; !known && len(f.byAddress) >= maxAddresses {
		address = "all others"
	}
	t := f.byAddress[address]
	switch {
	case t.count >= maxFailures:
		return t.until.Sub(now)
	case right:
		return 0
	case f.byAddress == nil:
		f.byAddress = make(map[string]tally)
	}
	f.byAddress[address] = tally{t.count + 1, now.Add(failureWindow)}
	return 0
}
