package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
)

// state is all that the store holds.
type state struct {
	tasks   map[string]orderqueue.Record
	workers map[string]orderqueue.Worker
	alerts  map[int64]orderqueue.Alert
	events  []orderqueue.Event
	pauses  []orderqueue.Pause
}

func newState() *state {
	return &state{tasks: map[string]orderqueue.Record{}, workers: map[string]orderqueue.Worker{}, alerts: map[int64]orderqueue.Alert{}}
}

// clone need not copy deeply, since the queue changes nothing that it shares with a store.
func (s *state) clone() *state {
	return &state{maps.Clone(s.tasks), maps.Clone(s.workers), maps.Clone(s.alerts), slices.Clip(s.events), s.pauses}
}

// change is one write, as the file keeps it. Exactly one field is set.
type change struct {
	Task   *orderqueue.Record `json:"task,omitzero"`
	Worker *orderqueue.Worker `json:"worker,omitzero"`
	Alert  *orderqueue.Alert  `json:"alert,omitzero"`
	Event  *orderqueue.Event  `json:"event,omitzero"`
	Pauses []orderqueue.Pause `json:"pauses,omitzero"`
}

func (s *state) apply(c change) {
	switch {
	case c.Task != nil:
		s.tasks[c.Task.ID] = *c.Task
	case c.Worker != nil:
		s.workers[c.Worker.WorkerID] = *c.Worker
	case c.Alert != nil:
		s.alerts[c.Alert.ID] = *c.Alert
	case c.Event != nil:
		s.events = append(s.events, *c.Event)
	case c.Pauses != nil:
		s.pauses = c.Pauses
	}
}

// tx writes to its own copy of the state, so a rollback only has to drop it.
// Nothing is ever deleted, which makes each next number a count plus one.
type tx struct {
	*state
	changes []change
}

func (t *tx) write(c change) {
	t.apply(c)
	t.changes = append(t.changes, c)
}

func (t *tx) PutTask(r, before *orderqueue.Record) (int64, error) {
	for _, other := range t.tasks {
		if r.Lane != "" && other.Lane == r.Lane && other.ID != r.ID {
			return 0, fmt.Errorf("task %s holds lane %s", other.ID, r.Lane)
		}
	}
	saved := *r
	if before == nil {
		if _, taken := t.tasks[r.ID]; taken {
			return 0, fmt.Errorf("task %s exists", r.ID)
		}
		saved.Seq = int64(len(t.tasks)) + 1
	}
	t.write(change{Task: &saved})
	return saved.Seq, nil
}

func (t *tx) AppendEvents(events []orderqueue.Event) error {
	for _, e := range events {
		e.Seq = int64(len(t.events)) + 1
		t.write(change{Event: &e})
	}
	return nil
}

func (t *tx) PutWorker(w orderqueue.Worker) error {
	t.write(change{Worker: &w})
	return nil
}

func (t *tx) PutAlert(a orderqueue.Alert) (int64, error) {
	if a.ID == 0 {
		a.ID = int64(len(t.alerts)) + 1
	}
	t.write(change{Alert: &a})
	return a.ID, nil
}

func (t *tx) PutPauses(pauses []orderqueue.Pause) error {
	t.write(change{Pauses: append([]orderqueue.Pause{}, pauses...)}) // not nil, which would be no change
	return nil
}
