package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/wait"
)

const (
	// pollEvery makes up for a notification that was lost.
	pollEvery      = 5 * time.Second
	reconnectEvery = 500 * time.Millisecond
	// A pooler passes no notifications on. Behind one, the queue looks for news
	// this often, and the optional parts are woken this often.
	pooledLookEvery, pooledWakeEvery = 100 * time.Millisecond, time.Second
)

// watch calls changed when the events or the inbox have grown.
func (d *database) watch(ctx context.Context, changed func()) {
	if !d.pooled {
		d.Listen(ctx, "orderonce", changed)
		return
	}
	var last, now [2]driver.Value
	look := sqldb.Statement{
		SQL: "SELECT (SELECT max(seq) FROM task_events), (SELECT max(place) FROM task_inbox WHERE place > 0)",
		Row: func(row []driver.Value) { copy(now[:], row) },
	}
	changed()
	for pause := pooledLookEvery; wait.Sleep(ctx, pause) == nil; last = now {
		pause = pooledLookEvery
		if sqldb.WithPipe(ctx, d.shared, func(pipe sqldb.Pipe) error { return pipe(ctx, look) }) != nil {
			pause = reconnectEvery
		}
		if now != last {
			changed()
		}
	}
}

// Listen implements [sqldb.Driver].
func (d *database) Listen(ctx context.Context, channel string, notified func()) {
	for {
		pause := pooledWakeEvery
		if !d.pooled {
			pause = reconnectEvery
			_ = d.listen(ctx, channel, notified) // whatever went wrong, the cure is a new connection
		}
		if wait.Sleep(ctx, pause) != nil {
			return
		}
		notified()
	}
}

func (d *database) listen(ctx context.Context, channel string, notified func()) error {
	starting, cancel := d.limits.Bound(ctx)
	defer cancel()
	conn, err := pgx.ConnectConfig(starting, d.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var schema string
	if err := conn.QueryRow(starting, "SELECT current_schema()").Scan(&schema); err != nil {
		return err
	}
	if _, err := conn.Exec(starting, "LISTEN "+pgx.Identifier{channel}.Sanitize()); err != nil {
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
			pinging, cancel := sqldb.DefaultLimits().Bound(ctx)
			defer cancel()
			return conn.Ping(pinging)
		case err != nil || n.Payload == "" || n.Payload == schema:
			return err
		}
	}
}
