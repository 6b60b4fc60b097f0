package trading

import (
	"slices"
)

// The rules for an entry that has been kept for long enough. They leave all that bars
// a second press, says whose an order is, or counts towards a day's limit.

// prunable is false while the worker has work left, or a press has neither an order
// nor a person's decision that it placed none.
func (e *Entry) prunable() bool {
	undecided := slices.ContainsFunc(e.presses(), func(m Marker) bool { return !m.Cleared })
	return !e.Open && (e.hasOrder() || !undecided)
}

// pruned drops the task's text. A new lease brings the intent again.
func (d *entryDraft) pruned() {
	d.Intent, d.Title, d.Detail, d.Shipments, d.PrunedAt = Intent{}, "", "", nil, d.now
	// A number that no press showed may be a person's, who can take it back.
	shown := d.pressOfOrder() != nil
	for i := range d.Markers {
		// Without an order, the task can be sent back, and is then judged by its baselines.
		if m := &d.Markers[i]; shown || m.state() == markerVoid {
			m.Lines, m.Before = nil, nil
		} else if d.hasOrder() {
			m.Lines = nil
		}
	}
}

func (d *entryDraft) evidencePruned() {
	d.EvidenceRef, d.EvidenceSHA256, d.EvidencePrunedAt = "", "", d.now
}
