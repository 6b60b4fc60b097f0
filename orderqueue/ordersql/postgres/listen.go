package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/orderonce/orderonce/internal/wait"
)

const (
	// pollEvery covers a connection pooler that passes no notifications on.
	pollEvery      = 5 * time.Second
	reconnectEvery = 500 * time.Millisecond
)

// connector gives the pool a driver that is a [sqldb.Listener], so that the
// gateway's optional parts can listen without linking pgx.
type connector struct {
	driver.Connector
	config *pgx.ConnConfig
}

func (c connector) Driver() driver.Driver { return listener{c.Connector.Driver(), c.config} }

type listener struct {
	driver.Driver
	config *pgx.ConnConfig
}

func (l listener) Listen(ctx context.Context, channel string, notified func()) {
	for {
		_ = l.listen(ctx, channel, notified) // whatever went wrong, the cure is a new connection
		if wait.Sleep(ctx, reconnectEvery) != nil {
			return
		}
		notified()
	}
}

func (l listener) listen(ctx context.Context, channel string, notified func()) error {
	conn, err := pgx.ConnectConfig(ctx, l.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var schema string
	if err := conn.QueryRow(ctx, "SELECT current_schema()").Scan(&schema); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, "LISTEN "+pgx.Identifier{channel}.Sanitize()); err != nil {
		return err
	}
	// The first call makes up for what happened while nobody listened.
	for err == nil {
		notified()
		err = await(ctx, conn, schema)
	}
	return err
}

// await returns nil after a notification for schema, or after a quiet spell if
// the connection still works.
func await(ctx context.Context, conn *pgx.Conn, schema string) error {
	waiting, cancel := context.WithTimeout(ctx, pollEvery)
	defer cancel()
	for {
		n, err := conn.WaitForNotification(waiting)
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			pinging, cancel := context.WithTimeout(ctx, connectTimeout)
			defer cancel()
			return conn.Ping(pinging)
		case err != nil || n.Payload == "" || n.Payload == schema:
			return err
		}
	}
}
