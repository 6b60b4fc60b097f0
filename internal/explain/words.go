// Package explain says in plain words how a task stands, and what a person does
// next. The console and the notifications share it, so that a message names the
// buttons that the page has.
package explain

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
)

// The console's buttons.
const (
	Approve  = "Approve it"
	Cancel   = "Cancel the task"
	HandBack = "Hand it back"
	Retry    = "Retry"
	Release  = "Release it"
	Confirm  = "Confirm it"
	Take     = "This is the task's order"
	GiveUp   = "Give it up"
	Reopen   = "Reopen it"
)

// Button returns the button that takes a decision.
func Button(d orderqueue.Decision) string {
	switch d {
	case orderqueue.DecisionRetry:
		return Retry
	case orderqueue.DecisionNotOrdered:
		return Release
	case orderqueue.DecisionOrdered:
		return Confirm
	case orderqueue.DecisionAbandon:
		return GiveUp
	case orderqueue.DecisionReopen:
		return Reopen
	}
	return Name(d)
}

// Quoted puts quotation marks around a button's label.
func Quoted(button string) string { return "“" + button + "”" }

// IsOrder tells an order at a shop from other work, such as a payout. An order's
// intent names an item, as the shop worker or a client of the client API reads it.
func IsOrder(t *orderqueue.Task) bool {
	var intent struct {
		ItemURL string `json:"item_url"`
		Items   []struct {
			ItemURL string `json:"item_url"`
		} `json:"items"`
		GoodsID  json.RawMessage `json:"goods_id"`
		GoodsURL string          `json:"goods_url"`
	}
	_ = json.Unmarshal(t.Intent, &intent) // a key of another type is not an order's
	namesItem := intent.ItemURL != "" || len(intent.Items) > 0 && intent.Items[0].ItemURL != "" || intent.GoodsID != nil || intent.GoodsURL != ""
	return namesItem || len(t.SuspectOrders) > 0 || t.Accepted
}

// Name turns a name of the protocol into plain words.
func Name[S ~string](name S) string {
	return strings.NewReplacer("needs_human", "needs a person", "_", " ").Replace(string(name))
}

// Money writes "¥1,980" or "12.50 USD", and nothing for no amount.
func Money(m orderqueue.Money) string {
	if m.Yen() != nil {
		return "¥" + yen.Format(m.Minor)
	}
	return m.String()
}

// Time writes an instant in the zone, with the zone's name.
func Time(t time.Time, zone *time.Location) string {
	return t.In(zone).Format("2006-01-02 15:04:05 MST")
}

// Span writes a length of time roughly.
func Span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)`)
	// commandAdvice is a worker's advice to those who use orderctl.
	commandAdvice = regexp.MustCompile(`\. If the site agrees, resolve the task as not_ordered`)
)

// Text rewrites a message of the gateway or of a worker for a person. It converts
// times to the zone, and names decisions by their buttons.
func Text(text string, zone *time.Location) string {
	text = strings.ReplaceAll(commandAdvice.ReplaceAllString(text, ""), "not_ordered", Quoted(Release))
	return timestamp.ReplaceAllStringFunc(text, func(stamp string) string {
		t, err := time.Parse(time.RFC3339, stamp)
		if err != nil {
			return stamp
		}
		return Time(t, zone)
	})
}
