package clientapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/periodic"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

// Config configures a [Server].
type Config struct {
	// Site is the site whose tasks and queries the clients get. Required.
	Site string
	// Queue holds the purchases. Required. These clients never renew, so its
	// LeaseTTL must cover a whole purchase. To keep short leases for other workers,
	// pass a second Queue on the same store, which differs only in LeaseTTL,
	// and call [RedactWith] for the first.
	Queue *orderqueue.Queue
	// Queries holds the collect tasks. Without it there are none. Its LeaseTTL
	// must cover a whole collect.
	Queries *accountquery.Channel
	// Now is the clock. Gateways that share a database should share one too. The
	// default is time.Now.
	Now func() time.Time
	// Logger gets what goes wrong outside a request. The default discards.
	Logger *slog.Logger
}

// Server answers clients from a queue and a query channel. It is safe for
// concurrent use, and several may share one database. [NewHandler] gives its routes.
type Server struct {
	cfg    Config
	tables tables
	// passingOn lets one call at a time pass submissions on, so they keep their order.
	passingOn wait.Lock
	jobs      *periodic.Runner
}

// New creates or migrates the server's tables in db. That must be the database of
// the queue's store, so that a backup holds both. The caller closes it.
func New(ctx context.Context, db *bun.DB, cfg Config) (*Server, error) {
	switch {
	case db == nil:
		return nil, errors.New("clientapi: the database is nil")
	case cfg.Queue == nil:
		return nil, errors.New("clientapi: Config.Queue is required")
	}
	if err := ids.CheckName("Config.Site", cfg.Site); err != nil {
		return nil, fmt.Errorf("clientapi: %w", err)
	}
	if err := sqldb.Migrate(ctx, db, component, schema); err != nil {
		return nil, err
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	s := &Server{cfg: cfg, tables: tables{sqldb.Bounded(db)}, passingOn: wait.NewLock()}
	jobs, err := periodic.New(periodic.Config{Logger: cfg.Logger},
		periodic.Job{Name: "client-submissions", Every: 5 * time.Second, Run: s.passOnPending})
	s.jobs = jobs
	cfg.Queue.OnRedact(s.tables.redact)
	return s, err
}

// Run gives the queue each submission that was stored just before a crash or an
// outage, without waiting for a client to call. It returns nil when ctx ends.
func (s *Server) Run(ctx context.Context) error { return s.jobs.Run(ctx) }

// Routines returns the state of Run's periodic job.
func (s *Server) Routines() []orderqueue.Routine { return s.jobs.Status() }

// Submissions returns every result and failure that was accepted for a task,
// oldest first. For a query, pass its [CollectID].
func (s *Server) Submissions(ctx context.Context, taskID string) ([]Submission, error) {
	rows, err := s.tables.submissionsOf(ctx, storable(taskID))
	if err != nil {
		return nil, fmt.Errorf("clientapi: %w", err)
	}
	all := make([]Submission, len(rows))
	for i := range rows {
		all[i] = rows[i].exported()
	}
	return all, nil
}

func (s *Server) now() time.Time { return s.cfg.Now().UTC().Truncate(time.Microsecond) }

// storable replaces what no id holds and a database would refuse.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
