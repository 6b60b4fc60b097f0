package orderqueue

import (
	"encoding/json"
	"slices"
	"time"
)

// Custody is what the rules remember about a task beyond its public fields:
// who has held it, and which of them may have submitted. It is opaque; a store
// keeps it with encoding/json. It holds claim ids, so it is never sent to callers.
type Custody struct{ c custody }

// MarshalJSON returns the form that a store keeps.
func (c Custody) MarshalJSON() ([]byte, error) { return json.Marshal(c.c) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Custody) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &c.c) }

// custody is a stored format: names may be added, never changed.
type custody struct {
	// Content is the digest of the submit. A decision may change the task's
	// account or expiry, and the submit must still be safe to repeat.
	Content string   `json:"content"`
	Holders []holder `json:"holders,omitzero"`
	// AccountTaken is true when the account came from a holder.
	AccountTaken bool `json:"account_taken,omitzero"`
	// OrderCancelled is true when the known order was then cancelled.
	OrderCancelled bool `json:"order_cancelled,omitzero"`
	// Unaccounted is true when the holders that may have submitted are not all
	// known: after a restore, or for a damaged row.
	Unaccounted bool `json:"unaccounted,omitzero"`
	// LastReport is a digest by which a resent report is recognised.
	LastReport string `json:"last_report,omitzero"`
	// AlertAt is when a needs_human or task_stale alert that was held back is due.
	AlertAt time.Time `json:"alert_at,omitzero"`

	// Warnings are those received since the last release. Covered are those that a release
	// or an abandon took into account.
	Warnings []warning `json:"warnings,omitzero"`
	Covered  []warning `json:"covered,omitzero"`
	// Abandoned is true from an abandon until the next round.
	Abandoned bool `json:"abandoned,omitzero"`
	// ReleasedLeases is how many of the Holders came before the last release.
	ReleasedLeases int `json:"released_leases,omitzero"`
	// DecidedOn is the lease count at the last decision.
	DecidedOn *int `json:"decided_on,omitzero"`
	// LateOrder is true when an order has turned up that the last decision did not know of.
	LateOrder bool `json:"late_order,omitzero"`
	// Confirmed is set while the task is succeeded because a person decided so.
	Confirmed *confirmation `json:"confirmed,omitzero"`
	Withdrawn []withdrawal  `json:"withdrawn,omitzero"`
	// CrossRates are those of [Config.CrossRates] at the submit.
	CrossRates map[string]string `json:"cross_rates,omitzero"`
	// Recoveries counts the leases that took the task, when stale, with Recover,
	// and those that skipped their look.
	Recoveries int `json:"recoveries,omitzero"`
	// LookedAt is when a worker first looked, since the last release, and did not find the effect.
	LookedAt time.Time `json:"looked_at,omitzero"`

	extras
}

// holder is one lease of a task.
type holder struct {
	Worker string `json:"worker"`
	Claim  string `json:"claim,omitzero"`
	// MayHaveSubmitted is true when the lease got the permit, had no claim or said that it
	// may have submitted, until a release.
	MayHaveSubmitted bool `json:"suspect,omitzero"`
	// PermitRequest is the request id that was granted.
	PermitRequest string `json:"permit_request,omitzero"`
	// TooLate is true when the permit was refused because the task had expired.
	TooLate bool `json:"too_late,omitzero"`
	// Ordered is true when this holder reported an order.
	Ordered bool `json:"ordered,omitzero"`
	// FinalAt is when the holder first said that it had stopped for good.
	FinalAt time.Time `json:"final_at,omitzero"`
	// Handover is true while a reclaim waits for a claim.
	Handover bool `json:"handover,omitzero"`
	// Used is true when a call without a claim acted on a lease awaiting handover.
	Used bool `json:"used,omitzero"`
	// Recovers is true when the lease call had Recover.
	Recovers bool `json:"recovers,omitzero"`
	// Account is the one that the worker declared.
	Account string `json:"account,omitzero"`
	// BeganAt is set for a lease that began after a first look.
	BeganAt time.Time `json:"began_at,omitzero"`
	// EndedAt is set when a lease that may have submitted ends without a final report.
	EndedAt time.Time `json:"ended_at,omitzero"`
	// ReleasedUnreported is true when ReleaseAbsent released the task, although this lease had the
	// permit and never reported that it had stopped.
	ReleasedUnreported bool `json:"unheard,omitzero"`
	// StepTaken is true when a report of this lease has set [Report.StepTaken].
	StepTaken bool `json:"step_taken,omitzero"`
}

// lastHolder returns the latest lease, or a blank one if there was none.
func (r *Record) lastHolder() *holder {
	if holders := r.Custody.c.Holders; len(holders) > 0 {
		return &holders[len(holders)-1]
	}
	return &holder{}
}

// liveOrder reports whether an order is known and was not then cancelled.
// Nothing tracks a duplicate, so one always counts.
func (r *Record) liveOrder() bool {
	return r.OrderKnown() && !r.Custody.c.OrderCancelled || len(r.OtherOrderIDs) > 0
}

// hasOrder reports whether the number is the task's order, or one of its duplicates.
func (r *Record) hasOrder(number string) bool {
	return number != "" && number == r.SiteOrderID || slices.Contains(r.OtherOrderIDs, number)
}
