package tradingtest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"sync"

	"github.com/orderonce/orderonce/evidence"
)

// Evidence is a [trading.Evidence] in memory. It names steps as an
// [evidence.Store] does, but redacts nothing.
type Evidence struct {
	mu    sync.Mutex
	steps map[string][]evidence.Saved
}

// NewEvidence returns an empty store.
func NewEvidence() *Evidence { return &Evidence{steps: map[string][]evidence.Saved{}} }

// Save keeps a task's next step.
func (e *Evidence) Save(taskID string, step evidence.Step) (evidence.Record, error) {
	folder, err := evidence.Folder(taskID)
	if err != nil {
		return evidence.Record{}, err
	}
	step.Page.HTML, step.Page.PNG = slices.Clone(step.Page.HTML), slices.Clone(step.Page.PNG)

	e.mu.Lock()
	defer e.mu.Unlock()
	ref := fmt.Sprintf("%s/%02d-%s", folder, len(e.steps[taskID])+1, step.Name)
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", ref, step.At.UnixNano(), step.Page.HTML))
	record := evidence.Record{Ref: ref, SHA256: hex.EncodeToString(sum[:])}
	e.steps[taskID] = append(e.steps[taskID], evidence.Saved{Record: record, Step: step})
	return record, nil
}

// Remove deletes a task's steps.
func (e *Evidence) Remove(taskID string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.steps, taskID)
	return nil
}

// Steps returns a task's steps, in order.
func (e *Evidence) Steps(taskID string) []evidence.Saved {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.steps[taskID])
}

// Has reports whether the store holds a step of the task with that name and digest.
func (e *Evidence) Has(taskID string, record evidence.Record) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.ContainsFunc(e.steps[taskID], func(saved evidence.Saved) bool { return saved.Record == record })
}
