package ordersql

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	// probeEvery bounds the writes that anyone who can reach /health can cause.
	probeEvery = time.Second
	// probeSize is more than the largest submit needs. A disk on which submits
	// fail often still has room for one small row.
	probeSize = 256 << 10
)

// probe remembers the last check of the writes.
type probe struct {
	running wait.Lock
	at      time.Time
	verdict error
	// failures is how many commits had failed before the last check that passed.
	failures int64
}

// CheckWrites implements [orderqueue.WriteChecker]. It commits a small write, at
// most once a second. After any commit has failed, a large one must succeed too.
func (s *Store) CheckWrites(ctx context.Context) error {
	p := &s.probe
	if err := p.running.Lock(ctx); err != nil {
		return err
	}
	defer p.running.Unlock()
	failures := s.writer.failures.Load()
	if time.Since(p.at) < probeEvery && (p.verdict != nil || failures == p.failures) {
		return p.verdict
	}
	err := s.Update(ctx, func(tx orderqueue.Tx) error {
		if t, ok := tx.(*txn); ok { // on PostgreSQL every batch writes
			t.cacheEdits++
		}
		return nil
	})
	if err == nil && failures != p.failures {
		err = s.writeFiller(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return err
	}
	p.at, p.verdict = time.Now(), nil
	if err != nil {
		p.verdict = fmt.Errorf("writes fail: %w", err)
	} else {
		p.failures = failures
	}
	return p.verdict
}

// writeFiller has a transaction of its own, so that it fails no smaller write.
func (s *Store) writeFiller(ctx context.Context) error {
	const insert, remove = "INSERT INTO queue_probe VALUES (?)", "DELETE FROM queue_probe"
	noise := make([]byte, probeSize/2)
	rand.Read(noise) // which PostgreSQL cannot compress
	filler := hex.EncodeToString(noise)
	if sqldb.IsPostgres(s.db) {
		return sqldb.WithPipe(ctx, s.db, func(pipe sqldb.Pipe) error {
			return pipe(ctx, occasional(insert, nil, filler), occasional(remove, nil))
		})
	}
	// SQLite does not write the pages of a row that is deleted before its commit.
	for _, w := range []write{{query: insert, args: []any{filler}}, {query: remove}} {
		err := sqldb.WriteWith(ctx, s.db, component, func(runner sqldb.Runner) error {
			_, err := runner.Exec(w.query, w.args)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
