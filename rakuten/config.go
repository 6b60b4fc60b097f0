package rakuten

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/orderonce/orderonce/trading/browser"
)

// Config configures a [Site].
type Config struct {
	// Browser configures the browser in which the account is signed in. Its
	// DataDir is required. Its Profile must be for the site "rakuten"; without
	// one the Site reads and cannot buy. The hosts of the item and order pages,
	// and those that renew a sign-in, are allowed beside the profile's.
	Browser browser.Config

	// ScraperURL is the address of the owner's scraping service. If it is set,
	// [Site.Item] adds that service's purchase block to the item's raw data.
	ScraperURL string
	// ScraperToken is sent to that service as a bearer token.
	ScraperToken string

	// StandInURL, for tests, is a server on loopback that takes Rakuten's place:
	// https://{host}/{path} is asked for as {StandInURL}/{host}/{path}, and it
	// replaces the profile's base_url. Intents and results keep the public URLs.
	StandInURL string

	// Now is the wall clock, for an item's sale period. It is time.Now by default.
	Now func() time.Time
}

func (c Config) withDefaults() (Config, error) {
	if c.Now == nil {
		c.Now = time.Now
	}
	if p := c.Browser.Profile; p != nil && p.Site() != "rakuten" {
		return c, fmt.Errorf("Browser.Profile is for the site %q, not rakuten", p.Site())
	}
	c.ScraperURL, c.StandInURL = strings.TrimRight(c.ScraperURL, "/"), strings.TrimRight(c.StandInURL, "/")
	if c.ScraperURL != "" {
		if _, err := parseBaseURL(c.ScraperURL); err != nil {
			return c, fmt.Errorf("ScraperURL %w", err)
		}
	}
	if c.StandInURL == "" {
		c.Browser.Hosts = append([]string{itemHost, historyHost, signInHost, memberHost}, c.Browser.Hosts...)
		return c, nil
	}
	standIn, err := parseBaseURL(c.StandInURL)
	if err != nil {
		return c, fmt.Errorf("StandInURL %w", err)
	}
	if ip, _ := netip.ParseAddr(standIn.Hostname()); !ip.IsLoopback() && standIn.Hostname() != "localhost" {
		return c, errors.New("StandInURL must be on loopback")
	}
	c.Browser.Hosts = []string{standIn.Host}
	if c.Browser.Profile != nil {
		c.Browser.BaseURL = c.StandInURL
	}
	return c, nil
}

// parseBaseURL does not repeat the address in its error, as it may hold a password.
func parseBaseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(address, "?#") {
		return nil, errors.New("must be an http or https address with no user, query or fragment")
	}
	return u, nil
}

// standIn is the address of a server that takes the site's place, or empty.
type standIn string

// local returns the address at which to ask for a public URL.
func (s standIn) local(public string) string {
	if s == "" {
		return public
	}
	return string(s) + "/" + strings.TrimPrefix(public, "https://")
}

// public undoes local.
func (s standIn) public(local string) string {
	if rest, ok := strings.CutPrefix(local, string(s)+"/"); ok && s != "" {
		return "https://" + rest
	}
	return local
}
