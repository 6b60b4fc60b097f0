package orderqueue

import "github.com/orderonce/orderonce/internal/coded"

// EraserReader is the [Reader] of a store that can redact and prune.
type EraserReader interface {
	Reader
	// PrunedThrough returns the highest Seq that was deleted from the events, or 0.
	PrunedThrough() (int64, error)
	// AlertEvents returns the events of an alert that concerns no task. It may be slow.
	AlertEvents(a Alert) ([]Event, error)
}

// EraserTx is the [Tx] of a store that can redact and prune. [Queue.Redact] and
// [Config.Retention] need it, and an [EraserReader] in each View. A row that is
// not there is no error, and a deleted Seq or ID is never given out again.
type EraserTx interface {
	Tx
	// ReplaceEvents saves the Data of each event under its Seq.
	ReplaceEvents(events []Event) error
	// DropCopies removes any text of a task that the store keeps beside its record.
	DropCopies(taskID string) error
	DeleteEvents(seqs []int64) error
	DeleteAlerts(ids []int64) error
	DeleteWorker(id string) error
}

var errCannotErase = coded.New(coded.NotAllowed,
	"this store can neither redact nor prune: its transactions do not implement orderqueue.EraserTx and orderqueue.EraserReader")

func (t *txn) eraser() (EraserTx, error) {
	eraser, ok := t.Tx.(EraserTx)
	if !ok {
		return nil, errCannotErase
	}
	return eraser, nil
}

// prunedThrough is 0 for a store that deletes nothing.
func prunedThrough(r Reader) (int64, error) {
	if reader, ok := r.(EraserReader); ok {
		return reader.PrunedThrough()
	}
	return 0, nil
}
