package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/bearer"
	"github.com/orderonce/orderonce/orderqueue/access"
)

// ClientConfig is [access.ClientConfig].
type ClientConfig = access.ClientConfig

// ErrPlainHTTP is the refusal of http:// to a host that is not loopback.
var ErrPlainHTTP = errors.New("plain HTTP to a host that is not loopback would show the token to the network")

// CheckURL says why a client would refuse address as a gateway's.
func CheckURL(address string, allowPlainHTTP bool) error {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("must be an address such as https://gateway.example.com or http://127.0.0.1:31109")
	case u.User != nil || strings.ContainsAny(address, "?#"):
		return errors.New("must have no user, query or fragment")
	case u.Scheme == "http" && !allowPlainHTTP && !Loopback(u.Hostname()):
		return ErrPlainHTTP
	}
	return nil
}

// Loopback reports whether host is this machine, without asking DNS.
func Loopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

func withDefaults(c ClientConfig) (ClientConfig, error) {
	if err := CheckURL(c.URL, c.AllowPlainHTTP); errors.Is(err, ErrPlainHTTP) {
		return c, fmt.Errorf("ClientConfig.URL: %w; use https, or set AllowPlainHTTP", err)
	} else if err != nil {
		return c, fmt.Errorf("ClientConfig.URL: %w", err)
	}
	switch {
	case !bearer.FitsHeader(c.Token):
		return c, errors.New("ClientConfig.Token: must be printable ASCII with no space")
	case c.Timeout < 0:
		return c, errors.New("ClientConfig.Timeout: must not be negative")
	case c.MaxAttempts < 0:
		return c, errors.New("ClientConfig.MaxAttempts: must not be negative")
	case c.MinBackoff < 0:
		return c, errors.New("ClientConfig.MinBackoff: must not be negative")
	case c.MaxBackoff != 0 && c.MaxBackoff < c.MinBackoff:
		return c, errors.New("ClientConfig.MaxBackoff: must not be less than MinBackoff")
	}
	c.URL = strings.TrimRight(c.URL, "/")
	c.Timeout = cmp.Or(c.Timeout, 30*time.Second)
	c.MaxAttempts = cmp.Or(c.MaxAttempts, 5)
	c.MaxBackoff = cmp.Or(c.MaxBackoff, max(c.MinBackoff, 5*time.Second))
	c.MinBackoff = cmp.Or(c.MinBackoff, min(c.MaxBackoff, 200*time.Millisecond))
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.Transport == nil {
		c.Transport = &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			MaxIdleConnsPerHost: 128,
			IdleConnTimeout:     45 * time.Second,
		}
	}
	return c, nil
}
