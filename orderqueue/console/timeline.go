package console

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/explain"
	"github.com/orderonce/orderonce/orderqueue"
)

// entry is one event in words.
type entry struct {
	Name, Text, Evidence string
	At                   time.Time
}

func (c *console) eventsOf(ctx context.Context, id string) (events []orderqueue.Event, err error) {
	for f := (orderqueue.EventFilter{TaskID: id, Limit: 500, SkipPruned: true}); ; {
		page, err := c.queue.Events(ctx, f)
		if err != nil || len(page.Items) == 0 {
			return events, err
		}
		events, f.After = append(events, page.Items...), page.Next
	}
}

// recordedAfter returns what a person did about the task at that revision. It is nil
// once a later attempt is stuck, so that an old decision is not mistaken for a
// decision on that attempt.
func recordedAfter(revision int64, events []orderqueue.Event, task *orderqueue.Task) *orderqueue.Event {
	i := slices.IndexFunc(events, func(e orderqueue.Event) bool { return e.Data.Task != nil && e.Data.Task.Revision == revision+1 })
	if i < 0 || describeAction(&events[i]) == "" {
		return nil
	}
	if slices.Contains(personStatuses(), task.Status) && task.LeaseCount != events[i].Data.Task.LeaseCount {
		return nil
	}
	return &events[i]
}

func isCancel(e *orderqueue.Event) bool {
	return e.Type == orderqueue.EventCancelled || e.Type == orderqueue.EventCancelRequested
}

// describeAction says who did what, or is empty if the event was nobody's choice.
func describeAction(e *orderqueue.Event) string {
	switch data := e.Data; {
	case data.Resolution != nil && data.Resolution.Actor == orderqueue.ActorHandler:
		return "its handler released it, saying that nothing had happened"
	case data.Resolution != nil && data.Resolution.Actor == orderqueue.ActorReleaseAbsent:
		return "its worker released it, having looked twice and found nothing"
	case data.Resolution != nil:
		return data.Resolution.Actor + " chose " + explain.Quoted(explain.Button(data.Resolution.Decision))
	case data.Approval != nil:
		return data.Approval.Actor + " approved it"
	case data.Cancellation != nil:
		return data.Cancellation.Actor + " cancelled it"
	case data.RedactedBy == orderqueue.ActorRetention:
		return "it was redacted for its age"
	case data.RedactedBy != "":
		return data.RedactedBy + " redacted it"
	case isCancel(e):
		return "it was cancelled"
	case e.Type == orderqueue.EventReclaimed:
		return "it was handed back to " + data.Task.LeaseOwner
	}
	return ""
}

// parts joins the facts of one event.
type parts []string

// add leaves out a fact that has no value.
func (p *parts) add(label, value string) {
	if value != "" {
		*p = append(*p, label+value)
	}
}

func (p *parts) addIf(condition bool, text string) {
	if condition {
		p.add("", text)
	}
}

func (c *console) entryOf(e *orderqueue.Event, t card) entry {
	var p parts
	name := explain.Name(strings.ReplaceAll(strings.TrimPrefix(string(e.Type), "task."), ".", " "))
	out := entry{Name: name, At: e.At}
	if e.Type != orderqueue.EventCancelled || e.Data.Cancellation != nil {
		p.add("", describeAction(e))
	}
	switch data := e.Data; {
	case data.Alert != nil:
		p.add("", explain.Name(data.Alert.Kind))
	case data.Resolution != nil:
		c.addDecision(&p, data.Resolution, t)
	case data.Approval != nil:
		p.add("", data.Approval.Note)
	case data.Report != nil:
		c.addReport(&p, e, t)
		out.Evidence = data.Report.EvidenceRef
	case data.Task == nil:
	case e.Type == orderqueue.EventLeased:
		p.add("to ", data.Task.LeaseOwner)
	case e.Type == orderqueue.EventPermitted:
		p.add("from here on ", t.either("an order may exist", "it may have taken effect"))
	case e.Type == orderqueue.EventNeedsHuman:
		p.add("", c.text(data.Task.Detail))
	case e.Type == orderqueue.EventHeld && data.Task.Hold != nil:
		p.add("asked for by ", data.Task.Hold.RequestedBy)
		p.add("", data.Task.Hold.Reason)
	}
	if e.Type == orderqueue.EventScheduled && e.Data.Task != nil {
		p.add("until ", c.clock(e.Data.Task.NotBefore))
	}
	out.Text = strings.Join(p, " · ")
	return out
}

func (c *console) addDecision(p *parts, r *orderqueue.Resolution, t card) {
	p.add(t.either("order ", "reference "), r.SiteOrderID)
	p.add("", explain.Money(r.Payable))
	p.add("new limit ", explain.Money(r.ApprovedTotal))
	p.add("account ", r.Account)
	p.add("expires ", c.clock(r.ExpiresAt))
	p.addIf(r.Force, "by force")
	p.add("", r.Note)
}

func (c *console) addReport(p *parts, e *orderqueue.Event, t card) {
	r := e.Data.Report
	p.addIf(t.IsOrder && e.Type != orderqueue.EventType("task."+r.State), explain.Name(r.State))
	p.add(t.either("order ", "reference "), r.SiteOrderID)
	p.add("", explain.Money(r.Payable))
	p.add("pay by ", c.clock(r.PayDeadline))
	p.addIf(r.Accepted, "the shop said that it took the order")
	p.add("suspect orders ", strings.Join(r.SuspectOrders, ", "))
	for _, shipment := range r.Shipments {
		p.add("parcel ", shipment.String())
	}
	p.add("", r.ErrorCode.String())
	p.add("", c.text(r.Detail))
	p.addIf(e.Data.Late, "sent by "+cmp.Or(r.WorkerID, "a worker")+" after its lease")
}
