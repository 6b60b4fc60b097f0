package tradingtest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/orderonce/orderonce/trading"
)

// Journal is a [trading.Journal] in memory. It keeps its records as JSON, so
// that a restarted worker gets back only what a disk would give it. To lose the
// journal, make a new one.
type Journal struct {
	mu          sync.Mutex
	header      []byte
	entries     map[string][]byte
	transitions map[string]map[int][]byte
	outbox      map[int64][]byte
	orphans     map[string][]byte
}

// NewJournal returns an empty journal.
func NewJournal() *Journal {
	return &Journal{
		header: []byte("{}"), entries: map[string][]byte{}, transitions: map[string]map[int][]byte{},
		outbox: map[int64][]byte{}, orphans: map[string][]byte{},
	}
}

// Header returns the header.
func (j *Journal) Header(ctx context.Context) (header trading.Header, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	err = cmp.Or(ctx.Err(), json.Unmarshal(j.header, &header))
	return header, err
}

// Entry returns a task's entry.
func (j *Journal) Entry(ctx context.Context, taskID string) (entry trading.Entry, found bool, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	data, found := j.entries[taskID]
	if found {
		err = json.Unmarshal(data, &entry)
	}
	return entry, found, cmp.Or(ctx.Err(), err)
}

// Entries returns the open and the recent entries.
func (j *Journal) Entries(ctx context.Context, since time.Time) ([]trading.Entry, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	entries, err := decodeAll[trading.Entry](ctx, j.entries)
	return slices.DeleteFunc(entries, func(e trading.Entry) bool { return !e.Open && e.UpdatedAt.Before(since) }), err
}

// ClosedEntries returns a page of the entries that are closed and old.
func (j *Journal) ClosedEntries(ctx context.Context, before time.Time, afterID string, limit int) ([]trading.Entry, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	entries, err := decodeAll[trading.Entry](ctx, j.entries)
	entries = slices.DeleteFunc(entries, func(e trading.Entry) bool { return e.Open || !e.UpdatedAt.Before(before) || e.TaskID <= afterID })
	return entries[:min(len(entries), limit)], err
}

// DeleteTransitions deletes a task's transitions.
func (j *Journal) DeleteTransitions(ctx context.Context, taskID string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.transitions, taskID)
	return nil
}

// Transitions returns a task's transitions.
func (j *Journal) Transitions(ctx context.Context, taskID string) ([]trading.Transition, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return decodeAll[trading.Transition](ctx, j.transitions[taskID])
}

// Outbox returns the messages.
func (j *Journal) Outbox(ctx context.Context) ([]trading.Message, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return decodeAll[trading.Message](ctx, j.outbox)
}

// Orphans returns the orphans.
func (j *Journal) Orphans(ctx context.Context) ([]trading.Orphan, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return decodeAll[trading.Orphan](ctx, j.orphans)
}

// Commit applies the whole change, or none of it.
func (j *Journal) Commit(ctx context.Context, change trading.Change) error {
	header, headerErr := json.Marshal(change.Header)
	entries, entriesErr := encodeAll(change.Entries)
	transitions, transitionsErr := encodeAll(change.Transitions)
	messages, messagesErr := encodeAll(change.Messages)
	orphans, orphansErr := encodeAll(change.Orphans)
	if err := errors.Join(ctx.Err(), headerErr, entriesErr, transitionsErr, messagesErr, orphansErr); err != nil {
		return err
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	if change.Header != nil {
		j.header = header
	}
	for i, entry := range change.Entries {
		j.entries[entry.TaskID] = entries[i]
	}
	for i, transition := range change.Transitions {
		if j.transitions[transition.TaskID] == nil {
			j.transitions[transition.TaskID] = map[int][]byte{}
		}
		j.transitions[transition.TaskID][transition.Seq] = transitions[i]
	}
	for i, message := range change.Messages {
		j.outbox[message.Seq] = messages[i]
	}
	for _, seq := range change.Delivered {
		delete(j.outbox, seq)
	}
	for i, orphan := range change.Orphans {
		j.orphans[orphan.Order.Number] = orphans[i]
	}
	return nil
}

func encodeAll[Record any](records []Record) (encoded [][]byte, err error) {
	encoded = make([][]byte, len(records))
	for i := range records {
		encoded[i], err = json.Marshal(&records[i])
		if err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

func decodeAll[Record any, Key cmp.Ordered](ctx context.Context, table map[Key][]byte) ([]Record, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	records := make([]Record, len(table))
	for i, key := range slices.Sorted(maps.Keys(table)) {
		if err := json.Unmarshal(table[key], &records[i]); err != nil {
			return nil, err
		}
	}
	return records, nil
}
