package console

import (
	"cmp"
	"net/url"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/yen"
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
		_, err = c.queue.Cancel(ctx, id)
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

// resolution reads a decision's form. Its lease count is the one that the page
// showed, so a form left open cannot decide about a later attempt.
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
	if r.PayableYen, err = readYen(v, "payable_yen"); err != nil {
		return r, err
	}
	if r.ApprovedTotalYen, err = readYen(v, "approved_total_yen"); err != nil {
		return r, err
	}
	if text := v.field("expires_at"); text != "" {
		if r.ExpiresAt, err = time.ParseInLocation("2006-01-02T15:04", text, c.Location); err != nil {
			return r, coded.New(coded.Invalid, "expires_at: %q is not a time such as 2026-07-27T18:00", text)
		}
	}
	return r, nil
}

func readYen(v *visit, field string) (*int64, error) {
	text := v.field(field)
	if text == "" {
		return nil, nil
	}
	amount, err := yen.Parse(text)
	if err != nil {
		return nil, coded.New(coded.Invalid, "%s: %v", field, err)
	}
	return &amount, nil
}
