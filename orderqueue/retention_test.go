package orderqueue_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // the scenarios read like the protocol without the prefix
)

func (s *scene) pruneAfter(d time.Duration) {
	s.Helper()
	s.pass(d)
	s.ok(s.q.Prune(s.Context()))
}

func (s *scene) everAlerted(subject string) int {
	s.Helper()
	page, err := s.q.Alerts(s.Context(), AlertFilter{Subject: subject, All: true})
	s.ok(err)
	return page.Total
}

func (s *scene) raise(kind AlertKind, subject string) {
	s.Helper()
	_, err := s.q.Raise(s.Context(), Notice{Kind: kind, Subject: subject, Message: secret})
	s.ok(err)
}

func TestByDefaultEverythingIsKept(t *testing.T) {
	s := newScene(t, Config{})
	s.ended("t", delivered("A-1"))
	s.pruneAfter(9999 * day)
	s.hasText("t", true)
	s.logged("t", EventSubmitted, EventLeased, EventPermitted, EventSucceeded)
}

func TestATaskIsRedactedForItsAgeAlsoIfAnEarlierRunLeftIt(t *testing.T) {
	s := newScene(t, Config{Retention: Retention{RedactAfter: 10 * day, AssumeDelivered: 30 * day}})
	s.ended("plain", delivered("A-1"))
	s.ended("alerted", delivered("A-2"))
	s.raise(AlertOrderDrift, "alerted")
	s.ended("unfollowed", bought("A-3"))
	s.pruneAfter(9 * day)
	s.hasText("plain", true)
	s.pruneAfter(2 * day)
	s.hasText("plain", false)
	s.hasText("alerted", true)

	s.acknowledgeAll("alerted")
	s.pruneAfter(day)
	s.hasText("alerted", false)
	s.hasText("unfollowed", true)
	s.pruneAfter(20 * day)
	s.hasText("unfollowed", false)
}

func TestAReaderWhoseEventsWerePrunedIsToldSo(t *testing.T) {
	s := newScene(t, Config{Retention: Retention{Events: day}})
	s.submit("open", onAccount("nobody")) // event 1
	s.ended("t", delivered("A-1"))        // events 2 to 5
	s.pruneAfter(2 * day)
	read := func(f EventFilter) string {
		page, err := s.q.Events(t.Context(), f)
		if err != nil {
			s.refused(err, ErrEventsPruned)
			return "pruned"
		}
		return fmt.Sprintf("%d events, next %d, pruned through %d", len(page.Items), page.Next, page.PrunedThrough)
	}
	s.ok(s.q.Sweep(t.Context())) // events 6 and 7 say that no worker is left for the open task

	for filter, want := range map[EventFilter]string{
		{}:                             "pruned",
		{After: 4}:                     "pruned",
		{After: 3, TaskID: "t"}:        "pruned",
		{Limit: 1}:                     "1 events, next 1, pruned through 0",
		{After: 5}:                     "2 events, next 7, pruned through 0",
		{SkipPruned: true}:             "3 events, next 7, pruned through 5",
		{TaskID: "open"}:               "1 events, next 1, pruned through 0",
		{TaskID: "t", Wait: time.Hour}: "0 events, next 5, pruned through 5",
	} {
		equal(s, fmt.Sprintf("the answer to %+v", filter), read(filter), want)
	}
	equal(s, "a repeat's Created", s.submit("t", personal).Created, false)
}

func TestOnlyAlertsThatWillNotComeBackArePruned(t *testing.T) {
	s := newScene(t, Config{Retention: Retention{Alerts: day}})
	s.ended("t", delivered("A-1"))
	for subject, kind := range map[string]AlertKind{"t": AlertOrderDrift, "rates": AlertFXStale, "A-9": AlertOrphanOrder} {
		s.raise(kind, subject)
		s.acknowledgeAll(subject)
	}
	s.raise(AlertOrphanOrder, "A-8")
	s.pruneAfter(2 * day)
	equal(s, "a closed task's alerts", s.everAlerted("t"), 0)
	equal(s, "alerts whose cause lasts", s.everAlerted("rates"), 1)
	equal(s, "alerts by which a redaction finds events", s.everAlerted("A-9"), 1)

	s.restart(Config{Retention: Retention{Alerts: day, Events: day}})
	s.pruneAfter(0)
	equal(s, "a closed orphan's alerts", s.everAlerted("A-9"), 0)
	s.alerted("A-8", AlertOrphanOrder)
	page, err := s.q.Events(t.Context(), EventFilter{SkipPruned: true})
	s.ok(err)
	equal(s, "the oldest event's subject", page.Items[0].Data.Alert.Subject, "A-8")
}

func TestAGoneWorkerIsPrunedUnlessItHasAnAlertOrATask(t *testing.T) {
	s := newScene(t, Config{Retention: Retention{Workers: day}})
	s.submit("t")
	s.lease("holder", "t")
	for _, id := range []string{"retired", "missed", "live"} {
		s.lease(id, "")
	}
	s.pass(2 * day)
	s.lease("live", "")
	s.acknowledgeAll("holder")
	s.acknowledgeAll("retired")
	s.pruneAfter(0)

	workers, err := s.q.Workers(t.Context())
	s.ok(err)
	var left string
	for _, w := range workers {
		left += w.WorkerID + " "
	}
	equal(s, "the workers", left, "holder live missed ")
}

func TestRunAppliesTheRetentionByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, Config{Retention: Retention{RedactAfter: time.Minute}})
		s.ended("t", delivered("A-1"))
		s.pass(time.Hour)
		ctx, stop := context.WithCancel(t.Context())
		go func() { time.Sleep(time.Minute); stop() }()
		s.ok(s.q.Run(ctx))
		s.hasText("t", false)
	})
}
