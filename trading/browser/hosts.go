package browser

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// ErrHostNotAllowed means that a URL, or a page's own navigation, leads outside
// the allowed hosts. No request was sent there.
var ErrHostNotAllowed = errors.New("host not allowed")

const anyHost = "*"

// hosts holds "name", "name:port" and "*.name" in lower case, or [anyHost].
type hosts []string

var hostForm = regexp.MustCompile(`^(?:\*|(?:(?:\*\.[a-z0-9-]+\.)?[a-z0-9-]+(?:\.[a-z0-9-]+)*|\[[0-9a-f:]+\])(?::\d{1,5})?)$`)

func parseHost(text string) (string, error) {
	host := strings.TrimSuffix(strings.ToLower(text), ":443")
	if !hostForm.MatchString(host) {
		return "", fmt.Errorf("%q is not a host such as shop.example.com or *.example.com; leave out the scheme and the path", text)
	}
	return host, nil
}

func parseBaseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return nil, fmt.Errorf("%q is not a URL such as https://shop.example.com", text)
	}
	if _, err := parseHost(u.Host); err != nil || strings.Contains(u.Host, "*") {
		return nil, fmt.Errorf("%q does not name one host, in ASCII", text)
	}
	if err := (hosts{anyHost}).check(u); err != nil {
		return nil, err
	}
	return u, nil
}

// hostOf leaves out a port that the scheme implies.
func hostOf(u *url.URL) string {
	implied := ":443"
	if u.Scheme == "http" {
		implied = ":80"
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), implied)
}

func isLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && address.IsLoopback()
}

func (h hosts) check(u *url.URL) error {
	host := hostOf(u)
	matches := func(allowed string) bool {
		suffix, wild := strings.CutPrefix(allowed, "*")
		return allowed == host || wild && strings.HasSuffix(host, suffix)
	}
	switch {
	case u.Scheme != "https" && u.Scheme != "http" || host == "":
		return fmt.Errorf("%w: %q is not a web address", ErrHostNotAllowed, publicURL(u.String()))
	case u.User != nil:
		return fmt.Errorf("%w: a URL at %s holds a user name", ErrHostNotAllowed, host)
	case !slices.ContainsFunc(h, matches):
		return fmt.Errorf("%w: %s is not one of %s", ErrHostNotAllowed, host, strings.Join(h, ", "))
	case u.Scheme == "http" && !isLoopback(host):
		return fmt.Errorf("%w: %s needs https", ErrHostNotAllowed, host)
	}
	return nil
}

func (h hosts) checkText(address string) error {
	u, err := url.Parse(address)
	if err != nil {
		// The parser's own error quotes the whole address.
		return fmt.Errorf("%w: the address is not a URL: %w", ErrHostNotAllowed, errors.Unwrap(err))
	}
	return h.check(u)
}

func (h hosts) allow(address string) bool { return h.checkText(address) == nil }

func (h hosts) loopbackOnly() bool {
	return len(h) > 0 && !slices.ContainsFunc(h, func(host string) bool { return !isLoopback(host) })
}
