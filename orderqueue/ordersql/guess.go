package ordersql

import (
	"maps"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/storehint"
	"github.com/orderonce/orderonce/orderqueue"
)

// On PostgreSQL, a busy writer that is alone on the database begins most batches
// without reading. Their updates run on what the last batch knew, and on the
// guess that each id and claim is new and that no alert lasts. One round trip
// then takes the lock, checks all of that, writes and commits. If the check
// fails, nothing is written, and the queue repeats each update in a batch that reads.

// outdatedFunction stops a transaction whose commit is already on its way.
const outdatedFunction = `
CREATE OR REPLACE FUNCTION orderonce_outdated() RETURNS VOID LANGUAGE plpgsql AS $$
BEGIN
	RAISE EXCEPTION 'orderonce guessed wrong, and will read and try again; this is harmless' USING ERRCODE = '` + sqldb.StateOutdated + `';
END $$;`

const (
	checkReserved = "SELECT orderonce_outdated() FROM orderonce_reserve($1::text[])"
	checkGuesses  = `SELECT orderonce_outdated()
	WHERE NOT EXISTS (SELECT FROM queue_state WHERE id = 1 AND cache_stamp = $1::bigint AND event_floor <= $2::bigint)
		OR (` + selectInboxEnd + `) IS NOT NULL
		OR (SELECT count(*) FROM tasks WHERE task_id = ANY ($3::text[])) > 0
		OR (SELECT count(*) FROM task_claims WHERE claim_id = ANY ($4::text[])) > 0
		OR (SELECT count(*) - count(ended_at) FROM queue_alerts WHERE subject = ANY ($5::text[])) > 0`
)

const (
	// maxDepth bounds the tasks that are read ahead on one route.
	maxDepth = 16
	// askedFor is how long an account's tasks are read ahead after a lease call for it.
	askedFor = time.Second
)

// remembered is the part of what a batch knew that stays true while queue_state's stamp does.
type remembered struct {
	lastTask, lastEvent int64
	nothingDueBefore    time.Time
	noneStale           bool
	stale               map[stalePage][]orderqueue.Record
	lineup              lineup
}

// guesser decides when to guess, and what to read ahead for that.
type guesser struct {
	// possible is false on a driver that makes a round trip for each statement.
	possible bool
	// minCallers is how many make a writer busy.
	minCallers int
	// maxAge is how long a row is used after it was read. It bounds the memory, and
	// the time for which a change by hand goes unseen.
	maxAge time.Duration
	// These are the pauses after a guess would have been wrong, and after one was.
	// The second is long because the server logs each as an error.
	afterSurprise, afterMiss time.Duration

	// now is when the current batch began, and readAt when the last one did that read.
	now, readAt, pausedUntil time.Time
	// active is true if the current batch may guess, or leave its knowledge to the next.
	active bool
	// asked has the time of the last lease call for each account, and askedAny that for any.
	asked    map[string]time.Time
	askedAny time.Time
	// leases counts the lease calls since readAt.
	leases int
}

func newGuesser(db *bun.DB) guesser {
	_, pipelined := db.Driver().(sqldb.Driver)
	return guesser{
		possible: pipelined, minCallers: 2, maxAge: 100 * time.Millisecond,
		afterSurprise: time.Second, afterMiss: time.Minute, asked: map[string]time.Time{},
	}
}

func (g *guesser) begin(callers int) {
	g.now = time.Now()
	g.active = g.possible && callers >= g.minCallers && !g.now.Before(g.pausedUntil)
}

func (g *guesser) pause(d time.Duration) {
	if until := time.Now().Add(d); until.After(g.pausedUntil) {
		g.pausedUntil = until
	}
}

// note comes before each update. One that is not repeatable may write anything,
// so its batch leaves no knowledge.
func (g *guesser) note(h storehint.Hint) {
	g.active = g.active && h.Repeatable
	if !g.active || h.Leases == 0 {
		return
	}
	g.leases++
	if h.Accounts == nil {
		g.askedAny = g.now
	}
	for _, account := range h.Accounts {
		g.asked[account] = g.now
	}
}

// widen adds to a batch's reads the tasks that the next batches are likely to lease.
func (g *guesser) widen(n needs) needs {
	leases := g.leases
	g.readAt, g.leases = g.now, 0
	maps.DeleteFunc(g.asked, func(_ string, at time.Time) bool { return g.now.Sub(at) > askedFor })
	if !g.active || len(g.asked) > maxLineup/2 {
		return n
	}
	if len(g.asked) > 0 {
		n.heads.add(slices.Collect(maps.Keys(g.asked)), 1)
	}
	if g.now.Sub(g.askedAny) <= askedFor {
		n.heads.add(nil, 1)
	}
	n.heads.depth = min(1+2*leases/max(len(g.asked), 1), maxDepth)
	return n
}

// remember follows a commit.
func (g *guesser) remember(b *batchTxn) {
	if b.surprised {
		g.pause(g.afterSurprise)
	}
	if g.active && b.intact {
		b.cache.remembered = &remembered{b.lastTask, b.lastEvent, b.nothingDueBefore, b.noneStale, b.stale, b.lineup}
	}
}

// resume returns a batch that has read nothing, or nil if the updates need one that has.
func (g *guesser) resume(s *session, c *cache, hints []storehint.Hint, begin []sqldb.Statement) *batchTxn {
	last := c.remembered
	c.remembered = nil
	if last == nil || !g.active || g.now.Sub(g.readAt) > g.maxAge {
		return nil
	}
	b, stamp := &batchTxn{txn: newTxn(s, c), known: newKnown()}, c.stamp
	b.lastTask, b.lastEvent, b.intact = last.lastTask, last.lastEvent, true
	b.nothingDueBefore, b.noneStale, b.stale, b.lineup = last.nothingDueBefore, last.noneStale, last.stale, last.lineup
	s.opening = func() (_, _ []sqldb.Statement) { return begin, b.guesses.checks(stamp, last.lastEvent) }
	if slices.ContainsFunc(hints, func(h storehint.Hint) bool { return !b.canGuess(h) }) {
		s.opening = nil
		return nil
	}
	return b
}

// canGuess reports whether an update is likely to need no read. If it makes one
// after all, the transaction begins there, and no further update joins it.
func (b *batchTxn) canGuess(h storehint.Hint) bool {
	c := b.cache
	_, worker := c.workers[h.Worker]
	return b.opening != nil && b.intact && h.Repeatable &&
		(h.Worker == "" || worker) &&
		(h.Task == "" || h.Submit || c.records[h.Task] != nil) &&
		(h.Leases == 0 || c.lanes != nil && c.pauses != nil && b.lineup.isStocked(h.Accounts))
}

// guess answers an update's reads in advance, where the batch does not know better.
func (b *batchTxn) guess(h storehint.Hint) {
	n := needsOf(storehint.Hint{Task: h.Task, Claim: h.Claim, Submit: h.Submit, Generated: h.Generated, Subjects: h.Subjects})
	for _, id := range n.reserve {
		if b.tasks[id] == nil && b.lineup.tasks[id] == nil && b.cache.records[id] == nil {
			b.tasks[id], b.reserved[id], b.guesses.reserve = &knownTask{}, true, append(b.guesses.reserve, id)
		}
	}
	for _, claim := range n.claims {
		if _, known := b.claims[claim]; !known {
			b.claims[claim], b.guesses.claims = false, append(b.guesses.claims, claim)
		}
	}
	for _, subject := range n.subjects {
		if _, known := b.noAlerts[subject]; !known {
			b.noAlerts[subject], b.guesses.subjects = true, append(b.guesses.subjects, subject)
		}
	}
}

// contradictsGuess reports whether a guess would have been wrong about what the batch has read for n.
func (b *batchTxn) contradictsGuess(n needs) bool {
	return slices.ContainsFunc(n.claims, func(claim string) bool { return b.claims[claim] }) ||
		slices.ContainsFunc(n.subjects, func(subject string) bool { return !b.noAlerts[subject] }) ||
		slices.ContainsFunc(n.reserve, func(id string) bool { return !b.reserved[id] || b.tasks[id] != nil && b.tasks[id].values != nil })
}

// checks returns the statements that fail unless the guesses in n are right. The
// ids are reserved first, so that the second finds whatever was submitted under them.
func (n needs) checks(stamp, lastEvent int64) (checks []sqldb.Statement) {
	ids := sqldb.TextArray(n.reserve)
	if len(n.reserve) > 0 {
		checks = append(checks, frequent(checkReserved, nil, ids))
	}
	return append(checks, frequent(checkGuesses, nil, stamp, lastEvent, ids, sqldb.TextArray(n.claims), sqldb.TextArray(n.subjects)))
}
