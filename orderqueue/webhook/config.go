package webhook

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"time"
)

// Config configures a [Dispatcher]. Its zero values are the defaults.
type Config struct {
	// Endpoints get the events. With none, nothing is sent, and old deliveries
	// can still be listed.
	Endpoints []Endpoint
	// BaseBackoff is the wait after a first failure. It doubles after each further
	// one, with a fifth of jitter, up to MaxBackoff. The defaults are 30 seconds and 1 hour.
	BaseBackoff, MaxBackoff time.Duration
	// MaxAttempts is how many failures make a delivery dead. The default is 12,
	// which with the default back-off takes about 5 hours.
	MaxAttempts int
	// Timeout bounds one attempt, from dialling to the answer. The default is 15 seconds.
	Timeout time.Duration
	// MaxInFlight bounds the requests that are open to one endpoint. The default is 8.
	MaxInFlight int
	// Retention is how long a delivered row is kept. Dead ones are kept until
	// they are replayed. The default is 3 days.
	Retention time.Duration
	// Transport carries the requests. The default honours HTTPS_PROXY.
	Transport http.RoundTripper
	// Now is the clock of the schedule and the signatures. Gateways that share a
	// database should share one too. The default is time.Now.
	Now func() time.Time
	// Logger gets each failed attempt. The default discards.
	Logger *slog.Logger
}

func (c Config) withDefaults() (Config, error) {
	for _, field := range []struct {
		name     string
		negative bool
	}{
		{"BaseBackoff", c.BaseBackoff < 0}, {"MaxBackoff", c.MaxBackoff < 0}, {"MaxAttempts", c.MaxAttempts < 0},
		{"Timeout", c.Timeout < 0}, {"MaxInFlight", c.MaxInFlight < 0}, {"Retention", c.Retention < 0},
	} {
		if field.negative {
			return c, fmt.Errorf("webhook: Config.%s must not be negative", field.name)
		}
	}
	if c.MaxBackoff != 0 && c.MaxBackoff < c.BaseBackoff {
		return c, fmt.Errorf("webhook: Config.MaxBackoff must not be less than BaseBackoff, which is %s", c.BaseBackoff)
	}
	c.MaxBackoff = cmp.Or(c.MaxBackoff, max(c.BaseBackoff, time.Hour))
	c.BaseBackoff = cmp.Or(c.BaseBackoff, min(c.MaxBackoff, 30*time.Second))
	c.MaxAttempts = cmp.Or(c.MaxAttempts, 12)
	c.Timeout = cmp.Or(c.Timeout, 15*time.Second)
	c.MaxInFlight = cmp.Or(c.MaxInFlight, 8)
	c.Retention = cmp.Or(c.Retention, 3*24*time.Hour)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Transport == nil {
		c.Transport = &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			MaxIdleConnsPerHost:    c.MaxInFlight,
			IdleConnTimeout:        45 * time.Second,
			MaxResponseHeaderBytes: maxAnswerBytes,
		}
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	return c, nil
}
