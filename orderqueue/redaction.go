package orderqueue

import (
	"cmp"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/ids"
)

// Redaction selects the tasks to redact: one by its id, or those that match
// Account and UpdatedBefore, of which one is enough.
type Redaction struct {
	TaskID  string `json:"task_id,omitzero"`
	Account string `json:"account,omitzero"`
	// UpdatedBefore selects the tasks whose last change was before it.
	UpdatedBefore time.Time `json:"updated_before,omitzero"`
	// Actor, which is optional, records who asked.
	Actor string `json:"actor,omitzero"`
	// Limit, unless it is 0, is how many tasks the call reads: 500 at most. To go on, set
	// Before to the Next of the previous result.
	Limit  int   `json:"limit,omitzero"`
	Before int64 `json:"before,omitzero"`
}

// RedactionResult says what a [Redaction] did.
type RedactionResult struct {
	// Count is how many tasks were redacted. It leaves out those that were already,
	// unless one was named by its id.
	Count int `json:"count"`
	// Left counts the selected tasks that are open or in doubt, and keep their text.
	// LeftTasks are the first 100 of them.
	Left      int        `json:"left"`
	LeftTasks []LeftTask `json:"left_tasks,omitzero"`
	// Next is 0 when no task remains to be looked at.
	Next int64 `json:"next,omitzero"`
}

// LeftTask is a task that a [Redaction] selected, and that keeps its text.
type LeftTask struct {
	TaskID string `json:"task_id"`
	// Message says why, for a person.
	Message string `json:"message"`
}

// add returns the sum of r and the result of the next call.
func (r RedactionResult) add(next RedactionResult) RedactionResult {
	left := slices.Concat(r.LeftTasks, next.LeftTasks)
	return RedactionResult{Count: r.Count + next.Count, Left: r.Left + next.Left, LeftTasks: left[:min(len(left), maxLeftTasks)], Next: next.Next}
}

func (r *Redaction) prepare() error {
	r.Actor = cleanLabel(r.Actor)
	several := r.Account != "" || !r.UpdatedBefore.IsZero()
	switch {
	case r.TaskID == "" && !several:
		return invalid("task_id: is required, or else account or updated_before")
	case r.TaskID != "" && several:
		return invalid("task_id: does not go with account or updated_before")
	}
	r.Limit = min(r.Limit, maxLimit)
	return cmp.Or(
		optional(ids.Check, "task_id", r.TaskID), checkOneAccount(r.Account), checkTime("updated_before", &r.UpdatedBefore),
		notNegative("limit", r.Limit), notNegative("before", r.Before),
	)
}
