package accountquery

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/ids"
)

// Config configures a [Channel]. Its zero values are the defaults.
type Config struct {
	// Kinds are the kinds that Submit accepts. To add your own, append them to
	// [DefaultKinds], which is the default.
	Kinds []Kind
	// LeaseTTL is how long a worker has to answer before the query is handed out
	// again. Keep it above the worker's own timeout. The default is 3 minutes.
	LeaseTTL time.Duration
	// TTL is how long a query may take in all. The default is 15 minutes.
	TTL time.Duration
	// MaxAttempts is how often a query is leased before it fails. The default is 3.
	MaxAttempts int
	// Retention is how long an ended query is kept. Results can hold personal
	// details, so keep it no longer than callers need. The default is 7 days.
	Retention time.Duration
	// MaxResultBytes limits a result, as compact JSON. The default is 1 MiB.
	MaxResultBytes int
	// MaxWait limits how long one lease call waits. The default is 60 seconds.
	MaxWait time.Duration
	// MaxWaiting limits the lease calls that wait at one time. One more gets
	// [ErrBusy], unless a query is ready for it. The default is 4,096.
	MaxWaiting int
	// Now is the clock. Gateways that share a store should share one too, or a
	// lease may end early. The default is time.Now.
	Now func() time.Time
	// Logger gets failed sweeps and queries that got no answer. The default discards.
	Logger *slog.Logger
}

func (c Config) withDefaults() (Config, error) {
	for _, field := range []struct {
		name     string
		negative bool
	}{
		{"LeaseTTL", c.LeaseTTL < 0}, {"TTL", c.TTL < 0}, {"MaxAttempts", c.MaxAttempts < 0},
		{"Retention", c.Retention < 0}, {"MaxResultBytes", c.MaxResultBytes < 0},
		{"MaxWait", c.MaxWait < 0}, {"MaxWaiting", c.MaxWaiting < 0},
	} {
		if field.negative {
			return c, fmt.Errorf("accountquery: Config.%s must not be negative", field.name)
		}
	}
	for _, kind := range c.Kinds {
		if err := ids.Check("Config.Kinds", string(kind)); err != nil {
			return c, fmt.Errorf("accountquery: %w", err)
		}
	}
	c.Kinds = slices.Clone(c.Kinds)
	if len(c.Kinds) == 0 {
		c.Kinds = DefaultKinds()
	}
	c.LeaseTTL = cmp.Or(c.LeaseTTL, 3*time.Minute)
	c.TTL = cmp.Or(c.TTL, 15*time.Minute)
	c.MaxAttempts = cmp.Or(c.MaxAttempts, 3)
	c.Retention = cmp.Or(c.Retention, 7*24*time.Hour)
	c.MaxResultBytes = cmp.Or(c.MaxResultBytes, 1<<20)
	c.MaxWait = cmp.Or(c.MaxWait, time.Minute)
	c.MaxWaiting = cmp.Or(c.MaxWaiting, 4096)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Now == nil {
		c.Now = time.Now
	}
	return c, nil
}
