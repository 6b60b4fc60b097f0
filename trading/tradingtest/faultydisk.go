package tradingtest

import (
	"context"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

// Journal wraps any journal in the process's faults.
func (p *Process) Journal(journal trading.Journal) trading.Journal {
	if prunable, ok := journal.(trading.PrunableJournal); ok {
		return faultyPrunableJournal{faultyJournal{journal, p}, prunable}
	}
	return faultyJournal{journal, p}
}

type faultyJournal struct {
	journal trading.Journal
	p       *Process
}

func (j faultyJournal) Header(ctx context.Context) (trading.Header, error) {
	return callWithFaults(ctx, j.p, Call{Op: OpReadJournal}, j.journal.Header)
}

func (j faultyJournal) Entry(ctx context.Context, taskID string) (trading.Entry, bool, error) {
	type answer struct {
		entry trading.Entry
		found bool
	}
	a, err := callWithFaults(ctx, j.p, Call{Op: OpReadJournal, TaskID: taskID}, func(ctx context.Context) (answer, error) {
		entry, found, err := j.journal.Entry(ctx, taskID)
		return answer{entry, found}, err
	})
	return a.entry, a.found, err
}

func (j faultyJournal) Entries(ctx context.Context, since time.Time) ([]trading.Entry, error) {
	return sendWithFaults(ctx, j.p, Call{Op: OpReadJournal}, j.journal.Entries, since)
}

func (j faultyJournal) Transitions(ctx context.Context, taskID string) ([]trading.Transition, error) {
	return sendWithFaults(ctx, j.p, Call{Op: OpReadJournal, TaskID: taskID}, j.journal.Transitions, taskID)
}

func (j faultyJournal) Outbox(ctx context.Context) ([]trading.Message, error) {
	return callWithFaults(ctx, j.p, Call{Op: OpReadJournal}, j.journal.Outbox)
}

func (j faultyJournal) Orphans(ctx context.Context) ([]trading.Orphan, error) {
	return callWithFaults(ctx, j.p, Call{Op: OpReadJournal}, j.journal.Orphans)
}

func (j faultyJournal) Commit(ctx context.Context, change trading.Change) error {
	call := Call{Op: OpCommit, Change: &change}
	if len(change.Entries) == 1 {
		call.TaskID = change.Entries[0].TaskID
	}
	return callErrWithFaults(ctx, j.p, call, func(ctx context.Context) error { return j.journal.Commit(ctx, change) })
}

type faultyPrunableJournal struct {
	faultyJournal
	prunable trading.PrunableJournal
}

func (j faultyPrunableJournal) ClosedEntries(ctx context.Context, before time.Time, afterID string, limit int) ([]trading.Entry, error) {
	return callWithFaults(ctx, j.p, Call{Op: OpReadJournal}, func(ctx context.Context) ([]trading.Entry, error) {
		return j.prunable.ClosedEntries(ctx, before, afterID, limit)
	})
}

func (j faultyPrunableJournal) DeleteTransitions(ctx context.Context, taskID string) error {
	call := Call{Op: OpCommit, TaskID: taskID, Change: &trading.Change{}}
	return callErrWithFaults(ctx, j.p, call, func(ctx context.Context) error { return j.prunable.DeleteTransitions(ctx, taskID) })
}

// Evidence wraps any evidence store in the process's faults. Save has no
// context, so a hang there lasts until the process crashes.
func (p *Process) Evidence(store trading.Evidence) trading.Evidence {
	if prunable, ok := store.(trading.PrunableEvidence); ok {
		return faultyPrunableEvidence{faultyEvidence{store, p}, prunable}
	}
	return faultyEvidence{store, p}
}

type faultyEvidence struct {
	store trading.Evidence
	p     *Process
}

func (e faultyEvidence) Save(taskID string, step evidence.Step) (evidence.Record, error) {
	return callWithFaults(context.Background(), e.p, Call{Op: OpSaveEvidence, TaskID: taskID}, func(context.Context) (evidence.Record, error) {
		return e.store.Save(taskID, step)
	})
}

type faultyPrunableEvidence struct {
	faultyEvidence
	prunable trading.PrunableEvidence
}

func (e faultyPrunableEvidence) Remove(taskID string) error {
	return callErrWithFaults(context.Background(), e.p, Call{Op: OpSaveEvidence, TaskID: taskID}, func(context.Context) error {
		return e.prunable.Remove(taskID)
	})
}
