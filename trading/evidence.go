package trading

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
)

// Evidence keeps what the site showed at each step. *evidence.Store is one.
type Evidence interface {
	// Save returns only once the step is on disk.
	Save(taskID string, step evidence.Step) (evidence.Record, error)
}

var errEvidence = errors.New("the evidence could not be saved")

// evidenceSaver saves each step's evidence. A step that cannot be saved is kept,
// and stops leasing until it has been.
type evidenceSaver struct {
	store   Evidence
	journal *journalCache
	now     func() time.Time
	log     *slog.Logger

	mu      sync.Mutex
	unsaved []unsavedStep
}

type unsavedStep struct {
	taskID string
	step   evidence.Step
}

func (s *evidenceSaver) save(taskID, name string, state orderqueue.State, note string, page evidence.Page) (evidence.Record, error) {
	step := evidence.Step{Name: name, At: s.now(), State: string(state), Note: note, Page: page}
	record, err := s.store.Save(taskID, step)
	if err == nil {
		return record, nil
	}
	s.log.Error("cannot save evidence", "task", taskID, "step", name, "error", err)
	s.mu.Lock()
	defer s.mu.Unlock()
	const most = 50 // pages are large, and a disk may stay full for days
	if len(s.unsaved) < most {
		s.unsaved = append(s.unsaved, unsavedStep{taskID, step})
	}
	return evidence.Record{}, fmt.Errorf("%w: %w", errEvidence, err)
}

// trySave is save for a step that is reported with or without its evidence.
func (s *evidenceSaver) trySave(taskID, name string, state orderqueue.State, note string, page evidence.Page) savedStep {
	record, _ := s.save(taskID, name, state, note, page) // saveAgain has the failure
	return savedStep{name: name, note: note, record: record}
}

// saveAgain saves the steps that were kept.
func (s *evidenceSaver) saveAgain() error {
	s.mu.Lock()
	steps := s.unsaved
	s.mu.Unlock()
	for _, unsaved := range steps {
		record, err := s.store.Save(unsaved.taskID, unsaved.step)
		if err != nil {
			return fmt.Errorf("%w: %w", errEvidence, err)
		}
		if entry, ok := s.journal.recent(unsaved.taskID); ok {
			s.journal.update(entry, func(d *entryDraft) { d.log(savedStep{unsaved.step.Name, "saved late", record}) })
		}
		s.mu.Lock()
		s.unsaved = s.unsaved[1:]
		s.mu.Unlock()
	}
	return nil
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
