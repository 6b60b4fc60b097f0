package trading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrOtherAccount means that the journal was begun for another site or account.
var ErrOtherAccount = errors.New("the journal belongs to another account")

var errJournal = errors.New("the journal failed")

const (
	// A closed entry stays in memory for as long as a job may want it.
	keepClosed     = spotCheckAge + 24*time.Hour
	journalTimeout = 30 * time.Second
)

// book is the journal's open and recent part, in memory. A change is made here
// and then saved. One that cannot be saved is kept and goes with the next save,
// so a full disk loses nothing while the process lives, and an order that was
// placed is still reported.
type book struct {
	journal Journal
	now     func() time.Time
	saving  turn
	// posted is signalled when the outbox grows.
	posted chan struct{}

	mu      sync.Mutex
	loaded  bool
	header  Header
	entries map[string]*Entry // each is replaced, never changed
	// owners gives, by order number, the task in entries that has the order.
	owners  map[string]string
	outbox  []Message
	orphans map[string]bool
	unsaved Change
}

// load reads the journal, once, and binds a new one to the account.
func (b *book) load(ctx context.Context, site, account string) error {
	if err := b.saving.take(ctx); err != nil {
		return err
	}
	defer b.saving.give()
	if b.loaded {
		return nil
	}
	status, err := readJournal(ctx, b.journal, b.now().Add(-keepClosed))
	if err != nil {
		return err
	}
	header := status.Header
	if header.StartedAt.IsZero() {
		header.Site, header.Account, header.StartedAt = site, account, b.now()
		if err := b.journal.Commit(ctx, Change{Header: &header}); err != nil {
			return fmt.Errorf("%w: %w", errJournal, err)
		}
	}
	if header.Site != site || header.Account != account {
		return fmt.Errorf("%w: it is for account %q at %q, and this worker is for %q at %q",
			ErrOtherAccount, header.Account, header.Site, account, site)
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.loaded, b.header, b.outbox = true, header, status.Outbox
	b.entries, b.owners, b.orphans = map[string]*Entry{}, map[string]string{}, map[string]bool{}
	for _, entry := range status.Open {
		b.keep(entry)
	}
	for _, orphan := range status.Orphans {
		b.orphans[orphan.Order.Number] = true
	}
	return nil
}

// save makes every change so far durable. A shutdown does not cut it short.
func (b *book) save(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), journalTimeout)
	defer cancel()
	if err := b.saving.take(ctx); err != nil {
		return fmt.Errorf("%w: %w", errJournal, err)
	}
	defer b.saving.give()

	b.mu.Lock()
	change := b.unsaved
	b.unsaved = Change{}
	b.mu.Unlock()
	if reflect.ValueOf(change).IsZero() {
		return nil
	}
	change.Entries = lastOfEach(change.Entries)
	if err := b.journal.Commit(ctx, change); err != nil {
		b.mu.Lock()
		b.unsaved = joined(change, b.unsaved)
		b.mu.Unlock()
		return fmt.Errorf("%w: %w", errJournal, err)
	}
	return nil
}

func joined(first, then Change) Change {
	return Change{
		Header:      cmp.Or(then.Header, first.Header),
		Entries:     append(first.Entries, then.Entries...),
		Transitions: append(first.Transitions, then.Transitions...),
		Messages:    append(first.Messages, then.Messages...),
		Delivered:   append(first.Delivered, then.Delivered...),
		Orphans:     append(first.Orphans, then.Orphans...),
	}
}

// lastOfEach keeps the newest form of each entry.
func lastOfEach(entries []Entry) []Entry {
	places := make(map[string]int, len(entries))
	kept := entries[:0]
	for _, entry := range entries {
		if i, ok := places[entry.TaskID]; ok {
			kept[i] = entry
		} else {
			places[entry.TaskID], kept = len(kept), append(kept, entry)
		}
	}
	return kept
}

func (b *book) head() Header {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.header
}

func (b *book) editHead(edit func(*Header)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	header := b.header
	edit(&header)
	b.setHead(header)
}

// setHead needs b.mu.
func (b *book) setHead(header Header) {
	if !reflect.DeepEqual(header, b.header) {
		b.header, b.unsaved.Header = header, &header
	}
}

// recent returns the entry if it is in memory, and else a blank one.
func (b *book) recent(taskID string) (Entry, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if entry, ok := b.entries[taskID]; ok {
		return entry.clone(), true
	}
	return Entry{TaskID: taskID}, false
}

// fetch is like recent, but also looks in the journal.
func (b *book) fetch(ctx context.Context, taskID string) (Entry, bool, error) {
	if entry, ok := b.recent(taskID); ok {
		return entry, true, nil
	}
	entry, ok, err := b.journal.Entry(ctx, taskID)
	if err != nil {
		return Entry{}, false, fmt.Errorf("%w: %w", errJournal, err)
	}
	entry.TaskID = taskID
	return entry, ok, nil
}

// where returns the entries in memory that pass, ordered by task id. They are
// shared, and must not be changed.
func (b *book) where(pass func(*Entry) bool) []*Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	var passed []*Entry
	for _, entry := range b.entries {
		if pass(entry) {
			passed = append(passed, entry)
		}
	}
	slices.SortFunc(passed, func(a, b *Entry) int { return strings.Compare(a.TaskID, b.TaskID) })
	return passed
}

// edit changes a task's entry, with its history, its messages and the header, as
// one. It starts from the entry in memory, or from base if there is none, and
// returns the result. The change is durable after the next save. The function
// runs under the book's lock, so it must use only its draft.
func (b *book) edit(base Entry, edit func(*draft)) Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	if current, ok := b.entries[base.TaskID]; ok {
		base = *current
	}
	d := draft{Entry: base.clone(), header: b.header, now: b.now()}
	edit(&d)
	d.Open = d.Working || d.PageOpen || !d.SearchAt.IsZero() || !d.LookAt.IsZero()
	if !reflect.DeepEqual(d.Entry, base) {
		d.UpdatedAt = d.now
		b.keep(d.clone())
		b.unsaved.Entries = append(b.unsaved.Entries, d.clone())
	}
	b.unsaved.Transitions = append(b.unsaved.Transitions, d.transitions...)
	b.setHead(d.header)
	for _, message := range d.messages {
		b.post(message)
	}
	return d.Entry
}

// keep needs b.mu.
func (b *book) keep(entry Entry) {
	b.entries[entry.TaskID] = &entry
	for _, number := range entry.numbers() {
		b.owners[number] = entry.TaskID
	}
}

// owner returns the task in memory that has the order, or "".
func (b *book) owner(number string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.owners[number]
}

// post needs b.mu.
func (b *book) post(message Message) {
	header := b.header
	header.LastMessage++
	b.setHead(header)
	message.Seq, message.At = header.LastMessage, b.now()
	b.outbox = append(b.outbox, message)
	b.unsaved.Messages = append(b.unsaved.Messages, message)
	signal(b.posted)
}

// forgetOld drops from memory the closed entries that only a new lease could need.
func (b *book) forgetOld() {
	horizon := b.now().Add(-keepClosed)
	if !b.saving.try() {
		return
	}
	defer b.saving.give()
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.unsaved.Entries) == 0 {
		maps.DeleteFunc(b.entries, func(_ string, e *Entry) bool { return !e.Open && e.UpdatedAt.Before(horizon) })
		maps.DeleteFunc(b.owners, func(_, taskID string) bool { return b.entries[taskID] == nil })
	}
}
