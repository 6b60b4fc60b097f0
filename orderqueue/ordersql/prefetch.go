package ordersql

import (
	"cmp"
	"slices"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/storehint"
	"github.com/orderonce/orderonce/orderqueue"
)

// needs is what some updates are going to read.
type needs struct {
	tasks, claims, workers []string
	// subjects are those whose alerts a report may end.
	subjects []string
	// reserve has the ids, all among tasks, that new tasks may take.
	reserve []string
	heads   headSearch
	// inbox is how many of the inbox's oldest tasks to take in, beside those named in tasks.
	inbox int
}

func needsOf(hints ...storehint.Hint) (n needs) {
	add := func(list *[]string, id string) {
		if id != "" && cleanText(id) && !slices.Contains(*list, id) {
			*list = append(*list, id)
		}
	}
	for _, h := range hints {
		add(&n.claims, h.Claim)
		add(&n.workers, h.Worker)
		if !h.Generated {
			add(&n.tasks, h.Task)
		}
		if h.Submit && !h.Generated {
			add(&n.reserve, h.Task)
		}
		for _, subject := range h.Subjects {
			add(&n.subjects, subject)
		}
		if h.Leases > 0 {
			n.heads.add(h.Accounts, h.Leases)
		}
	}
	return n
}

const selectBatchState = "SELECT " + stateColumns + `,
	coalesce((SELECT min(due_at) FROM tasks WHERE due_at IS NOT NULL), '` + stillOpen + `'),
	 (SELECT min(seq) FROM tasks WHERE status = 'stale')
	FROM queue_state WHERE id = 1`

// beginBatch runs the opening statements, which must take the write lock, and
// reads what the updates need. That is one round trip, or two if it comes as a
// surprise that another gateway has written.
func beginBatch(s *session, c *cache, n needs, opening ...sqldb.Statement) (*batchTxn, error) {
	b := &batchTxn{txn: newTxn(s, c), known: newKnown()}
	n.inbox, n.heads.busy = inboxBatch, len(c.active)
	stamp, expected := c.stamp, c.contended
	if expected {
		*c = cache{stamp: stamp}
	}
	var state row
	reads := []sqldb.Statement{frequent(selectBatchState, func(r row) { state = slices.Clone(r) })}
	more, arrived := b.reads(n)
	reads = slices.Concat(reads, b.cacheReads(n), more)
	if err := s.pipe(s.ctx, append(opening, s.withPlans(reads)...)...); err != nil {
		return nil, err
	}
	if state == nil {
		return nil, errNoState
	}

	b.startFrom(state)
	b.nothingDueBefore, b.noneStale, b.intact = state.time(4), state[5] == nil, true
	if state.integer(0) != stamp && !expected {
		*c = cache{}
		if err := s.send(slices.Concat(b.cacheReads(n), b.taskReads(n.tasks))...); err != nil {
			return nil, err
		}
	}
	c.stamp, c.contended = state.integer(0), state.integer(0) != stamp
	b.surprised = c.contended || len(*arrived) > 0 || b.contradictsGuess(n)
	return b, b.run(func(orderqueue.Tx) error { return b.takeIn(*arrived, n.inbox) })
}

// fetch reads in the middle of a batch.
func (b *batchTxn) fetch(n needs) error {
	for _, id := range n.tasks {
		delete(b.tasks, id)
	}
	reads, arrived := b.reads(n)
	if err := b.send(reads...); err != nil {
		b.known = newKnown() // it is half filled
		return err
	}
	return b.takeIn(*arrived, 0)
}

// reads returns the statements that fill b.known, and where they leave what they
// find in the inbox. The ids are reserved first: whatever was submitted under
// them until then is found by the reads that follow.
func (b *batchTxn) reads(n needs) (reads []sqldb.Statement, arrived *[]arrival) {
	if len(n.reserve) > 0 {
		for _, id := range n.reserve {
			b.reserved[id] = true
		}
		reads = append(reads, frequent("SELECT orderonce_reserve($1::text[])",
			func(r row) { b.reserved[r.text(0)] = false }, sqldb.TextArray(n.reserve)))
	}
	arrived = new([]arrival)
	if n.inbox > 0 || len(n.tasks) > 0 {
		reads = append(reads, readInbox(n.inbox, n.tasks, arrived))
	}
	reads = append(reads, b.taskReads(n.tasks)...)
	if len(n.claims) > 0 {
		for _, claim := range n.claims {
			b.claims[claim] = false
		}
		reads = append(reads, frequent("SELECT claim_id FROM task_claims WHERE claim_id = ANY ($1::text[])",
			func(r row) { b.claims[r.text(0)] = true }, sqldb.TextArray(n.claims)))
	}
	if len(n.subjects) > 0 {
		for _, subject := range n.subjects {
			b.noAlerts[subject] = true
		}
		reads = append(reads, frequent("SELECT subject, ended_at FROM queue_alerts WHERE subject = ANY ($1::text[])",
			func(r row) { b.noAlerts[r.text(0)] = b.noAlerts[r.text(0)] && r[1] != nil }, sqldb.TextArray(n.subjects)))
	}
	if n.heads.leases > 0 {
		reads = append(reads, b.readLineup(n.heads)...)
	}
	return reads, arrived
}

func (b *batchTxn) taskReads(ids []string) []sqldb.Statement {
	var unknown []string
	for _, id := range ids {
		if b.tasks[id] == nil && b.cache.records[id] == nil {
			b.tasks[id], unknown = &knownTask{}, append(unknown, id)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	return []sqldb.Statement{frequent("SELECT "+readColumns+" FROM tasks WHERE task_id = ANY ($1::text[])",
		func(r row) { b.tasks[r.text(colID)] = &knownTask{values: slices.Clone(r)} }, sqldb.TextArray(unknown))}
}

// cacheReads returns the statements that load what the cache lacks. If they
// fail, the cache must be emptied.
func (b *batchTxn) cacheReads(n needs) (reads []sqldb.Statement) {
	c := b.cache
	if n.heads.leases > 0 && c.lanes == nil {
		c.lanes = map[string]string{}
		reads = append(reads, frequent(selectActive, func(r row) { c.active = append(c.active, decodeActive(r, c.lanes)) }))
	}
	if n.heads.leases > 0 && c.pauses == nil {
		c.pauses = new([]orderqueue.Pause)
		reads = append(reads, frequent(selectPauses, func(r row) { *c.pauses = append(*c.pauses, decodePause(r)) }))
	}
	workers := slices.DeleteFunc(slices.Clone(n.workers), func(id string) bool { _, ok := c.workers[id]; return ok })
	for _, id := range workers {
		c.putWorkers(id, nil)
	}
	if len(workers) > 0 {
		reads = append(reads, frequent(selectWorkers+" WHERE worker_id = ANY ($1::text[])",
			func(r row) { c.putWorkers(r.text(0), []orderqueue.Worker{decodeWorker(r)}) }, sqldb.TextArray(workers)))
	}
	return reads
}

// admits reports whether an update may be part of this batch. One that came after
// the reads may not, as it must see what a caller has committed meanwhile. The
// exception is a renewal or a permit, for which the cache has all that it needs.
func (b *batchTxn) admits(u *update) bool {
	_, worker := b.cache.workers[u.hint.Worker]
	return u.beforeReads || worker && b.cache.records[u.hint.Task] != nil && u.hint.Subjects == nil
}

// runHinted runs an update, unless it has to wait for another transaction.
func (b *batchTxn) runHinted(h storehint.Hint, fn func(orderqueue.Tx) error) error {
	if b.opening != nil {
		b.guess(h)
	}
	if h.Generated {
		b.tasks[h.Task], b.reserved[h.Task] = cmp.Or(b.tasks[h.Task], &knownTask{}), true
	}
	if reserved, tried := b.reserved[h.Task]; h.Submit && tried && !reserved {
		return errTryLater
	}
	return b.run(fn)
}
