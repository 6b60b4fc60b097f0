package trading

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/orderqueue"
)

// unsent returns the messages after the given one that are not parked.
func (c *journalCache) unsent(after int64) []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.outbox), func(m Message) bool { return m.Parked != "" || m.Seq <= after })
}

func (c *journalCache) delivered(seq int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outbox = slices.DeleteFunc(c.outbox, func(m Message) bool { return m.Seq == seq })
	c.unsaved.Delivered = append(c.unsaved.Delivered, seq)
}

// park keeps a message for a person. The alert carries the report's facts, as
// the gateway has them from nowhere else.
func (c *journalCache) park(message Message, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	message.Parked = cause.Error()
	c.outbox[slices.IndexFunc(c.outbox, func(m Message) bool { return m.Seq == message.Seq })] = message
	c.unsaved.Messages = append(slices.DeleteFunc(c.unsaved.Messages, func(m Message) bool { return m.Seq == message.Seq }), message)

	if report := message.Report; report != nil {
		text := fmt.Sprintf("the gateway refused a report of state %s", report.State)
		if report.SiteOrderID != "" {
			text += " for order " + report.SiteOrderID
		}
		c.post(Message{TaskID: message.TaskID, Notice: &orderqueue.Notice{
			Kind:    orderqueue.AlertReportParked,
			Subject: message.TaskID,
			Message: text + ": " + message.Parked,
		}})
	}
}

// post needs c.mu.
func (c *journalCache) post(message Message) {
	header := c.head
	header.LastMessage++
	c.setHead(header)
	message.Seq, message.At = header.LastMessage, c.now()
	c.outbox = append(c.outbox, message)
	c.unsaved.Messages = append(c.unsaved.Messages, message)
	c.posted.Send()
}

// hasUnsent reports whether a message that passes is on its way.
func (c *journalCache) hasUnsent(pass func(Message) bool) bool {
	return slices.ContainsFunc(c.unsent(0), pass)
}

// entriesAndSending returns the entries in memory by task id, and the tasks among them
// that have messages on their way.
func (c *journalCache) entriesAndSending() (entries map[string]*Entry, sending map[string]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	sending = map[string]bool{}
	for _, message := range c.outbox {
		if message.Parked == "" {
			sending[message.TaskID] = true
		}
	}
	return maps.Clone(c.entries), sending
}

func (c *journalCache) isOrphan(number string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.orphans[number]
}

// addOrphan records the orphan together with its alert, so that each happens once.
func (c *journalCache) addOrphan(orphan Orphan) {
	order := orphan.Order
	text := "Order " + order.Number
	if !order.PlacedAt.IsZero() {
		text += " of " + formatTime(order.PlacedAt)
	}
	text += " belongs to no task."
	if len(orphan.MaybeTasks) > 0 {
		text += " It may belong to task " + strings.Join(orphan.MaybeTasks, " or ") + "."
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.orphans[order.Number] = true
	c.unsaved.Orphans = append(c.unsaved.Orphans, orphan)
	c.post(Message{Notice: &orderqueue.Notice{Kind: orderqueue.AlertOrphanOrder, Subject: order.Number, Message: text}})
}
