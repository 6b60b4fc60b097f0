package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/explain"
	"github.com/orderonce/orderonce/orderqueue"
)

// What a task's forms can ask for, beside the queue's decisions.
const (
	doAsk     = "ask"
	doApprove = "approve"
	doCancel  = "cancel"
	doReclaim = "reclaim"
)

// form is one of a task's forms, as it was posted.
type form struct {
	*visit
	do    string
	task  orderqueue.Task
	actor string
	// seen is the revision that the page showed. It is 0 for a page from before there were
	// revisions, which is checked only by its lease count.
	seen int64
}

func (c *console) actOnTask(v *visit) error {
	f, err := c.readForm(v)
	if err != nil {
		return err
	}
	if f.do == doAsk {
		return c.askAccount(v, &f.task)
	}
	if f.seen != 0 && f.seen != f.task.Revision {
		return c.answerLateForm(f)
	}
	shown := f.task.Revision
	err = c.applyForm(f)
	if errors.Is(err, orderqueue.ErrNotAllowed) && f.seen != 0 {
		// Of two forms that came at once, this may be the second.
		if task, getErr := c.queue.Get(v.r.Context(), f.task.ID); getErr == nil && task.Revision != shown {
			f.task = task
			return c.answerLateForm(f)
		}
	}
	if err == nil {
		f.showRecorded(shown)
	}
	return err
}

func (c *console) readForm(v *visit) (f form, err error) {
	f = form{visit: v, do: v.field("do")}
	if err := v.require(v.who.MayDecide() || v.who.MayCancel && (f.do == doCancel || f.do == doAsk)); err != nil {
		return f, err
	}
	if v.field("revision") != "" {
		f.seen, err = v.number("revision")
		if err != nil {
			return f, err
		}
	}
	if f.do != doAsk && f.do != doReclaim {
		f.actor, err = c.actor(v)
		if err != nil {
			return f, err
		}
	}
	f.task, err = c.queue.Get(v.r.Context(), v.query("id"))
	return f, err
}

func (f form) showRecorded(seen int64) {
	f.redirect(link("task", url.Values{"id": {f.task.ID}, "after": {strconv.FormatInt(seen, 10)}}))
}

// answerLateForm answers a form whose task has moved on. If the same form moved
// it, as with a double click, it shows what was recorded.
func (c *console) answerLateForm(f form) error {
	events, err := c.eventsOf(f.r.Context(), f.task.ID)
	if err != nil {
		return err
	}
	if e := recordedAfter(f.seen, events, &f.task); e != nil && c.isRepeatOf(f, e) {
		f.showRecorded(f.seen)
		return nil
	}
	f.warnings = nil
	meanwhile := ""
	for _, e := range events {
		if e.Data.Task != nil && e.Data.Task.Revision > f.seen && describeAction(&e) != "" {
			meanwhile = " Meanwhile, " + describeAction(&e) + "."
		}
	}
	return coded.New(coded.NotAllowed, "The task changed after this form was opened, so look at it again.%s", meanwhile)
}

func (c *console) isRepeatOf(f form, e *orderqueue.Event) bool {
	switch data := e.Data; {
	case data.Resolution != nil:
		sent, err := c.resolution(f)
		was := data.Resolution
		return err == nil && was.Decision == sent.Decision && was.Actor == sent.Actor && was.Note == sent.Note &&
			was.SiteOrderID == sent.SiteOrderID && was.Payable == sent.Payable &&
			was.ApprovedTotal == sent.ApprovedTotal && was.Account == sent.Account && was.ExpiresAt.Equal(sent.ExpiresAt)
	case data.Approval != nil:
		return f.do == doApprove && data.Approval.Actor == f.actor
	case e.Type == orderqueue.EventReclaimed:
		return f.do == doReclaim && data.Task.LeaseOwner == f.field("worker")
	case data.Cancellation != nil:
		return f.do == doCancel && data.Cancellation.Actor == f.actor
	}
	return f.do == doCancel && f.actor == "" && isCancel(e)
}

func (c *console) applyForm(f form) (err error) {
	ctx, id := f.r.Context(), f.task.ID
	switch f.do {
	case doApprove:
		_, err = c.queue.Approve(ctx, orderqueue.Approval{TaskID: id, Actor: f.actor, Note: f.field("note"), Revision: f.seen})
	case doCancel:
		if explain.WorkerUnsure(&f.task) {
			return coded.New(coded.NotAllowed, "The task cannot be cancelled while its worker is unsure about it.")
		}
		_, err = c.queue.CancelWith(ctx, orderqueue.Cancellation{TaskID: id, Revision: f.seen, Actor: f.actor})
	case doReclaim:
		err = c.handBack(f)
	default:
		err = c.decide(f)
	}
	return err
}

func (c *console) handBack(f form) error {
	worker := f.field("worker")
	k, err := c.knownNames(f.r.Context())
	if err != nil {
		return err
	}
	if worker != "" && worker != f.task.LeaseOwner && !slices.Contains(k.Workers, worker) {
		warning := fmt.Sprintf("No worker with the id %q has called. If it is mistyped, the task holds up its lane and goes stale again.", worker)
		if err := f.confirm(warnings{warning}); err != nil {
			return err
		}
	}
	_, err = c.queue.Reclaim(f.r.Context(), orderqueue.Claim{TaskID: f.task.ID, WorkerID: worker})
	return err
}

func (c *console) decide(f form) error {
	r, err := c.resolution(f)
	if err != nil {
		return err
	}
	if err := c.checkForm(f, r); err != nil {
		return err
	}
	w, err := c.warnOfDecision(f.visit, &f.task, &r)
	if err != nil {
		return err
	}
	if err := f.confirm(w); err != nil {
		return err
	}
	_, err = c.queue.Resolve(f.r.Context(), r)
	return err
}

// checkForm refuses what the queue would refuse, but in the form's words and not the
// protocol's.
func (c *console) checkForm(f form, r orderqueue.Resolution) error {
	i := slices.IndexFunc(f.task.Choices, func(choice orderqueue.Choice) bool { return choice.Decision == r.Decision })
	deniesOrder := r.Decision == orderqueue.DecisionNotOrdered || r.Decision == orderqueue.DecisionAbandon
	requeues := r.Decision == orderqueue.DecisionNotOrdered || r.Decision == orderqueue.DecisionRetry
	expiry := cmp.Or(r.ExpiresAt, f.task.ExpiresAt)
	switch {
	case i < 0 || r.LeaseCount != f.task.LeaseCount:
		return coded.New(coded.NotAllowed, "The task does not stand as the form expects, so look at it again.")
	case (deniesOrder || r.Force) && f.field("checked") == "":
		return coded.New(coded.Invalid, "Tick the box to confirm what you checked.")
	case f.task.Choices[i].NeedsForce && !r.Force:
		return coded.New(coded.NotAllowed, "This needs force: tick the box in the warning, if it is true.")
	case requeues && !expiry.IsZero() && !expiry.After(c.Now()):
		return coded.New(coded.Invalid, "expires_at: give a time that is still to come, or the task would expire at once")
	}
	return nil
}

// resolution reads a decision's fields.
func (c *console) resolution(f form) (r orderqueue.Resolution, err error) {
	r = orderqueue.Resolution{
		TaskID: f.task.ID, Decision: orderqueue.Decision(f.do), Revision: f.seen, Actor: f.actor, Note: f.field("note"),
		Force: f.field("force") != "", SiteOrderID: f.field("site_order_id"), Account: f.field("account"),
	}
	leaseCount, err := f.number("lease_count")
	if err != nil {
		return r, err
	}
	r.LeaseCount = int(leaseCount)
	r.Payable, err = readAmount(f.visit, "payable")
	if err != nil {
		return r, err
	}
	r.ApprovedTotal, err = readAmount(f.visit, "approved_total")
	if err != nil {
		return r, err
	}
	if text := f.field("expires_at"); text != "" {
		r.ExpiresAt, err = time.ParseInLocation("2006-01-02T15:04", text, c.Location)
		if err != nil {
			return r, coded.New(coded.Invalid, "expires_at: %q is not a time such as 2026-07-27T18:00", text)
		}
	}
	return r, nil
}
