package trading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
)

// ErrOtherAccount means that the journal was begun for another site or account.
var ErrOtherAccount = errors.New("the journal belongs to another account")

var errJournal = errors.New("the journal failed")

const (
	// A closed entry stays in memory for as long as a job may want it.
	keepClosed     = spotCheckAge + 24*time.Hour
	journalTimeout = 30 * time.Second
)

// journalCache is the journal's open and recent part, in memory. A change is made here
// and then saved. One that cannot be saved is kept and goes with the next save,
// so a full disk loses nothing while the process lives, and an order that was
// placed is still reported.
type journalCache struct {
	journal  Journal
	now      func() time.Time
	schedule schedule
	terms    Terms
	log      *slog.Logger
	saving   wait.Lock
	// posted is signalled when the outbox grows.
	posted wait.Signal

	mu      sync.Mutex
	loaded  bool
	head    Header
	entries map[string]*Entry // each is replaced, never changed
	// owners gives, by order number, the task in entries that has the order.
	owners  map[string]string
	outbox  []Message
	orphans map[string]bool
	unsaved Change
	// revisions counts the changes to all entries.
	revisions int
}

func newJournalCache(cfg Config, schedule schedule, now func() time.Time) *journalCache {
	return &journalCache{
		journal: cfg.Journal, now: now, schedule: schedule, terms: cfg.Shop.Terms(), log: cfg.Logger,
		saving: wait.NewLock(), posted: wait.NewSignal(),
	}
}

// load reads the journal, once, and binds a new one to the account.
func (c *journalCache) load(ctx context.Context, site, account string) error {
	if err := c.saving.Lock(ctx); err != nil {
		return err
	}
	defer c.saving.Unlock()
	if c.loaded {
		return nil
	}
	status, err := readJournal(ctx, c.journal, c.now().Add(-keepClosed))
	if err != nil {
		return err
	}
	header := status.Header
	if header.StartedAt.IsZero() {
		header.Site, header.Account, header.StartedAt = site, account, c.now()
		if err := c.journal.Commit(ctx, Change{Header: &header}); err != nil {
			return fmt.Errorf("%w: %w", errJournal, err)
		}
	}
	if header.Site != site || header.Account != account {
		return fmt.Errorf("%w: it is for account %q at %q, and this worker is for %q at %q",
			ErrOtherAccount, header.Account, header.Site, account, site)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.loaded, c.head, c.outbox = true, header, status.Outbox
	c.entries, c.owners, c.orphans = map[string]*Entry{}, map[string]string{}, map[string]bool{}
	for _, entry := range status.Open {
		c.putEntry(entry)
	}
	for _, orphan := range status.Orphans {
		c.orphans[orphan.Order.Number] = true
	}
	return nil
}

// save makes every change so far durable. A shutdown does not cut it short.
func (c *journalCache) save(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), journalTimeout)
	defer cancel()
	if err := c.saving.Lock(ctx); err != nil {
		return fmt.Errorf("%w: %w", errJournal, err)
	}
	defer c.saving.Unlock()

	c.mu.Lock()
	change := c.unsaved
	c.unsaved = Change{}
	c.mu.Unlock()
	if reflect.ValueOf(change).IsZero() {
		return nil
	}
	change.Entries = lastOfEach(change.Entries)
	if err := c.journal.Commit(ctx, change); err != nil {
		c.mu.Lock()
		c.unsaved = mergeChanges(change, c.unsaved)
		c.mu.Unlock()
		return fmt.Errorf("%w: %w", errJournal, err)
	}
	return nil
}

// trySave is save for a caller who goes on either way, as one who must report
// an order does. The change goes with the next save, and no task is leased until
// a save has worked.
func (c *journalCache) trySave(ctx context.Context) {
	if err := c.save(ctx); err != nil {
		c.log.Debug("a change waits for the next save", "error", err)
	}
}

func mergeChanges(first, then Change) Change {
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

func (c *journalCache) header() Header {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.head
}

func (c *journalCache) updateHeader(edit func(*Header)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	header := c.head
	edit(&header)
	c.setHead(header)
}

// setHead needs c.mu.
func (c *journalCache) setHead(header Header) {
	if !reflect.DeepEqual(header, c.head) {
		c.head, c.unsaved.Header = header, &header
	}
}

// recent returns the entry if it is in memory, and else a blank one.
func (c *journalCache) recent(taskID string) (Entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry, ok := c.entries[taskID]; ok {
		return entry.clone(), true
	}
	return Entry{TaskID: taskID}, false
}

// fetch is like recent, but also looks in the journal.
func (c *journalCache) fetch(ctx context.Context, taskID string) (Entry, bool, error) {
	if entry, ok := c.recent(taskID); ok {
		return entry, true, nil
	}
	entry, ok, err := c.journal.Entry(ctx, taskID)
	if err != nil {
		return Entry{}, false, fmt.Errorf("%w: %w", errJournal, err)
	}
	entry.TaskID = taskID
	return entry, ok, nil
}

// where returns the entries in memory that pass, ordered by task id. They are
// shared, and must not be changed.
func (c *journalCache) where(pass func(*Entry) bool) []*Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	var passed []*Entry
	for _, entry := range c.entries {
		if pass(entry) {
			passed = append(passed, entry)
		}
	}
	slices.SortFunc(passed, func(a, b *Entry) int { return strings.Compare(a.TaskID, b.TaskID) })
	return passed
}

// update applies a rule to a task's entry, and returns the result. The entry, its
// history, its messages and the header change as one, and are durable after the
// next save. It starts from the entry in memory, or from base if there is none.
// The rule runs under the cache's lock, so it must use only its draft.
func (c *journalCache) update(base Entry, rule func(*entryDraft)) Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.apply(c.current(base), rule)
}

// updateIfUnchanged is update for a rule that rests on something slow, such as a
// read of the shop, which began when the entry was as in base. It does nothing if
// the entry has changed since. A change of schedule alone does not count, or
// jobs that run at the same times could undo each other's work for ever.
func (c *journalCache) updateIfUnchanged(base Entry, rule func(*entryDraft)) (Entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	current := c.current(base)
	if current.revision != base.revision {
		return current.clone(), false
	}
	return c.apply(current, rule), true
}

// current needs c.mu.
func (c *journalCache) current(base Entry) Entry {
	if entry, ok := c.entries[base.TaskID]; ok {
		return *entry
	}
	return base
}

// apply needs c.mu.
func (c *journalCache) apply(before Entry, rule func(*entryDraft)) Entry {
	d := entryDraft{Entry: before.clone(), header: c.head, now: c.now(), schedule: c.schedule, terms: c.terms}
	d.apply(rule)
	// The change stands all the same: to drop it could hide an order.
	if from, to := before.phase(), d.phase(); !canMove(from, to) {
		c.log.Error("a change of phase that is not in the table", "task", d.TaskID, "from", from, "to", to)
	}
	if !reflect.DeepEqual(d.Entry, before) {
		if !reflect.DeepEqual(d.withoutSchedule(), before.withoutSchedule()) {
			c.revisions++
			d.revision = c.revisions
		}
		d.UpdatedAt = d.now
		c.putEntry(d.clone())
		stored := d.clone()
		stored.revision = 0
		c.unsaved.Entries = append(c.unsaved.Entries, stored)
	}
	c.unsaved.Transitions = append(c.unsaved.Transitions, d.transitions...)
	c.setHead(d.header)
	for _, message := range d.messages {
		c.post(message)
	}
	return d.Entry
}

// putEntry needs c.mu.
func (c *journalCache) putEntry(entry Entry) {
	if before := c.entries[entry.TaskID]; before != nil {
		for _, number := range before.numbers() {
			if c.owners[number] == entry.TaskID {
				delete(c.owners, number)
			}
		}
	}
	c.entries[entry.TaskID] = &entry
	for _, number := range entry.numbers() {
		c.owners[number] = entry.TaskID
	}
}

// owner returns the task in memory that has the order, or "".
func (c *journalCache) owner(number string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.owners[number]
}

// forgetOld drops from memory the closed entries that only a new lease could need.
func (c *journalCache) forgetOld() {
	horizon := c.now().Add(-keepClosed)
	if !c.saving.TryLock() {
		return
	}
	defer c.saving.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.unsaved.Entries) == 0 {
		maps.DeleteFunc(c.entries, func(_ string, e *Entry) bool { return !e.Open && e.UpdatedAt.Before(horizon) })
		maps.DeleteFunc(c.owners, func(_, taskID string) bool { return c.entries[taskID] == nil })
	}
}
