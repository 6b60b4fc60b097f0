package trading

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/periodic"
	"github.com/orderonce/orderonce/orderqueue"
)

// MinKeep is 8 days, the least [Config.KeepJournal] and [Config.KeepEvidence]. Until then,
// the worker may still check a task's order, and tells it from other orders by its entry.
const MinKeep = keepClosed

// PrunableJournal is a [Journal] to which [Config.KeepJournal] can apply. No entry is
// ever deleted, since it may be the only record of a press.
type PrunableJournal interface {
	Journal
	// ClosedEntries returns, ordered by task id, the first limit entries that are not
	// Open, whose UpdatedAt is before the time, and whose id sorts after afterID.
	ClosedEntries(ctx context.Context, before time.Time, afterID string, limit int) ([]Entry, error)
	// DeleteTransitions deletes a task's transitions, if it has any.
	DeleteTransitions(ctx context.Context, taskID string) error
}

// PrunableEvidence is an [Evidence] to which [Config.KeepEvidence] can apply.
type PrunableEvidence interface {
	Evidence
	// Remove deletes a task's steps, if it has any.
	Remove(taskID string) error
}

func (c Config) checkRetention() error {
	_, prunesJournal := c.Journal.(PrunableJournal)
	_, prunesEvidence := c.Evidence.(PrunableEvidence)
	switch {
	case c.KeepJournal != 0 && c.KeepJournal < MinKeep:
		return fmt.Errorf("Config.KeepJournal is %s: it must be at least %s", c.KeepJournal, MinKeep)
	case c.KeepEvidence != 0 && c.KeepEvidence < MinKeep:
		return fmt.Errorf("Config.KeepEvidence is %s: it must be at least %s", c.KeepEvidence, MinKeep)
	case (c.KeepJournal != 0 || c.KeepEvidence != 0) && !prunesJournal:
		return fmt.Errorf("Config.Journal is a %T: KeepJournal and KeepEvidence need a trading.PrunableJournal", c.Journal)
	case c.KeepEvidence != 0 && !prunesEvidence:
		return fmt.Errorf("Config.Evidence is a %T: KeepEvidence needs a trading.PrunableEvidence", c.Evidence)
	}
	return nil
}

// pruner applies KeepJournal and KeepEvidence.
type pruner struct {
	keepJournal, keepEvidence time.Duration

	stored   PrunableJournal
	evidence PrunableEvidence
	journal  *journalCache
	gateway  *gatewayLink
	now      func() time.Time
}

func newPruner(cfg Config, journal *journalCache, gateway *gatewayLink, now func() time.Time) *pruner {
	p := &pruner{keepJournal: cfg.KeepJournal, keepEvidence: cfg.KeepEvidence, journal: journal, gateway: gateway, now: now}
	p.stored, _ = cfg.Journal.(PrunableJournal) // checkRetention has checked both
	p.evidence, _ = cfg.Evidence.(PrunableEvidence)
	return p
}

func (p *pruner) job() periodic.Job {
	return periodic.Job{Name: "retention", Every: 24 * time.Hour, StuckAfter: 6 * time.Hour, Run: p.prune}
}

func (p *pruner) prune(ctx context.Context) error {
	const pageSize = 200
	p.journal.forgetOld()
	listed, err := p.gateway.accountTasks(ctx, time.Time{})
	if err != nil {
		return err
	}
	tasks := map[string]*orderqueue.Task{}
	for i := range listed {
		tasks[listed[i].ID] = &listed[i]
	}
	for afterID := ""; ; {
		entries, err := p.stored.ClosedEntries(ctx, p.now().Add(-MinKeep), afterID, pageSize)
		if len(entries) == 0 || err != nil {
			return errors.Join(err, p.journal.save(ctx))
		}
		for _, entry := range entries {
			afterID = entry.TaskID
			if err := p.pruneIfDue(ctx, entry, tasks[entry.TaskID]); err != nil {
				return fmt.Errorf("prune task %s: %w", entry.TaskID, err)
			}
		}
	}
}

// pruneIfDue prunes an old entry if it may. task is nil unless the gateway has it
// as open, or as changed in the last week.
func (p *pruner) pruneIfDue(ctx context.Context, entry Entry, task *orderqueue.Task) error {
	journal, evidence := p.due(&entry)
	switch {
	case task != nil && (!task.Status.Ended() || unresolved(task) || task.RecheckOrder):
		// The worker has nothing left to do, but a person has, or the task waits for its turn.
	case task != nil && !entry.prunable():
		// A sync skips a decision that comes this late.
		p.journal.updateIfUnchanged(entry, func(d *entryDraft) { d.clearDecidedPresses(task) })
	case journal || evidence:
		return p.journal.whileUnused(ctx, entry.TaskID, p.pruneEntry)
	}
	return nil
}

// due says what has been kept for long enough, and was not pruned since the entry's last change.
func (p *pruner) due(e *Entry) (journal, evidence bool) {
	isDue := func(keep time.Duration, prunedAt time.Time) bool {
		return keep > 0 && e.prunable() && prunedAt.Before(e.UpdatedAt) && e.UpdatedAt.Before(p.now().Add(-keep))
	}
	return isDue(p.keepJournal, e.PrunedAt), isDue(p.keepEvidence, e.EvidencePrunedAt)
}

// pruneEntry saves the entry last, so that a crash leaves the rest to the next run.
func (p *pruner) pruneEntry(ctx context.Context, entry Entry) error {
	journal, evidence := p.due(&entry)
	d := entryDraft{Entry: entry.clone(), now: p.now()}
	if evidence {
		if err := p.evidence.Remove(entry.TaskID); err != nil {
			return err
		}
		d.evidencePruned()
	}
	if journal {
		if err := p.stored.DeleteTransitions(ctx, entry.TaskID); err != nil {
			return err
		}
		d.pruned()
	}
	return p.stored.Commit(ctx, Change{Entries: []Entry{d.Entry}})
}

// whileUnused calls rewrite with the task's stored entry, unless that is in memory or
// has a message in the outbox. Nothing is saved meanwhile, so the marker of a lease
// that begins just then is written after what rewrite commits, and never lost under it.
func (c *journalCache) whileUnused(ctx context.Context, taskID string, rewrite func(context.Context, Entry) error) error {
	if err := c.saving.Lock(ctx); err != nil {
		return err
	}
	defer c.saving.Unlock()
	c.mu.Lock()
	inUse := c.entries[taskID] != nil || slices.ContainsFunc(c.outbox, func(m Message) bool { return m.TaskID == taskID })
	c.mu.Unlock()
	if inUse {
		return nil
	}
	entry, found, err := c.journal.Entry(ctx, taskID)
	if !found || err != nil {
		return err
	}
	return rewrite(ctx, entry)
}
