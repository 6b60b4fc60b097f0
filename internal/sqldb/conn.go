package sqldb

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"

	"github.com/orderonce/orderonce/internal/wait"
)

// maxStatements bounds one connection's cache.
const maxStatements = 256

var errLockWait = errors.New("the database is locked by another transaction of this process")

// connector adds three things to the SQLite driver. A statement with arguments
// is prepared once for each connection, as pgx does by itself. This process's
// writers queue for the lock in order: SQLite makes them sleep and try again, so
// that a busy one starves the rest. And a commit fails if its files are gone.
type connector struct {
	dsn    string
	driver driver.Driver
	// writing is held while a write transaction is open.
	writing wait.Lock
	files   *files
}

func newConnector(engine driver.Driver, dsn, path string) *connector {
	return &connector{dsn: dsn, driver: engine, writing: wait.NewLock(), files: &files{path: path, opened: map[string]fs.FileInfo{}}}
}

func (c *connector) Driver() driver.Driver { return c }

func (c *connector) Open(name string) (driver.Conn, error) { return c.driver.Open(name) }

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	var inner driverConn
	err := c.files.connect(func() error {
		opened, err := c.driver.Open(c.dsn)
		if err != nil {
			return err
		}
		var ok bool
		if inner, ok = opened.(driverConn); !ok {
			return errors.Join(fmt.Errorf("the SQLite driver's %T lacks a method", opened), opened.Close())
		}
		// A new file gets its log with the first read.
		if _, err := inner.ExecContext(ctx, "PRAGMA schema_version", nil); err != nil {
			return errors.Join(err, inner.Close())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &conn{driverConn: inner, writing: c.writing, files: c.files, statements: map[string]*statement{}}, nil
}

type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type driverStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type conn struct {
	driverConn
	writing    wait.Lock
	files      *files
	statements map[string]*statement
	// args is reused from one statement to the next.
	args []driver.NamedValue
}

type statement struct {
	driverStmt
	// reading is true while rows are open, which a second use would reset.
	reading bool
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if options.ReadOnly {
		return c.driverConn.BeginTx(ctx, options)
	}
	if err := c.lockForWriting(ctx); err != nil {
		return nil, err
	}
	tx, err := c.driverConn.BeginTx(ctx, options)
	if err != nil {
		c.writing.Unlock()
		return nil, err
	}
	return writeTx{tx, c}, nil
}

func (c *conn) lockForWriting(ctx context.Context) error {
	if !c.writing.TryLock() {
		bounded, cancel := context.WithTimeout(ctx, LockWait)
		defer cancel()
		if c.writing.Lock(bounded) != nil {
			return cmp.Or(ctx.Err(), errLockWait)
		}
	}
	err := c.checkFiles()
	if err != nil {
		c.writing.Unlock()
	}
	return err
}

// checkFiles needs c.writing and no transaction. The commits in a deleted log
// were acknowledged, so it tries to move them into the database file.
func (c *conn) checkFiles() error {
	err := c.files.check()
	if err != nil && c.files.logIsGone() {
		_, _ = c.driverConn.ExecContext(context.Background(), "PRAGMA wal_checkpoint(FULL)", nil) // the next write tries again
	}
	return err
}

type writeTx struct {
	tx   driver.Tx
	conn *conn
}

func (w writeTx) Commit() error {
	defer w.conn.writing.Unlock()
	if err := w.tx.Commit(); err != nil {
		return err
	}
	return w.conn.checkFiles()
}

func (w writeTx) Rollback() error {
	defer w.conn.writing.Unlock()
	return w.tx.Rollback()
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if s := c.reusable(ctx, query, args); s != nil {
		return s.ExecContext(ctx, args)
	}
	return c.driverConn.ExecContext(ctx, query, args)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s := c.reusable(ctx, query, args)
	if s == nil {
		return c.driverConn.QueryContext(ctx, query, args)
	}
	rows, err := s.QueryContext(ctx, args)
	if err != nil {
		return nil, err
	}
	s.reading = true
	return statementRows{rows, s}, nil
}

// reusable returns nil for a query that the driver should run as usual, which
// also reports what is wrong with it. One without arguments is not kept, since
// bun writes its values into the text.
func (c *conn) reusable(ctx context.Context, query string, args []driver.NamedValue) *statement {
	if len(args) == 0 {
		return nil
	}
	if s, _ := c.prepared(ctx, query); s != nil && !s.reading {
		return s
	}
	return nil
}

func (c *conn) prepared(ctx context.Context, query string) (*statement, error) {
	if s, ok := c.statements[query]; ok {
		return s, nil
	}
	if len(c.statements) >= maxStatements {
		c.dropStatements()
	}
	fresh, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	inner, ok := fresh.(driverStmt)
	if !ok {
		return nil, errors.Join(fmt.Errorf("the SQLite driver's %T lacks a method", fresh), fresh.Close())
	}
	c.statements[query] = &statement{driverStmt: inner}
	return c.statements[query], nil
}

func (c *conn) dropStatements() {
	for query, s := range c.statements {
		if !s.reading {
			s.Close()
			delete(c.statements, query)
		}
	}
}

func (c *conn) Close() error {
	c.dropStatements()
	c.files.disconnect()
	return c.driverConn.Close()
}

type statementRows struct {
	driver.Rows
	statement *statement
}

func (r statementRows) Close() error {
	r.statement.reading = false
	return r.Rows.Close()
}
