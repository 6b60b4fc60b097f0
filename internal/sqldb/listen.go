package sqldb

import (
	"context"

	"github.com/uptrace/bun"
)

// Listener is a driver that can wait for PostgreSQL's notifications.
type Listener interface {
	Listen(ctx context.Context, channel string, notified func())
}

// Listen calls notified after each NOTIFY on channel, and after a lost
// connection, until ctx ends. The payload must be empty or current_schema().
// If db's driver is not a [Listener], as with SQLite, Listen only waits.
func Listen(ctx context.Context, db *bun.DB, channel string, notified func()) {
	if listener, ok := db.Driver().(Listener); ok {
		listener.Listen(ctx, channel, notified)
	}
	<-ctx.Done()
}
