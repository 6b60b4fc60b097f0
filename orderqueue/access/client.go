package access

import (
	"log/slog"
	"net/http"
	"time"
)

// ClientConfig says where a gateway is, and sets a client's timeout and retries.
type ClientConfig struct {
	// URL is the gateway's address, with the prefix that it is mounted under, if
	// any. Required.
	URL string
	// Token is sent as the bearer token.
	Token string
	// AllowPlainHTTP permits http:// to a host that is not loopback, which shows
	// the token and the orders to the network.
	AllowPlainHTTP bool
	// Transport carries the requests, such as one that trusts a private
	// certificate. It must not repeat them. The default honours HTTPS_PROXY.
	Transport http.RoundTripper
	// Timeout bounds one try, on top of a long poll's wait. The default is 30 seconds.
	Timeout time.Duration
	// MaxAttempts bounds the tries of one call. The default is 5; 1 never repeats.
	MaxAttempts int
	// MinBackoff is the pause before the second try. It doubles, with jitter, up
	// to MaxBackoff. The defaults are 200 milliseconds and 5 seconds. A longer
	// Retry-After is obeyed.
	MinBackoff, MaxBackoff time.Duration
	// Logger is told of each repeat. The default discards.
	Logger *slog.Logger
}
