package ordersql

import (
	"encoding/json"
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
)

var (
	_ orderqueue.EraserReader = reader{}
	_ orderqueue.EraserTx     = (*txn)(nil)
	_ orderqueue.EraserTx     = (*batchTxn)(nil)
)

var replacedEvents = &table{
	one: "UPDATE task_events SET data_json = ?2 WHERE seq = ?1",
	many: "UPDATE task_events SET data_json = e.data FROM " + unnest("it") +
		" AS e (seq, data) WHERE task_events.seq = e.seq",
	key: 1,
}

func (r reader) PrunedThrough() (int64, error) {
	return r.number("SELECT pruned_event FROM queue_state WHERE id = 1")
}

// AlertEvents has no index, which every event would have to pay for.
func (r reader) AlertEvents(a orderqueue.Alert) (events []orderqueue.Event, err error) {
	const query = "SELECT seq, type, at, data_json FROM task_events WHERE task_id IS NULL AND at IN (?, ?, ?) ORDER BY seq"
	err = r.query(query, []any{nullTime(a.RaisedAt), nullTime(a.AckedAt), nullTime(a.EndedAt)}, func(v row) {
		e := orderqueue.Event{Seq: v.integer(0), Type: orderqueue.EventType(v.text(1)), At: v.time(2)}
		if json.Unmarshal([]byte(v.text(3)), &e.Data) == nil && e.Data.Alert != nil && e.Data.Alert.ID == a.ID {
			events = append(events, e)
		}
	})
	return events, err
}

func (t *txn) ReplaceEvents(events []orderqueue.Event) error {
	for i := range events {
		t.put(replacedEvents, events[i].Seq, t.encode(&events[i].Data))
	}
	return t.failure
}

func (t *txn) DropCopies(taskID string) error {
	t.exec("UPDATE tasks SET damaged_json = NULL WHERE task_id = ? AND damaged_json IS NOT NULL", taskID)
	// A record that was damaged has lost its reports, so saving it does not reach these rows.
	t.exec("UPDATE task_reports SET detail = NULL, evidence_ref = NULL WHERE task_id = ? AND coalesce(detail, evidence_ref) IS NOT NULL", taskID)
	return t.failure
}

func (t *txn) DeleteEvents(seqs []int64) error {
	return t.deleteNumbered("task_events WHERE seq", seqs, "pruned_event", "event_floor")
}

func (t *txn) DeleteAlerts(ids []int64) error {
	return t.deleteNumbered("queue_alerts WHERE id", ids, "pruned_alert")
}

// deleteNumbered raises the floors, which are columns of queue_state, to the
// highest of the numbers.
func (t *txn) deleteNumbered(tableAndKey string, numbers []int64, floors ...string) error {
	if len(numbers) == 0 {
		return t.failure
	}
	args := make([]any, len(numbers))
	for i, n := range numbers {
		args[i] = n
	}
	t.exec("DELETE FROM "+tableAndKey+" IN ("+marks(len(args))+")", args...)
	highest := slices.Max(numbers)
	for _, floor := range floors {
		t.exec("UPDATE queue_state SET "+floor+" = ? WHERE "+floor+" < ?", highest, highest)
	}
	return t.failure
}

func (t *txn) DeleteWorker(id string) error {
	t.exec("DELETE FROM workers WHERE worker_id = ?", id)
	t.cacheEdits++
	delete(t.cache.workers, id)
	delete(t.cache.workers, "")
	return t.failure
}
