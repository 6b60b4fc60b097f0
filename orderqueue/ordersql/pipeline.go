package ordersql

import (
	"context"
	"database/sql/driver"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/sqldb"
)

// pipeline is the part of a session that only PostgreSQL has. There a round trip
// costs more than a statement, so writes wait in session.pending until the
// commit, or until a read needs them, and travel with that.
type pipeline struct {
	ctx  context.Context
	pipe sqldb.Pipe
	// kept is how many of the pending writes belong to updates that have succeeded.
	kept int
	// plans is how the planner is set, or empty where it is not ours to set.
	plans planning
	// opening is set until the first round trip of a transaction that has not begun
	// yet. It returns the statements that begin it, and those that check its guesses.
	opening func() (begin, checks []sqldb.Statement)
}

// planning is a statement that sets the planner until the transaction ends.
type planning string

// A prepared statement keeps the plan that it got while a table was nearly
// empty, and would scan that table through a burst of thousands. The frequent
// statements each have an index that is right at every size, so they are held to
// it. A bitmap scan is ruled out as it never marks the entries of dead rows.
const (
	byIndex planning = `SELECT set_config('plan_cache_mode', 'force_generic_plan', true), set_config('jit', 'off', true),
		set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true), set_config('enable_sort', 'off', true),
		set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true)`
	byStatistics planning = `SELECT set_config('plan_cache_mode', NULL, true),
		set_config('enable_seqscan', NULL, true), set_config('enable_bitmapscan', NULL, true), set_config('enable_sort', NULL, true),
		set_config('enable_hashjoin', NULL, true), set_config('enable_mergejoin', NULL, true)`
	// unknownPlans follows a rollback to a savepoint, which also undoes settings.
	unknownPlans planning = "unknown"
)

// maxHeldWrites bounds the size of one round trip, and so its time.
const maxHeldWrites = 20_000

func pipedSession(ctx context.Context, pipe sqldb.Pipe) *session {
	return &session{postgres: true, pipeline: pipeline{ctx: ctx, pipe: pipe}}
}

// send runs the pending writes and then the statements, in one round trip. The
// writes of the current update go under a savepoint.
func (s *session) send(statements ...sqldb.Statement) error {
	if s.failure != nil {
		return s.failure
	}
	var begin, all []sqldb.Statement
	if s.opening != nil {
		begin, all = s.opening()
		s.opening = nil
	}
	all = append(all, merge(s.pending[:s.kept])...)
	if current := s.pending[s.kept:]; len(current) > 0 {
		if !s.guarded {
			all = append(all, sqldb.Statement{SQL: "SAVEPOINT orderonce", Done: func() { s.guarded = true }})
		}
		all = append(all, merge(current)...)
	}
	clear(s.pending)
	s.pending, s.kept = s.pending[:0], 0
	all = slices.Concat(begin, s.withPlans(append(all, statements...)))
	if len(all) == 0 {
		return nil
	}
	return s.check(s.pipe(s.ctx, all...))
}

// withPlans puts the planner's settings before each statement that needs others.
func (s *session) withPlans(statements []sqldb.Statement) []sqldb.Statement {
	if s.plans == "" {
		return statements
	}
	all := make([]sqldb.Statement, 0, len(statements)+2)
	for _, statement := range statements {
		want := byStatistics
		if statement.Frequent {
			want = byIndex
		}
		if want != s.plans && statement.SQL != "COMMIT" {
			s.plans = want
			all = append(all, frequent(string(want), nil))
		}
		all = append(all, statement)
	}
	return all
}

// endPipedUpdate is endUpdate on PostgreSQL.
func (s *session) endPipedUpdate(keep bool) {
	guarded := s.guarded
	s.failure, s.guarded = nil, false
	if keep {
		if guarded {
			s.exec("RELEASE orderonce")
		}
		s.kept = len(s.pending)
		if s.kept >= maxHeldWrites {
			_ = s.send() // a failure shows in s.broken
		}
		return
	}
	s.pending = s.pending[:s.kept]
	if !guarded {
		return
	}
	if s.plans != "" {
		s.plans = unknownPlans
	}
	if s.broken == nil {
		s.broken = s.pipe(s.ctx, sqldb.Statement{SQL: "ROLLBACK TO orderonce"}, sqldb.Statement{SQL: "RELEASE orderonce"})
	}
}

// frequent returns a statement that is prepared once, and planned by index.
func frequent(query string, each func(row), args ...any) sqldb.Statement {
	statement := sqldb.Statement{SQL: query, Args: args, Frequent: true}
	if each != nil {
		statement.Row = func(values []driver.Value) { each(values) }
	}
	return statement
}

// occasional returns a statement that is planned for its arguments. Its
// placeholders are question marks.
func occasional(query string, each func(row), args ...any) sqldb.Statement {
	statement := frequent(sqldb.Numbered(query), each, args...)
	statement.Frequent = false
	return statement
}

// prefixed puts a table's name before each in a list of columns.
func prefixed(table, columns string) string {
	return table + "." + strings.ReplaceAll(columns, ", ", ", "+table+".")
}
