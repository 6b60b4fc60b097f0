package console

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/httpapi"
)

const sessionLife = 12 * time.Hour

// session is one sign-in. Its cookie is "id.expiry.name.signature", signed with
// the token that was typed. So it works on every gateway that has that token, and
// ends when the token changes.
type session struct {
	id, token string
	// name is what the person typed.
	name   string
	expiry time.Time
}

func newSession(token, name string, now time.Time) session {
	return session{id: rand.Text(), token: token, name: name, expiry: now.Add(sessionLife)}
}

func sign(token, text string) string {
	mac := hmac.New(sha256.New, []byte(token))
	fmt.Fprint(mac, "orderonce console ", text)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// cookieName differs by token. A browser sends a host's cookies to all its
// ports, so with one name two gateways would overwrite each other's.
func cookieName(token string) string { return "orderonce_console_" + sign(token, "name")[:8] }

func (s session) cookieValue() string {
	text := fmt.Sprintf("%s.%d.%s", s.id, s.expiry.Unix(), base64.RawURLEncoding.EncodeToString([]byte(s.name)))
	return text + "." + sign(s.token, text)
}

// sessionsOf returns the request's sessions that are signed and have not run out.
func (c *console) sessionsOf(r *http.Request) (sessions []session) {
	for _, token := range httpapi.CallerTokens(c.Tokens) {
		for _, cookie := range r.CookiesNamed(cookieName(token)) {
			parts := strings.Split(cookie.Value, ".")
			if len(parts) != 4 {
				continue
			}
			// A malformed part makes the comparison below fail.
			expiry, _ := strconv.ParseInt(parts[1], 10, 64)
			name, _ := base64.RawURLEncoding.DecodeString(parts[2])
			s := session{id: parts[0], token: token, name: string(name), expiry: time.Unix(expiry, 0)}
			if hmac.Equal([]byte(cookie.Value), []byte(s.cookieValue())) && c.Now().Before(s.expiry) {
				sessions = append(sessions, s)
			}
		}
	}
	return sessions
}

// endSessions ends the request's sessions, for any copy of their cookies too.
func (c *console) endSessions(v *visit) error {
	for _, s := range c.sessionsOf(v.r) {
		if err := c.SignOuts.add(v.r.Context(), s, c.Now()); err != nil {
			return err
		}
		setCookie(v, s.token, "", -1)
	}
	return nil
}

// setCookie gives no path, so that the browser takes the console's own prefix.
func setCookie(v *visit, token, value string, maxAge int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName(token), Value: value, MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.r.TLS != nil || v.r.Header.Get("X-Forwarded-Proto") == "https",
	})
}
