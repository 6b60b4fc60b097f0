package console

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
)

const (
	component = "console"
	schema    = `
CREATE TABLE console_sign_outs (
	session_id {{key}} PRIMARY KEY,
	expires_at {{time}} NOT NULL
);`
)

// SignOuts remembers the sign-ins that were ended before their time, so that a
// copy of the cookie is refused. The zero value keeps them in memory.
type SignOuts struct {
	db *bun.DB

	mu     sync.Mutex
	expiry map[string]time.Time // by the session's id
}

// NewSignOuts returns a SignOuts that uses the table console_sign_outs in db, which it
// creates. A sign-out then survives a restart, and applies on all gateways that share
// db.
func NewSignOuts(ctx context.Context, db *bun.DB) (*SignOuts, error) {
	if db == nil {
		return nil, errors.New("console: the database is nil")
	}
	if err := sqldb.Migrate(ctx, db, component, schema); err != nil {
		return nil, fmt.Errorf("console: %w", err)
	}
	return &SignOuts{db: db}, nil
}

// add also forgets the sessions that have run out by now.
func (o *SignOuts) add(ctx context.Context, s session, now time.Time) error {
	o.mu.Lock()
	if o.expiry == nil {
		o.expiry = make(map[string]time.Time)
	}
	maps.DeleteFunc(o.expiry, func(_ string, expiry time.Time) bool { return expiry.Before(now) })
	o.expiry[s.id] = s.expiry
	o.mu.Unlock()
	if o.db == nil {
		return nil
	}
	return sqldb.Write(ctx, o.db, component, func(ctx context.Context, tx bun.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM console_sign_outs WHERE expires_at < ?", sqldb.At(now)); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO console_sign_outs VALUES (?, ?) ON CONFLICT DO NOTHING", s.id, sqldb.At(s.expiry))
		return err
	})
}

func (o *SignOuts) has(ctx context.Context, s session) (bool, error) {
	o.mu.Lock()
	_, ended := o.expiry[s.id]
	o.mu.Unlock()
	if ended || o.db == nil {
		return ended, nil
	}
	ctx, cancel := context.WithTimeout(ctx, sqldb.LockWait)
	defer cancel()
	return o.db.NewSelect().Table("console_sign_outs").Where("session_id = ?", s.id).Exists(ctx)
}
