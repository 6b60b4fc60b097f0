package orderqueue

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"
)

// Scope says which tasks share a lane. A lane runs one task at a time.
type Scope string

// The scopes.
const (
	ScopeGlobal  Scope = "global"
	ScopeSite    Scope = "site"
	ScopeAccount Scope = "account" // within a site
)

// Config configures a [Queue]. The zero value of each field is its default.
type Config struct {
	// Scope is ScopeGlobal by default, so the whole gateway runs one task at a
	// time. Gateways that share a store must share the scope.
	Scope Scope

	// LeaseTTL is how long a lease lasts without a renewal. A shorter one frees a
	// dead worker's lane sooner; a longer one lets a worker restart without
	// calling a person. Default 5 minutes.
	LeaseTTL time.Duration

	// MaxWait caps the wait of a lease or events call. Default 1 minute.
	MaxWait time.Duration

	// SettleTime is how long a site may take to list an order, or a bank to show a
	// payout. Until it has passed, "I see no order" proves nothing, and a release
	// needs force. Default 15 minutes.
	SettleTime time.Duration

	// OrderTTL gives an expiry to tasks that are submitted without one. By
	// default they never expire.
	OrderTTL time.Duration

	// OfflineAfter is how long a worker may be silent before an alert. Default 5 minutes.
	OfflineAfter time.Duration

	// UnclaimedAfter is how long a task may be queued, or wait for a worker to
	// recover it, before an alert. Default 10 minutes.
	UnclaimedAfter time.Duration

	// MaxWaiting limits the lease and events calls that wait at once. Further
	// ones get ErrBusy. Default 4,096.
	MaxWaiting int

	// MaxPending limits the submits and leases that wait for the store. Further
	// ones get ErrBusy, so that renewals, permits and reports, which are never
	// turned away, stay quick. Default 4,096.
	MaxPending int

	// Quote locks the rate for a new task that names a SettleCurrency. It runs
	// inside the transaction, so it must answer from memory. An error refuses the
	// submit. Without Quote, such submits are invalid. Package fx provides one.
	Quote func(currency string) (Settlement, error)

	// CrossRates goes with Quote, for orders that are not in yen. It returns the
	// mid rates into currency, as decimal text, by the currency that they start
	// from. All are locked, because an order's currency is not known at its submit.
	// Without CrossRates, such an order has a settled amount only in its own currency.
	CrossRates func(currency string) map[string]string

	// Now is the clock that judges every expiry. The default is time.Now, or the clock of
	// a [Shared] store. When the default jumps forward, the jump does not count towards
	// SettleTime. The jumps of a clock that is given here do count.
	Now func() time.Time

	// Logger gets each event and each failed sweep. By default nothing is logged.
	Logger *slog.Logger

	// Retention says how long things are kept. By default, for ever.
	Retention Retention

	// jumps is the clock behind the default Now.
	jumps *steppingClock
}

func (c Config) withDefaults(store Store) (Config, error) {
	c.Scope = cmp.Or(c.Scope, ScopeGlobal)
	if c.Scope != ScopeGlobal && c.Scope != ScopeSite && c.Scope != ScopeAccount {
		return c, fmt.Errorf("orderqueue: Config.Scope is %q, not global, site or account", c.Scope)
	}
	err := cmp.Or(
		setDefault("Config.LeaseTTL", &c.LeaseTTL, 5*time.Minute),
		setDefault("Config.MaxWait", &c.MaxWait, time.Minute),
		setDefault("Config.SettleTime", &c.SettleTime, 15*time.Minute),
		setDefault("Config.OrderTTL", &c.OrderTTL, 0),
		setDefault("Config.OfflineAfter", &c.OfflineAfter, 5*time.Minute),
		setDefault("Config.UnclaimedAfter", &c.UnclaimedAfter, 10*time.Minute),
		setDefault("Config.MaxWaiting", &c.MaxWaiting, 4096),
		setDefault("Config.MaxPending", &c.MaxPending, 4096),
		c.Retention.check(),
	)
	if c.Now == nil {
		c.jumps = &steppingClock{read: time.Now}
		if shared, ok := store.(Shared); ok {
			c.jumps.read = shared.Now
		}
		c.Now = c.jumps.now
	}
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return c, err
}

func setDefault[T int | time.Duration](name string, field *T, value T) error {
	if *field < 0 {
		return fmt.Errorf("orderqueue: %s is negative", name)
	}
	*field = cmp.Or(*field, value)
	return nil
}

// sweepEvery is the pause between sweeps: a quarter of the shortest configured time,
// from 10 ms to 2 s.
func (c *Config) sweepEvery() time.Duration {
	shortest := min(c.LeaseTTL, c.SettleTime, c.OfflineAfter, c.UnclaimedAfter, cmp.Or(c.OrderTTL, c.LeaseTTL))
	return min(max(shortest/4, 10*time.Millisecond), 2*time.Second)
}
