package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/orderqueue"
)

type watchCommand struct {
	IDs   []string `arg:"" optional:"" name:"id" help:"The tasks to wait for. The exit code tells how they ended."`
	After *int64   `placeholder:"SEQ" help:"Without ids: start after this event, in place of now. 0 is the whole log."`
	timeoutFlag
}

func (c *watchCommand) Run(ctx context.Context, a *app) error {
	if len(c.IDs) > 0 && c.After != nil {
		return usagef("--after: does not go with ids")
	}
	return c.within(ctx, func(ctx context.Context) error {
		if len(c.IDs) > 0 {
			return c.awaitTasks(ctx, a)
		}
		return c.followAll(ctx, a)
	})
}

func (c *watchCommand) followAll(ctx context.Context, a *app) error {
	// This call also fails on a wrong address, which Follow would wait out.
	after, err := lastEvent(ctx, a)
	if err != nil {
		return err
	}
	if c.After != nil {
		after = *c.After
	}
	a.notef("Following the events after %d.", after)
	filter := orderqueue.EventFilter{After: after}
	err = showEvents(ctx, a, &filter)
	if errors.Is(err, orderqueue.ErrEventsPruned) {
		a.notef("Some events after %d have been pruned. These are the ones that are left.", filter.After)
		filter.SkipPruned = true
		err = showEvents(ctx, a, &filter)
	}
	return err
}

// showEvents leaves in filter the last event that it showed.
func showEvents(ctx context.Context, a *app, filter *orderqueue.EventFilter) error {
	for event, err := range a.orders.Follow(ctx, *filter) {
		if ctx.Err() != nil {
			break // the feed has no other end
		}
		if err == nil {
			err = a.show(event, func() { a.printf("%s", a.describeEvent(event)) })
		}
		if err != nil {
			return err
		}
		filter.After = event.Seq
	}
	return nil
}

// lastEvent finds the end of the log by doubling and then halving, as the log
// can only be read forwards.
func lastEvent(ctx context.Context, a *app) (int64, error) {
	last, beyond := int64(0), int64(-1)
	for beyond < 0 || last < beyond {
		probe := last + (beyond-last)/2
		if beyond < 0 {
			probe = 2 * last
		}
		page, err := a.orders.Events(ctx, orderqueue.EventFilter{After: probe, Limit: 1, SkipPruned: true})
		switch {
		case err != nil:
			return 0, err
		case page.Next <= probe:
			beyond = probe
		default:
			last = page.Next
		}
	}
	return last, nil
}

func (c *watchCommand) awaitTasks(ctx context.Context, a *app) error {
	// A misspelt id is found now, not after the wait for those before it.
	for _, id := range c.IDs {
		if _, err := a.orders.Get(ctx, id); err != nil {
			return err
		}
	}
	var doubts, failures []error
	for _, id := range c.IDs {
		t, err := awaitTask(ctx, a, id)
		if err == nil {
			err = a.show(t, func() {
				a.printf("%s", join("  ", t.ID, status(t), orderOf(t), amount.Show(payable(t.Facts)), reason(t.ErrorCode)))
			})
		}
		if err != nil {
			return err
		}
		switch ending := fmt.Errorf("task %s is %s", t.ID, t.Status); t.Status {
		case orderqueue.StatusSucceeded:
		case orderqueue.StatusStale, orderqueue.StatusNeedsHuman:
			doubts = append(doubts, ending)
		default:
			failures = append(failures, ending)
		}
	}
	// Doubt comes first: a script may buy again after a clean failure.
	return errors.Join(cli.Exit(exitNeedsPerson, errors.Join(doubts...)), cli.Exit(exitNoSuccess, errors.Join(failures...)))
}

// awaitTask tells of a task's events until it has ended or gone stale.
func awaitTask(ctx context.Context, a *app, id string) (orderqueue.Task, error) {
	t, err := a.orders.Get(ctx, id)
	if err != nil || stopped(t.Status, t.AwaitsWorker) {
		return t, err
	}
	if t.WaitingFor != nil {
		a.notef("%s waits: %s", id, t.WaitingFor.Message)
	}
	round, leases := t.Round, t.LeaseCount
	for event, err := range a.orders.Follow(ctx, orderqueue.EventFilter{TaskID: id}) {
		if err != nil {
			return t, err
		}
		a.notef("%s", a.describeEvent(event))
		// The log starts with earlier attempts, whose endings a person has undone.
		if then := event.Data.Task; then != nil && stopped(then.Status, then.AwaitsWorker) && then.Round >= round && then.LeaseCount >= leases {
			break
		}
		if event.Type == orderqueue.EventAlertRaised && event.Data.Alert.Kind == orderqueue.AlertTaskStale && event.At.After(t.UpdatedAt) {
			break // the worker that it awaited did not come
		}
	}
	return a.orders.Wait(ctx, id)
}

func stopped(s orderqueue.Status, awaitsWorker bool) bool {
	return s.Ended() || s == orderqueue.StatusStale && !awaitsWorker
}

func (s *screen) describeEvent(e orderqueue.Event) string {
	var what string
	switch d := e.Data; {
	case d.Alert != nil:
		what = join(": ", string(d.Alert.Kind), d.Alert.Message)
	case d.Resolution != nil:
		what = join(": ", fmt.Sprintf("%s decided %s%s", d.Resolution.Actor, d.Resolution.Decision, textIf(d.Resolution.Force, " by force")), d.Resolution.Note)
	case d.Cancellation != nil:
		what = "by " + d.Cancellation.Actor
	case d.Approval != nil:
		what = join(": ", d.Approval.Actor+" approved", d.Approval.Note)
	case d.Report != nil:
		what = join(", ", string(d.Report.State), d.Report.SiteOrderID, cause(d.Report.ErrorCode, d.Report.Detail), textIf(d.Late, "late"))
	case d.RedactedBy != "":
		what = "by " + d.RedactedBy
	case d.Pause != nil:
		what = pauseScope(d.Pause.Account)
	case d.Task != nil:
		what = textIf(d.Task.Status.Active(), d.Task.LeaseOwner)
	}
	return join("  ", s.time(e.At), string(e.Type), e.TaskID, what)
}
