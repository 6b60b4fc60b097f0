package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
)

// follow tells a task's events from the gateway's log, up to one of the given type.
func (s *story) follow(ctx context.Context, id string, until orderqueue.EventType) error {
	for {
		page, err := s.orders.Events(ctx, orderqueue.EventFilter{TaskID: id, After: s.lastSeq, Wait: 10 * time.Second})
		if err != nil {
			return fmt.Errorf("waiting for %s: %w", until, err)
		}
		for _, event := range page.Items {
			s.lastSeq = event.Seq
			s.narrate(event)
			if event.Type == until {
				return nil
			}
		}
	}
}

func (s *story) narrate(event orderqueue.Event) {
	task := event.Data.Task
	switch event.Type {
	case orderqueue.EventLeased:
		s.say("worker", "takes the task")
	case orderqueue.EventPermitted:
		s.say("gateway", "grants the task's one permit to press")
	case orderqueue.EventSucceeded:
		if task.Detail != "" {
			s.say("worker", "%s", task.Detail)
		}
		s.say("=>", "succeeded: order %s, %s yen", task.SiteOrderID, showYen(task.PayableYen))
	case orderqueue.EventNeedsHuman, orderqueue.EventFailed:
		s.say("worker", "%s", task.Detail)
		if task.ErrorCode != 0 {
			s.say("=>", "%s: %s", task.Status, task.ErrorCode)
		} else {
			s.say("=>", "%s: order %s is %s", task.Status, task.SiteOrderID, task.KnownState)
		}
	}
}

// say prints one line of the story, folded to fit a terminal.
func (s *story) say(who, format string, args ...any) {
	const width = 84
	var line string
	for word := range strings.FieldsSeq(fmt.Sprintf(format, args...)) {
		if line != "" && len(line)+len(word) > width {
			fmt.Fprintf(s.out, "   %-8s%s\n", who, line)
			who, line = "", ""
		}
		line += " " + word
	}
	fmt.Fprintf(s.out, "   %-8s%s\n", who, line)
}

func showYen(total *int64) string {
	if total == nil {
		return "?"
	}
	return yen.Format(*total)
}
