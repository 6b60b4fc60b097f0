package console

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/orderonce/orderonce/internal/explain"
	"github.com/orderonce/orderonce/orderqueue"
)

type taskPage struct {
	card
	Who    *visitor
	Zone   string
	Basket basket
	// Recorded is what the person has just done, and LastReturn what sent the task
	// into this attempt.
	Recorded, LastReturn *entry
	Timeline             []entry
	// Pruned is true if the timeline lacks its beginning.
	Pruned bool

	Offers []offer
	Known  knownNames
	// Typed holds a form that was refused, so that nothing need be typed again.
	Typed    url.Values
	Warnings warnings

	CanAsk bool
	Answer *accountAnswer
}

// TypedFor returns what was typed into a field of one form.
func (p taskPage) TypedFor(do, field string) string {
	if p.Typed.Get("do") != do {
		return ""
	}
	return p.Typed.Get(field)
}

// keptFields returns the fields of a refused form that are still valid. A ticked box is
// valid for one revision, and a note for one attempt.
func keptFields(v *visit, task *orderqueue.Task) url.Values {
	if count := v.field("lease_count"); count != "" && count != strconv.Itoa(task.LeaseCount) {
		return nil
	}
	typed := v.r.PostForm
	if v.field("revision") != strconv.FormatInt(task.Revision, 10) {
		typed.Del("checked")
		typed.Del("force")
	}
	return typed
}

// candidate is an order that a person may take as the task's, with one click.
type candidate struct {
	orderqueue.Suspect
	Page *taskPage
}

// CanTake is false for a cancelled order, which the full form confirms after a warning.
func (c candidate) CanTake() bool {
	confirms := slices.ContainsFunc(c.Page.Offers, func(o offer) bool { return o.Do == string(orderqueue.DecisionOrdered) })
	return confirms && c.Page.SiteOrderID == "" && c.Number != "" && c.State != orderqueue.StateCancelled
}

// Button is the words on the button that takes it.
func (candidate) Button() string { return explain.Take }

// Suspects describes each suspect order, if only by its number.
func (p *taskPage) Suspects() []candidate {
	suspects := make([]candidate, len(p.SuspectOrders))
	for i, number := range p.SuspectOrders {
		suspects[i] = candidate{orderqueue.Suspect{Number: number}, p}
		if at := slices.IndexFunc(p.SuspectDetails, func(s orderqueue.Suspect) bool { return s.Number == number }); at >= 0 {
			suspects[i].Suspect = p.SuspectDetails[at]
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
	page := &taskPage{card: c.cardOf(task), Who: v.who, Zone: c.Location.String(), Typed: keptFields(v, &task), Warnings: v.warnings}
	if c.ShowIntent != nil {
		page.Intent = c.ShowIntent(v.who.Person, task)
	}
	if page.IsOrder {
		page.Basket = basketOf(page.Intent)
		page.CanAsk = c.Queries != nil && v.who.MayCancel && (task.LeaseCount > 0 || task.MayHaveSubmitted)
	}
	page.Offers = c.offers(page.card, v.who)
	if len(task.Choices) > 0 {
		page.Known, err = c.knownNames(ctx)
		if err != nil {
			return err
		}
	}

	events, err := c.eventsOf(ctx, task.ID)
	if err != nil {
		return err
	}
	c.addTimeline(page, events)
	after, _ := strconv.ParseInt(v.query("after"), 10, 64) // anything else finds no event
	if e := recordedAfter(after, events, &task); e != nil && v.problem == "" {
		page.Recorded = new(c.entryOf(e, page.card))
	}
	if page.CanAsk && v.query("query") != "" {
		page.Answer, err = c.accountAnswer(ctx, v.query("query"), page, lastPress(events))
		if err != nil {
			return err
		}
	}
	return c.render(v, "task", task.ID, page)
}

func (c *console) addTimeline(page *taskPage, events []orderqueue.Event) {
	page.Pruned = len(events) == 0 || events[0].Type != orderqueue.EventSubmitted
	for _, e := range events {
		entry := c.entryOf(&e, page.card)
		page.Timeline = append(page.Timeline, entry)
		if r := e.Data.Resolution; r != nil && (r.Decision == orderqueue.DecisionNotOrdered || r.Decision == orderqueue.DecisionRetry) {
			page.LastReturn = &entry
		}
	}
}
