package ordersql

import (
	"encoding/json"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

const (
	selectWorkers = "SELECT worker_id, last_seen_at, registration_json FROM workers"
	selectPauses  = "SELECT account, since FROM queue_pauses ORDER BY place"
)

var workerRows = insertInto("workers", "ttt", 1,
	"ON CONFLICT (worker_id) DO UPDATE SET last_seen_at = excluded.last_seen_at, registration_json = excluded.registration_json")

func (r reader) Workers(id string) (workers []orderqueue.Worker, err error) {
	var w where
	w.addIf("worker_id = ?", nullText(id))
	err = r.query(selectWorkers+w.String()+" ORDER BY worker_id", w.args, func(v row) { workers = append(workers, decodeWorker(v)) })
	return workers, err
}

func decodeWorker(v row) orderqueue.Worker {
	worker := orderqueue.Worker{LastSeenAt: v.time(1)}
	// The worker's next registration replaces a damaged one.
	_ = json.Unmarshal([]byte(v.text(2)), &worker.Registration)
	worker.WorkerID = v.text(0)
	return worker
}

func (t *txn) PutWorker(w orderqueue.Worker) error {
	t.put(workerRows, w.WorkerID, sqldb.FormatTime(w.LastSeenAt), t.encode(&w.Registration))
	t.cacheEdits++
	t.cache.putWorkers(w.WorkerID, []orderqueue.Worker{{Registration: w.Registration, LastSeenAt: w.LastSeenAt}})
	delete(t.cache.workers, "")
	return t.failure
}

func (r reader) Pauses() (pauses []orderqueue.Pause, err error) {
	err = r.query(selectPauses, nil, func(v row) { pauses = append(pauses, decodePause(v)) })
	return pauses, err
}

func decodePause(v row) orderqueue.Pause {
	return orderqueue.Pause{Account: v.text(0), Since: v.time(1)}
}

func (t *txn) PutPauses(pauses []orderqueue.Pause) error {
	t.exec("DELETE FROM queue_pauses")
	for i, p := range pauses {
		t.exec("INSERT INTO queue_pauses VALUES (?, ?, ?)", int64(i), p.Account, nullTime(p.Since))
	}
	t.cacheEdits++
	t.cache.pauses = &pauses
	return t.failure
}
