package ordersql

import (
	"encoding/json"

	"github.com/orderonce/orderonce/orderqueue"
)

// A task's events are indexed by its Seq and not by its id. Ids are random, so
// an index on them would dirty another page for every event. An event for an
// id that has no task gets 0.

func (t *txn) AppendEvents(events []orderqueue.Event) error {
	const insert = "INSERT INTO task_events (seq, type, task_id, at, data_json, task_seq) VALUES (?, ?, ?, ?, ?, "
	for i := range events {
		e := &events[i]
		t.lastEvent++
		t.appended = true
		query, task := insert+"?)", any(nil)
		switch e.TaskID {
		case "":
		case t.lastPut.id:
			task = t.lastPut.seq
		default:
			query, task = insert+"coalesce((SELECT seq FROM tasks WHERE task_id = ?), 0))", e.TaskID
		}
		t.exec(query, t.lastEvent, string(e.Type), nullText(e.TaskID), nullTime(e.At), t.encode(&e.Data), task)
	}
	return t.failure
}

func (r reader) Events(f orderqueue.EventFilter) (events []orderqueue.Event, err error) {
	var w where
	from := "task_events"
	w.add("seq > ?", f.After)
	if f.TaskID != "" {
		seq, err := r.number("SELECT seq FROM tasks WHERE task_id = ?", f.TaskID)
		if err != nil {
			return nil, err
		}
		w.add("task_seq IN (0, ?) AND task_seq IS NOT NULL AND task_id = ?", seq, f.TaskID)
		if !r.postgres {
			from += " INDEXED BY idx_task_events_task"
		}
	}
	query := "SELECT seq, type, task_id, at, data_json FROM " + from + w.String() + " ORDER BY seq" + w.page(f.Limit, 0)
	err = r.query(query, w.args, func(v row) {
		e := orderqueue.Event{Seq: v.integer(0), Type: orderqueue.EventType(v.text(1)), TaskID: v.text(2), At: v.time(3)}
		// An event whose data is damaged still has its type and its task, and the feed goes on.
		_ = json.Unmarshal([]byte(v.text(4)), &e.Data)
		events = append(events, e)
	})
	return events, err
}
