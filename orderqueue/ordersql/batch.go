package ordersql

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// batchTxn is the transaction on PostgreSQL. It answers from what it has read
// ahead and from its own writes. Any other read costs a round trip.
type batchTxn struct {
	*txn
	known
	// touched is true if the current update has changed what is known.
	touched bool
	// inboxReached is the place up to which the inbox was taken in, or 0 for all of it.
	inboxReached int64
	// guesses is what a batch that began without reading has taken for granted.
	guesses needs
	// surprised is true if the batch has read something that it would have guessed wrong.
	surprised bool
}

// known holds facts about tasks that are true until the transaction ends.
type known struct {
	tasks map[string]*knownTask
	// reserved has the ids for which it was tried to shut out callers' transactions.
	// It is false for one that such a transaction holds.
	reserved map[string]bool
	// claims tells whether a claim id has been used.
	claims map[string]bool
	// noAlerts is true for a subject that has no alert whose cause lasts.
	noAlerts map[string]bool
	// nothingDueBefore is a lower bound on every task's DueAt.
	nothingDueBefore time.Time
	// noneStale and stale answer the search for a task to recover.
	noneStale bool
	stale     map[stalePage][]orderqueue.Record
	lineup    lineup
	// intact is false once a failure has emptied all of this.
	intact bool
}

// knownTask is decoded when it is first asked for. Both are nil if there is no such task.
type knownTask struct {
	values row
	record *orderqueue.Record
}

type stalePage struct {
	site   string
	paging orderqueue.Paging
}

func newKnown() known {
	return known{
		tasks: map[string]*knownTask{}, reserved: map[string]bool{}, claims: map[string]bool{},
		noAlerts: map[string]bool{}, stale: map[stalePage][]orderqueue.Record{},
	}
}

// errIDHeld is for a submit whose id an open transaction has submitted too.
var errIDHeld = errors.New("a transaction that is still open has submitted the same id")

func (b *batchTxn) run(fn func(orderqueue.Tx) error) (err error) {
	keep := false
	defer func() {
		if !keep && b.touched {
			b.known = newKnown()
		}
		b.touched = false
	}()
	err = b.txn.run(func(orderqueue.Tx) error { return fn(b) })
	keep = err == nil
	return err
}

func (b *batchTxn) Task(id string) (orderqueue.Record, bool, error) {
	if r, ok := b.cache.records[id]; ok {
		return *r, true, nil
	}
	if !cleanText(id) { // such text matches no row
		return orderqueue.Record{}, false, b.failure
	}
	if b.tasks[id] == nil && b.lineup.tasks[id] == nil {
		if err := b.fetch(needs{tasks: []string{id}}); err != nil {
			return orderqueue.Record{}, false, err
		}
	}
	task := cmp.Or(b.tasks[id], b.lineup.tasks[id])
	if task.values != nil {
		task.values, task.record = nil, new(decodeRecord(task.values))
	}
	if task.record != nil {
		return *task.record, true, nil
	}
	if id == b.lastHead && id != "" {
		b.repairHeads()
		b.lineup, b.touched = lineup{}, true
	}
	return orderqueue.Record{}, false, nil
}

func (b *batchTxn) Tasks(q orderqueue.TaskQuery) ([]orderqueue.Record, error) {
	onlyStale := len(q.Statuses) > 0 && !slices.ContainsFunc(q.Statuses, func(s orderqueue.Status) bool { return s != orderqueue.StatusStale })
	used, asked := b.claims[q.ClaimID]
	if asked && !used || !q.DueBy.IsZero() && q.DueBy.Before(b.nothingDueBefore) || onlyStale && b.noneStale {
		return nil, b.failure
	}
	page := stalePage{q.Site, q.Paging}
	if !onlyStale || !isPlain(q, page) {
		return b.txn.Tasks(q)
	}
	if records, ok := b.stale[page]; ok {
		return records, nil
	}
	records, err := b.txn.Tasks(q)
	if err == nil {
		b.stale[page] = records
	}
	return records, err
}

func (b *batchTxn) Alerts(q orderqueue.AlertQuery) (orderqueue.Page[orderqueue.Alert], error) {
	if b.noAlerts[q.Subject] && (q.Lasting || !q.All) {
		return orderqueue.Page[orderqueue.Alert]{}, b.failure
	}
	return b.txn.Alerts(q)
}

func (b *batchTxn) PutAlert(a orderqueue.Alert) (int64, error) {
	b.noAlerts[a.Subject] = false // and not unknown, which a later update would guess at
	return b.txn.PutAlert(a)
}

func (b *batchTxn) PutTask(r, before *orderqueue.Record) (int64, error) {
	if before == nil && cleanText(r.ID) {
		if err := b.checkFree(r.ID); err != nil {
			return 0, err
		}
	}
	return b.putTask(r, before)
}

// checkFree returns nil if no task has the id, and no other transaction can give it to one.
func (b *batchTxn) checkFree(id string) error {
	if _, tried := b.reserved[id]; !tried {
		b.touched = true
		if err := b.fetch(needs{tasks: []string{id}, reserve: []string{id}}); err != nil {
			return err
		}
	}
	_, found, err := b.Task(id)
	switch {
	case err != nil:
		return err
	case found:
		b.fail(fmt.Errorf("the id %s is in use", id))
	case !b.reserved[id]:
		b.fail(errIDHeld)
	}
	return b.failure
}

// putTask saves a task, which if it is new must have a free id, and keeps what is known true.
func (b *batchTxn) putTask(task, before *orderqueue.Record) (int64, error) {
	r, old := new(*task), before
	if before == nil {
		b.absent, old = r.ID, &orderqueue.Record{}
	}
	b.touched = true
	if _, err := b.keepTask(r, before); err != nil {
		return 0, err
	}
	b.tasks[r.ID] = &knownTask{record: r}
	for _, claim := range r.Claims() {
		b.claims[claim] = true
	}
	if !r.DueAt.IsZero() && r.DueAt.Before(b.nothingDueBefore) {
		b.nothingDueBefore = r.DueAt
	}
	if r.Status == orderqueue.StatusStale || old.Status == orderqueue.StatusStale || old.Damage != "" {
		b.noneStale = false
		clear(b.stale)
	}
	b.moveInLineup(r, old)
	return r.Seq, nil
}

// save sends the batch's writes and then the statements, in one round trip.
//
// It writes even for a batch that changed nothing. Such a batch may repeat an
// answer whose own commit timed out, and only a write waits for a synchronous
// standby to have that.
func (b *batchTxn) save(then ...sqldb.Statement) error {
	if err := b.finish(); err != nil {
		return err
	}
	query := "UPDATE queue_state SET cache_stamp = $1 WHERE id = 1"
	if b.appended {
		query += " RETURNING " + notify
	}
	b.kept = len(b.pending)
	return b.send(append([]sqldb.Statement{frequent(query, nil, b.cache.stamp)}, then...)...)
}

// notify wakes the gateways that listen, at the commit.
const notify = "pg_notify('orderonce', current_schema())"

// isPlain reports whether q asks for a page of the oldest tasks with its statuses, and for nothing else.
func isPlain(q orderqueue.TaskQuery, page stalePage) bool {
	return reflect.DeepEqual(q, orderqueue.TaskQuery{
		Filter: orderqueue.Filter{Statuses: q.Statuses, Site: page.site, Paging: page.paging}, OldestFirst: true,
	})
}
