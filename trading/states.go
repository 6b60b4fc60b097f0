package trading

import "slices"

// phase is where a task stands on this worker. It is worked out from the stored
// fields of its entry, so it cannot disagree with them.
type phase string

const (
	// phaseClosed has nothing left to do. A task that was never seen is closed too.
	phaseClosed phase = "closed"

	// The phases under a lease. One that is found at the start shows a crash.
	phasePreparing  phase = "preparing"   // cart, confirmation page and guards; nothing is risked
	phaseMarked     phase = "marked"      // the permit may have been granted, and the press waits for that
	phaseArmed      phase = "armed"       // the button may have been pressed
	phaseNotPressed phase = "not_pressed" // it was not, and will not be
	phaseRefused    phase = "refused"     // the shop clearly turned the press down
	phaseOrdered    phase = "ordered"     // the order's number is known
	phasePaying     phase = "paying"      // the payment may have been made

	// The phases after a lease.
	phasePageKept  phase = "page_kept" // the page waits for a person
	phaseSearching phase = "searching" // the history is searched for the order
	phaseFollowing phase = "following" // the order is followed until it is delivered
)

func (e *Entry) phase() phase {
	switch {
	case e.Working:
		return e.leasePhase()
	case e.PageOpen:
		return phasePageKept
	case e.SearchAt.IsZero() && e.LookAt.IsZero():
		return phaseClosed
	case e.hasOrder():
		return phaseFollowing
	}
	return phaseSearching
}

func (e *Entry) leasePhase() phase {
	m := e.marker()
	switch {
	case e.hasOrder() && !e.PayingAt.IsZero():
		return phasePaying
	case e.hasOrder():
		return phaseOrdered
	case m == nil:
		return phasePreparing
	case m.state() == markerUnarmed:
		return phaseMarked
	case m.state() == markerVoid:
		return phaseNotPressed
	case m.state() == markerRefused:
		return phaseRefused
	}
	return phaseArmed
}

// markerState is what a marker says about its press.
type markerState int

const (
	markerArmed   markerState = iota // it may have placed an order
	markerUnarmed                    // it has not happened, by the worker's record
	markerVoid                       // it never happened
	markerRefused                    // it happened, and the shop said no
)

func (m Marker) state() markerState {
	switch {
	case m.Void:
		return markerVoid
	case m.Refused:
		return markerRefused
	case m.Unarmed:
		return markerUnarmed
	}
	return markerArmed
}

// move is a row of the table: a rule, the phases in which it applies, and those
// to which it can lead.
type move struct {
	rule     string
	from, to []phase
}

// moves returns the table of transitions. Other rules leave the phase as it is, or
// make a move that is here under another name, as stopped does that of finished.
func moves() []move {
	one := func(p ...phase) []phase { return p }
	lease := one(phasePreparing, phaseMarked, phaseArmed, phaseNotPressed, phaseRefused, phaseOrdered, phasePaying)
	background := one(phaseSearching, phaseFollowing, phaseClosed)
	return []move{
		{"leased", background, lease},
		{"marked", one(phasePreparing, phaseNotPressed), one(phaseMarked)},
		{"armed", one(phaseMarked), one(phaseArmed)},
		{"restarted", one(phaseMarked), one(phasePreparing)},
		{"voided", one(phaseMarked, phaseArmed), one(phaseNotPressed)},
		{"pressed", one(phaseArmed), one(phaseOrdered)},
		{"refused", one(phaseArmed), one(phaseRefused)},
		{"refusalDoubted", one(phaseRefused), one(phaseArmed)},
		{"adopted", one(phasePreparing, phaseMarked, phaseArmed, phaseNotPressed, phaseRefused), one(phaseOrdered)},
		{"paymentArmed", one(phaseOrdered), one(phasePaying)},
		{"paymentVoided", one(phasePaying), one(phaseOrdered)},
		{"finished", lease, append(one(phasePageKept), background...)},
		{"crashed", one(phasePageKept), lease},
		{"pageEnded", one(phasePageKept), background},
		{"synced", one(phaseClosed), one(phaseSearching, phaseFollowing)},
		{"synced", one(phaseFollowing), one(phaseSearching)}, // a person's "ordered" is taken back
		{"adopted", one(phaseSearching), one(phaseFollowing)},
		{"searched", one(phaseSearching), one(phaseClosed)},
		{"observed", one(phaseFollowing), one(phaseClosed)},
	}
}

func canMove(from, to phase) bool {
	return from == to || slices.ContainsFunc(moves(), func(m move) bool {
		return slices.Contains(m.from, from) && slices.Contains(m.to, to)
	})
}
