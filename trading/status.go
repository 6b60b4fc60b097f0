package trading

import (
	"context"
	"fmt"
	"time"
)

// Status is what a journal says about its worker.
type Status struct {
	Header
	// Open has the tasks for which the worker still has something to do.
	Open []Entry `json:"open"`
	// Outbox has what the gateway has not yet taken, parked messages included.
	Outbox  []Message `json:"outbox"`
	Orphans []Orphan  `json:"orphans"`
}

// ReadStatus reads a worker's status from its journal. It writes nothing, so it
// works beside a running worker.
func ReadStatus(ctx context.Context, journal Journal) (Status, error) {
	never := time.Date(2200, time.January, 1, 0, 0, 0, 0, time.UTC)
	return readJournal(ctx, journal, never)
}

// readJournal also puts in Open the closed entries that changed since the given time.
func readJournal(ctx context.Context, journal Journal, since time.Time) (Status, error) {
	var (
		status Status
		err    error
	)
	status.Header, err = journal.Header(ctx)
	if err != nil {
		return Status{}, fmt.Errorf("read the journal's header: %w", err)
	}
	status.Open, err = journal.Entries(ctx, since)
	if err != nil {
		return Status{}, fmt.Errorf("read the journal's entries: %w", err)
	}
	status.Outbox, err = journal.Outbox(ctx)
	if err != nil {
		return Status{}, fmt.Errorf("read the journal's outbox: %w", err)
	}
	status.Orphans, err = journal.Orphans(ctx)
	if err != nil {
		return Status{}, fmt.Errorf("read the journal's orphans: %w", err)
	}
	return status, nil
}
