package ordersql

import (
	"encoding/json"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

func (r reader) Workers(id string) (workers []orderqueue.Worker, err error) {
	var w where
	w.addIf("worker_id = ?", nullText(id))
	err = r.query("SELECT worker_id, last_seen_at, registration_json FROM workers"+w.String()+" ORDER BY worker_id", w.args, func(v row) {
		worker := orderqueue.Worker{LastSeenAt: v.time(1)}
		// The worker's next registration replaces a damaged one.
		_ = json.Unmarshal([]byte(v.text(2)), &worker.Registration)
		worker.WorkerID = v.text(0)
		workers = append(workers, worker)
	})
	return workers, err
}

func (t *txn) PutWorker(w orderqueue.Worker) error {
	t.exec(`INSERT INTO workers VALUES (?, ?, ?) ON CONFLICT (worker_id)
		DO UPDATE SET last_seen_at = excluded.last_seen_at, registration_json = excluded.registration_json`,
		w.WorkerID, sqldb.FormatTime(w.LastSeenAt), t.encode(&w.Registration))
	t.cacheEdits++
	t.cache.putWorkers(w.WorkerID, []orderqueue.Worker{{Registration: w.Registration, LastSeenAt: w.LastSeenAt}})
	delete(t.cache.workers, "")
	return t.failure
}

func (r reader) Pauses() (pauses []orderqueue.Pause, err error) {
	err = r.query("SELECT account, since FROM queue_pauses ORDER BY place", nil, func(v row) {
		pauses = append(pauses, orderqueue.Pause{Account: v.text(0), Since: v.time(1)})
	})
	return pauses, err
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
