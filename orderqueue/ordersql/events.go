package ordersql

import (
	"encoding/json"
	"fmt"

	"github.com/orderonce/orderonce/orderqueue"
)

// A task's events are indexed by its Seq and not by its id. Ids are random, so
// an index on them would dirty another page for every event. An event for an
// id that has no task gets 0.

const insertEvents = "INSERT INTO task_events (seq, type, task_id, at, data_json, task_seq) "

// eventRows looks the task up if its Seq is NULL.
var eventRows = &table{
	one: insertEvents + "VALUES (?1, ?2, ?3, ?4, ?5, " + fmt.Sprintf(seqOfTask, "?6", "?3") + ")",
	many: insertEvents + "SELECT e.seq, e.type, e.id, e.at, e.data, " + fmt.Sprintf(seqOfTask, "e.task", "e.id") +
		" FROM " + unnest("itttti") + " AS e (seq, type, id, at, data, task)",
}

const seqOfTask = "CASE WHEN %[2]s IS NOT NULL THEN coalesce(%[1]s, (SELECT seq FROM tasks WHERE task_id = %[2]s), 0) END"

func (t *txn) AppendEvents(events []orderqueue.Event) error {
	for i := range events {
		e := &events[i]
		t.lastEvent++
		t.appended = true
		var task any
		if e.TaskID == t.lastPut.id {
			task = t.lastPut.seq
		}
		t.put(eventRows, t.lastEvent, string(e.Type), nullText(e.TaskID), nullTime(e.At), t.encode(&e.Data), task)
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
	const columns, order = "SELECT seq, type, task_id, at, data_json FROM ", " ORDER BY seq"
	page := from + w.String() + order + w.page(f.Limit, 0)
	if f.MaxBytes > 0 {
		seqs := withinBytes("SELECT seq FROM "+page, "task_events", "octet_length(data_json)", order, f.MaxBytes, &w)
		page = "task_events WHERE seq IN (" + seqs + ")" + order
	}
	err = r.query(columns+page, w.args, func(v row) {
		e := orderqueue.Event{Seq: v.integer(0), Type: orderqueue.EventType(v.text(1)), TaskID: v.text(2), At: v.time(3)}
		// An event whose data is damaged still has its type and its task, and the feed goes on.
		_ = json.Unmarshal([]byte(v.text(4)), &e.Data)
		events = append(events, e)
	})
	return events, err
}
