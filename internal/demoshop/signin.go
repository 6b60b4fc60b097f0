package demoshop

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
)

const sessionCookie = "demoshop_session"

type loginView struct{ Next, Problem string }

func loginPage(v visit) reply { return show("login", loginView{Next: v.FormValue("next")}) }

func (s *Shop) signIn(v visit) reply {
	account, next := v.FormValue("account"), v.FormValue("next")
	switch {
	case s.conditions.SignInRefused:
		return show("login", loginView{next, "This account is locked."})
	case account == "" || v.FormValue("password") != Password:
		return show("login", loginView{next, "The account or the password is wrong."})
	}
	session := rand.Text()
	s.sessions[session] = account
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsAny(next, "\\\t\r\n") {
		next = "/account"
	}
	answer := seeOther(next)
	// With an age, the cookie outlives a restart of the browser.
	answer.cookie = &http.Cookie{
		Name: sessionCookie, Value: session, Path: "/", MaxAge: 30 * 24 * 60 * 60,
		HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	return answer
}

func signedIn(h handler) handler {
	return func(v visit) reply {
		switch {
		case v.account != "":
			return h(v)
		case v.Method == http.MethodGet:
			return seeOther("/login?next=" + url.QueryEscape(v.URL.RequestURI()))
		}
		return seeOther("/login")
	}
}

func accountPage(visit) reply { return show("account", nil) }
