package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/wait"
)

const clockEvery = 5 * time.Second

// clock follows the server's clock, whatever this machine's says.
type clock struct {
	stop func()

	mu sync.Mutex
	// server is what the server said at the local instant local.
	server, local time.Time
}

func startClock(ctx context.Context, db *sql.DB) (*clock, error) {
	c := &clock{}
	if err := c.read(ctx, db); err != nil {
		return nil, fmt.Errorf("read the database's clock: %w", err)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	c.stop = func() { cancel(); running.Wait() }
	running.Go(func() {
		for wait.Sleep(ctx, clockEvery) == nil {
			_ = c.read(ctx, db) // while the server is away, the last reading serves
		}
	})
	return c, nil
}

func (c *clock) read(ctx context.Context, db *sql.DB) error {
	ctx, cancel := sqldb.DefaultLimits().Bound(ctx)
	defer cancel()
	var server time.Time
	if err := db.QueryRowContext(ctx, "SELECT clock_timestamp()").Scan(&server); err != nil {
		return err
	}
	c.set(server, time.Now())
	return nil
}

// set takes a reading that arrived at local. A reading is late by its way back,
// so one that is a little behind the last was only slower, and must not turn
// time back.
func (c *clock) set(server, local time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if behind := c.server.Add(local.Sub(c.local)).Sub(server); behind <= 0 || behind > 100*time.Millisecond || c.local.IsZero() {
		c.server, c.local = server.UTC(), local
	}
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.server.Add(time.Since(c.local))
}
