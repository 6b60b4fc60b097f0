package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/cdproto/target"

	"github.com/orderonce/orderonce/internal/wait"
)

// signInLife is how long a cookie is kept that the browser would drop as it stops.
const signInLife = 30 * 24 * time.Hour

// Login opens a window in which the account's owner signs in, at address or else
// at the profile's login_url. Nothing in that window is read, driven or limited.
// It returns nil when they close it, or when ctx ends; [Site.Ready] then tells
// whether they are signed in. It shows a window even if the Site is headless,
// and closes any checkout that is open.
func (s *Site) Login(ctx context.Context, address string) error {
	return s.login(ctx, address, false)
}

func (s *Site) login(ctx context.Context, address string, headless bool) error {
	if address == "" && s.profile == nil {
		return errors.New("there is no site profile, so the sign-in page must be named")
	}
	if address == "" {
		address = cmp.Or(s.profile.loginURL, s.profile.account.url)
	}
	address = s.resolve(address)
	if err := (hosts{anyHost}).checkText(address); err != nil {
		return err
	}
	ctx, unlock, err := s.lockBrowser(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.stopBrowser(); err != nil {
		return err
	}
	p, err := s.start(ctx, headless, s.hosts.loopbackOnly() && s.hosts.allow(address))
	if err != nil {
		return err
	}
	// The browser drops session cookies when its last window closes, so keep a second window open.
	keeper, err := p.openMinimised(ctx, "about:blank")
	if err == nil {
		_, err = callBrowser(ctx, p, target.CreateTarget, target.CreateTargetParams{URL: address, NewWindow: new(true)})
	}
	if err != nil {
		p.kill()
		return err
	}
	isTheirs := func(window *target.Info) bool { return window.TargetID != keeper }
	// The person may also quit the browser, which is a normal end.
	for wait.Sleep(ctx, 8*pollEvery) == nil {
		if windows, err := p.windows(ctx); err != nil || !slices.ContainsFunc(windows, isTheirs) {
			break
		}
	}
	return p.stop()
}

// keepSignIn gives the shop's session cookies an expiry. Without it, a sign-in
// would end with the window in which it was made.
func (p *process) keepSignIn(ctx context.Context) error {
	jar, err := callBrowser(ctx, p, storage.GetCookies, storage.GetCookiesParams{})
	var kept []*network.CookieParam
	for _, c := range jar.Cookies {
		if !c.Session || c.PartitionKey != nil || !p.site.hosts.getsCookiesOf(c.Domain) {
			continue
		}
		kept = append(kept, &network.CookieParam{
			Name: c.Name, Value: c.Value, Domain: c.Domain, Path: c.Path, Secure: c.Secure, HTTPOnly: c.HTTPOnly,
			SameSite: c.SameSite, SourceScheme: c.SourceScheme, SourcePort: c.SourcePort,
			// The browser judges this by its own clock, not by Config.Now.
			Expires: cdp.TimeSinceEpoch(time.Now().Add(signInLife).Unix()),
		})
	}
	if len(kept) > 0 {
		_, err = callBrowser(ctx, p, storage.SetCookies, storage.SetCookiesParams{Cookies: kept})
	}
	if err != nil && p.root.Err() == nil {
		return fmt.Errorf("save the sign-in: %w", err)
	}
	return nil
}

// getsCookiesOf reports whether a cookie of that domain is sent to one of the hosts.
func (h hosts) getsCookiesOf(domain string) bool {
	return slices.ContainsFunc(h, func(host string) bool {
		if port := strings.LastIndex(host, ":"); port > strings.LastIndex(host, "]") {
			host = host[:port]
		}
		suffix, wild := strings.CutPrefix(host, "*")
		return host == domain || strings.HasPrefix(domain, ".") && strings.HasSuffix("."+host, domain) || wild && strings.HasSuffix(domain, suffix)
	})
}
