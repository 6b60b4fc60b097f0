package console

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue"
)

type taskPage struct {
	orderqueue.Task
	Stuck    bool
	Timeline []orderqueue.Event
	// Typed holds a form that was refused, so that nothing need be typed again.
	Typed url.Values
	Actor string
	Zone  string

	CanAsk bool
	Answer *accountAnswer
}

// TypedFor returns what was typed into a field of one decision's form.
func (p taskPage) TypedFor(decision orderqueue.Decision, field string) string {
	if p.Typed.Get("do") != string(decision) {
		return ""
	}
	return p.Typed.Get(field)
}

// Suspects describes each suspect order, if only by its number.
func (p taskPage) Suspects() []orderqueue.Suspect {
	suspects := make([]orderqueue.Suspect, len(p.SuspectOrders))
	for i, number := range p.SuspectOrders {
		suspects[i].Number = number
		if at := slices.IndexFunc(p.SuspectDetails, func(s orderqueue.Suspect) bool { return s.Number == number }); at >= 0 {
			suspects[i] = p.SuspectDetails[at]
		}
	}
	return suspects
}

func (c *console) showTask(v *visit) error {
	ctx := v.r.Context()
	task, err := c.queue.Get(ctx, v.query("id"))
	if err != nil {
		return err
	}
	page := taskPage{
		Task: task, Stuck: task.Status == orderqueue.StatusStale || task.Status == orderqueue.StatusNeedsHuman,
		Typed: v.r.PostForm, Actor: cmp.Or(v.field("actor"), v.person.name), Zone: c.Location.String(),
		CanAsk: c.Queries != nil && (task.LeaseCount > 0 || task.MayHaveSubmitted),
	}
	for f := (orderqueue.EventFilter{TaskID: task.ID, Limit: 500}); ; {
		events, err := c.queue.Events(ctx, f)
		if err != nil {
			return err
		}
		if page.Timeline = append(page.Timeline, events.Items...); len(events.Items) < f.Limit {
			break
		}
		f.After = events.Next
	}
	if id := v.query("query"); id != "" && c.Queries != nil {
		if page.Answer, err = c.accountAnswer(ctx, id, &task); err != nil {
			return err
		}
	}
	return c.render(v, "task", task.ID, page)
}

func (c *console) actOnTask(v *visit) (err error) {
	ctx, id := v.r.Context(), v.query("id")
	switch do := v.field("do"); do {
	case "ask":
		return c.askAccount(v, id)
	case "cancel":
		cancellation := orderqueue.Cancellation{TaskID: id}
		if cancellation.Revision, err = readRevision(v); err == nil {
			_, err = c.queue.CancelWith(ctx, cancellation)
		}
	case "reclaim":
		if err = v.requireOperator(); err == nil {
			_, err = c.queue.Reclaim(ctx, orderqueue.Claim{TaskID: id, WorkerID: v.field("worker")})
		}
	default:
		var r orderqueue.Resolution
		if r, err = c.resolution(v, id, orderqueue.Decision(do)); err == nil {
			_, err = c.queue.Resolve(ctx, r)
		}
	}
	if err == nil {
		v.redirect(v.here())
	}
	return err
}

// resolution reads a decision's form. Its lease count and its revision are those
// that the page showed, so a form left open cannot decide about a task that has moved on.
func (c *console) resolution(v *visit, id string, decision orderqueue.Decision) (orderqueue.Resolution, error) {
	r := orderqueue.Resolution{
		TaskID: id, Decision: decision, Actor: v.field("actor"), Note: v.field("note"), Force: v.field("force") != "",
		SiteOrderID: v.field("site_order_id"), Account: v.field("account"),
	}
	if err := v.requireOperator(); err != nil {
		return r, err
	}
	mustConfirm := r.Force || decision == orderqueue.DecisionNotOrdered || decision == orderqueue.DecisionAbandon
	if mustConfirm && v.field("checked") == "" {
		return r, coded.New(coded.Invalid, "Tick the box to confirm what you checked.")
	}

	var err error
	if r.LeaseCount, err = strconv.Atoi(v.field("lease_count")); err != nil {
		return r, coded.New(coded.Invalid, "lease_count: is not a number")
	}
	if r.Revision, err = readRevision(v); err != nil {
		return r, err
	}
	if r.Payable, err = readAmount(v, "payable"); err != nil {
		return r, err
	}
	if r.ApprovedTotal, err = readAmount(v, "approved_total"); err != nil {
		return r, err
	}
	if text := v.field("expires_at"); text != "" {
		if r.ExpiresAt, err = time.ParseInLocation("2006-01-02T15:04", text, c.Location); err != nil {
			return r, coded.New(coded.Invalid, "expires_at: %q is not a time such as 2026-07-27T18:00", text)
		}
	}
	return r, nil
}

// readRevision returns 0 for a form without one, such as a page from before an upgrade.
func readRevision(v *visit) (int64, error) {
	if v.field("revision") == "" {
		return 0, nil
	}
	return v.number("revision")
}
