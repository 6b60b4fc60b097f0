package ordersql

import (
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
)

// cache holds the few rows that nearly every update reads. Each part is loaded
// on first use and written through. Whoever changes such a row also changes
// queue_state's cache_stamp, so a write by another store empties the cache.
type cache struct {
	stamp int64
	// contended is true if another store wrote just before the last batch.
	contended bool

	// lanes maps each lane to its task. It is nil until active is loaded.
	lanes  map[string]string
	active []orderqueue.ActiveTask
	// lent is true when a caller may still hold active.
	lent bool
	// records holds active tasks only.
	records map[string]*orderqueue.Record

	workers map[string][]orderqueue.Worker
	pauses  *[]orderqueue.Pause

	// remembered is what the last batch on PostgreSQL has left for the next, if anything.
	remembered *remembered
}

// maxCachedWorkers bounds the cache where workers take a new id at each start.
const maxCachedWorkers = 10_000

func (t *txn) Task(id string) (orderqueue.Record, bool, error) {
	if r, ok := t.cache.records[id]; ok {
		return *r, true, nil
	}
	if id != t.lastHead {
		// Most other ids are new, and the driver charges for each column of even an empty answer.
		if seq, err := t.number("SELECT seq FROM tasks WHERE task_id = ?", id); seq == 0 {
			t.absent = id
			return orderqueue.Record{}, false, err
		}
	}
	r, found, err := t.reader.Task(id)
	if !found && err == nil {
		t.absent = id
		if id == t.lastHead && id != "" {
			t.repairHeads()
		}
	}
	return r, found, err
}

func (t *txn) Active() ([]orderqueue.ActiveTask, error) {
	err := t.loadActive()
	t.cache.lent = true
	return slices.Clip(t.cache.active), err
}

func (t *txn) loadActive() error {
	if t.cache.lanes != nil {
		return nil
	}
	lanes := map[string]string{}
	active, err := t.active(lanes)
	if err == nil {
		t.cache.active, t.cache.lanes = active, lanes
	}
	return err
}

// cacheTask takes in a task that is active, or was.
func (t *txn) cacheTask(r, before *orderqueue.Record) {
	t.cacheEdits++
	c := t.cache
	if before != nil && before.Damage != "" {
		*c = cache{stamp: c.stamp}
		return
	}
	delete(c.records, r.ID)
	if r.Status.Active() {
		if c.records == nil {
			c.records = map[string]*orderqueue.Record{}
		}
		c.records[r.ID] = r
	}
	if c.lanes == nil {
		return
	}
	if before != nil {
		delete(c.lanes, before.Lane)
	}
	if c.lent {
		c.active, c.lent = append(make([]orderqueue.ActiveTask, 0, len(c.active)+1), c.active...), false
	}
	c.active = slices.DeleteFunc(c.active, func(a orderqueue.ActiveTask) bool { return a.TaskID == r.ID })
	if r.Status.Active() {
		c.active, c.lanes[r.Lane] = append(c.active, r.ActiveTask()), r.ID
	}
}

func (t *txn) Workers(id string) ([]orderqueue.Worker, error) {
	if workers, ok := t.cache.workers[id]; ok {
		return workers, nil
	}
	workers, err := t.reader.Workers(id)
	if err == nil {
		t.cache.putWorkers(id, workers)
	}
	return workers, err
}

func (c *cache) putWorkers(id string, workers []orderqueue.Worker) {
	if c.workers == nil || len(c.workers) >= maxCachedWorkers {
		c.workers = map[string][]orderqueue.Worker{}
	}
	c.workers[id] = workers
}

func (t *txn) Pauses() ([]orderqueue.Pause, error) {
	if t.cache.pauses == nil {
		pauses, err := t.reader.Pauses()
		if err != nil {
			return nil, err
		}
		t.cache.pauses = &pauses
	}
	return *t.cache.pauses, nil
}
