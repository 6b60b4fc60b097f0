package fx

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/shopspring/decimal"
)

// Config configures a [Book]. Only Source is required. The three fractions are
// pointers because zero is a useful value of each: 0.015 is 1.5%.
type Config struct {
	Source Source

	// Markup is added to the mid rate. Default 0.015.
	Markup *decimal.Decimal

	// Buffer is how far the market may move before the quote follows. A wider one
	// keeps prices steadier, and costs up to that much margin for a day. Default 0.02.
	Buffer *decimal.Decimal

	// MaxJump is the largest move from the last good rate that is accepted. A larger one
	// is rejected with an alert. Default 0.2; zero accepts any.
	MaxJump *decimal.Decimal

	// MaxAge is how long a rate is still used once it is no longer current. After that,
	// submits that ask for it are refused. Default 72 hours.
	MaxAge time.Duration

	// Every is the time between fetches. Default 5 minutes.
	Every time.Duration

	// Now is the clock. Default time.Now.
	Now func() time.Time

	// Logger gets each failed refresh. By default nothing is logged.
	Logger *slog.Logger
}

func (c Config) withDefaults() (Config, error) {
	c.Markup = cmp.Or(c.Markup, new(decimal.New(15, -3)))
	c.Buffer = cmp.Or(c.Buffer, new(decimal.New(2, -2)))
	c.MaxJump = cmp.Or(c.MaxJump, new(decimal.New(2, -1)))
	c.MaxAge, c.Every = cmp.Or(c.MaxAge, 72*time.Hour), cmp.Or(c.Every, 5*time.Minute)
	if c.Now == nil {
		c.Now = time.Now
	}
	switch one := decimal.NewFromInt(1); {
	case c.Source == nil:
		return c, errors.New("fx: Config.Source is required")
	case c.Markup.IsNegative() || c.Markup.GreaterThan(one):
		return c, fmt.Errorf("fx: Config.Markup is %s, not a fraction from 0 to 1", c.Markup)
	case c.Buffer.IsNegative() || c.Buffer.GreaterThan(one):
		return c, fmt.Errorf("fx: Config.Buffer is %s, not a fraction from 0 to 1", c.Buffer)
	case c.MaxJump.IsNegative():
		return c, errors.New("fx: Config.MaxJump is negative")
	case c.Every < 0:
		return c, errors.New("fx: Config.Every is negative")
	case c.MaxAge <= c.Every:
		return c, errors.New("fx: Config.MaxAge must be longer than Config.Every")
	}
	return c, nil
}
