package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/orderonce/orderonce/internal/sqldb"
)

const (
	// poolSize is for the application and the gateway's optional parts.
	poolSize = 12
	// reservedSize is for the queue: its reads, its writer and its clock.
	reservedSize = 10
	// connectTimeout is for each host, so that a silent one leaves time for the next.
	connectTimeout = 4 * time.Second
	// idleLimit is how long the application's own transactions may stand idle.
	idleLimit = 30 * time.Second
)

// database is the driver of the pool that [ordersql.Store.DB] returns. It is a
// [sqldb.Driver], so that the store and the optional parts need not link pgx.
type database struct {
	driver.Driver
	config *pgx.ConnConfig
	limits sqldb.Limits
	// pooled is true behind a pooler, where the next transaction may be in another
	// session: no setting, prepared statement or LISTEN can be left in one.
	pooled bool

	shared   *bun.DB
	reserved *sql.DB
	// arguments holds idle *arguments.
	arguments sync.Pool
}

type connector struct {
	driver.Connector
	database *database
}

func (c connector) Driver() driver.Driver { return c.database }

// Close is called by the pool's Close.
func (c connector) Close() error { return c.database.reserved.Close() }

func connect(ctx context.Context, url string) (*database, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil || url == "" {
		// The parser's error quotes the URL, and cannot always find the password in a malformed one.
		return nil, errors.New("the PostgreSQL URL is not valid: write it as postgres://user:password@host:5432/database")
	}
	d := &database{Driver: stdlib.GetDefaultDriver(), config: config}
	d.arguments.New = func() any { return &arguments{data: make([]byte, 0, 1024)} }
	sessions := sqldb.Limits{Lock: sqldb.LockWait, Idle: idleLimit}
	d.limits = sqldb.DefaultLimits()
	if err := cmp.Or(
		takeDuration(config, "lock_timeout", &d.limits.Lock, &sessions.Lock),
		takeDuration(config, "idle_in_transaction_session_timeout", &d.limits.Idle, &sessions.Idle),
	); err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "orderonce")
	if config.ValidateConnect == nil {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}

	if d.pooled, err = isPooled(ctx, config); err != nil {
		return nil, fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	if d.pooled {
		config.DefaultQueryExecMode = pgx.QueryExecModeExec
	} else {
		config.RuntimeParams["lock_timeout"] = strconv.FormatInt(sessions.Lock.Milliseconds(), 10)
		config.RuntimeParams["idle_in_transaction_session_timeout"] = strconv.FormatInt(sessions.Idle.Milliseconds(), 10)
	}
	d.reserved = sql.OpenDB(stdlib.GetConnector(*config))
	d.shared = bun.NewDB(sql.OpenDB(connector{stdlib.GetConnector(*config), d}), pgdialect.New())
	d.reserved.SetMaxOpenConns(reservedSize)
	d.shared.SetMaxOpenConns(poolSize)
	d.Reconnect()
	return d, nil
}

// takeDuration moves a setting from the URL to the targets. A pooler would
// refuse it as a start-up parameter.
func takeDuration(config *pgx.ConnConfig, name string, targets ...*time.Duration) error {
	text, set := config.RuntimeParams[name]
	if !set {
		return nil
	}
	delete(config.RuntimeParams, name)
	number := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz")
	unit, known := map[string]time.Duration{
		"us": time.Microsecond, "": time.Millisecond, "ms": time.Millisecond, "s": time.Second, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}[text[len(number):]]
	count, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !known || count < 0 || count*float64(unit) > float64(math.MaxInt32*time.Millisecond) {
		return fmt.Errorf("%s in the PostgreSQL URL is %q, and must be a time such as 10s", name, text)
	}
	for _, target := range targets {
		*target = time.Duration(count * float64(unit))
	}
	return nil
}

// isPooled compares the process that greeted us with the one that answers. A
// pooler greets its clients itself.
func isPooled(ctx context.Context, config *pgx.ConnConfig) (bool, error) {
	ctx, cancel := sqldb.DefaultLimits().Bound(ctx)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	var pid uint32
	err = conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&pid)
	return pid != conn.PgConn().PID(), err
}

func (d *database) Reserved() *sql.DB { return d.reserved }

func (d *database) Limits() sqldb.Limits { return d.limits }

func (d *database) Reconnect() {
	for _, pool := range []*sql.DB{d.reserved, d.shared.DB} {
		pool.SetMaxIdleConns(0)
		pool.SetMaxIdleConns(poolSize)
	}
}
