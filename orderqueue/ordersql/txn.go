package ordersql

import (
	"errors"
	"math/rand/v2"

	"github.com/orderonce/orderonce/orderqueue"
)

// reader implements [orderqueue.Reader] with SQL alone.
type reader struct{ *session }

// txn implements [orderqueue.Tx] for the updates that share one transaction.
type txn struct {
	reader
	cache *cache
	tally
	// counts holds what finish must add to task_counts.
	counts []countChange
	// lastPut spares the events of a task a search for its Seq.
	lastPut struct {
		id  string
		seq int64
	}
	// absent is the id that Task last failed to find.
	absent string
	// lastHead is the id that Heads last yielded.
	lastHead string
	// ahead has, for some routes, the priority of a task that this transaction
	// queued there. A newer one with no more than that cannot be the head.
	ahead map[orderqueue.Route]int
}

// tally is what a failed update must put back.
type tally struct {
	lastTask, lastEvent int64
	// cacheEdits counts the writes to what a cache holds.
	cacheEdits int
	appended   bool
	// recount is true when task_counts can no longer be trusted.
	recount bool
}

var errNoState = errors.New("the table queue_state has lost its row")

func newTxn(s *session, c *cache) *txn {
	return &txn{reader: reader{s}, cache: c, ahead: map[orderqueue.Route]int{}}
}

// begin starts a transaction's work on SQLite. It needs the write lock.
func begin(s *session, c *cache) (*txn, error) {
	t, found := newTxn(s, c), false
	err := s.query("SELECT "+stateColumns+" FROM queue_state WHERE id = 1", nil, func(r row) {
		if stamp := r.integer(0); stamp != c.stamp {
			*c = cache{stamp: stamp}
		}
		t.startFrom(r)
		found = true
	})
	if err == nil && !found {
		err = errNoState
	}
	return t, err
}

const stateColumns = "cache_stamp, event_floor, (SELECT max(seq) FROM task_events), (SELECT max(seq) FROM tasks)"

// startFrom takes the stateColumns. Under the write lock, counting up from the
// highest Seq gives numbers in the order of commit and without gaps, which a
// sequence would not.
func (t *txn) startFrom(state row) {
	t.lastEvent, t.lastTask = max(state.integer(1), state.integer(2)), state.integer(3)
}

// run runs one update, and undoes its writes if it fails or panics.
func (t *txn) run(fn func(orderqueue.Tx) error) (err error) {
	before, counts, keep := t.tally, len(t.counts), false
	defer func() {
		t.endUpdate(keep)
		t.absent, t.lastHead = "", ""
		if keep {
			if t.broken != nil {
				err = t.broken
			}
			return
		}
		if t.tally != before {
			*t.cache = cache{stamp: t.cache.stamp}
		}
		t.tally, t.counts, t.lastPut.id = before, t.counts[:min(counts, len(t.counts))], ""
		clear(t.ahead)
	}()
	if err = fn(t); err == nil {
		err = t.flush()
	}
	keep = err == nil
	return err
}

// finish writes what the updates share. A commit may follow.
func (t *txn) finish() error {
	if t.broken != nil {
		return t.broken
	}
	t.saveCounts()
	if t.cacheEdits > 0 || t.postgres && t.wrote { // there a batch may remember any row
		// Random, because after a fail-over a counter could reach the same number by other writes.
		t.cache.stamp = rand.Int64()
	}
	if t.cacheEdits > 0 && !t.postgres { // there it goes with the commit
		t.execOne("UPDATE queue_state SET cache_stamp = ? WHERE id = 1", t.cache.stamp)
	}
	return t.flush()
}
