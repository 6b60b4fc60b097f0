package orderqueue_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

func TestTheSweepDoesNotOverwriteARenewalThatCommitsAfterItsRead(t *testing.T) {
	s := newScene(t, Config{})
	store := &meddledStore{Store: s.store}
	s.store = store
	s.restart(Config{})
	c, renewed := s.pressed("a"), false
	s.pass(leaseTTL)
	store.beforeUpdate = func() error {
		store.beforeUpdate, renewed = nil, true
		s.pass(-time.Second) // the renewal was judged just before the expiry
		s.ok(s.renew(c))
		s.pass(time.Second)
		return nil
	}
	s.ok(s.q.Sweep(t.Context()))
	equal(s, "whether the renewal came in between", renewed, true)
	s.is("a", StatusLeased)
	s.logged("a", EventSubmitted, EventLeased, EventPermitted)
}

func TestARowThatCannotBeDecodedIsNamedInTheLog(t *testing.T) {
	var log strings.Builder
	s := newScene(t, Config{})
	s.submit("bad")
	s.submit("good")
	s.store = &meddledStore{Store: s.store, damaged: "bad"}
	s.restart(Config{Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))})
	s.lease("w1", "good")
	if want := "Task bad has a row that cannot be decoded: intent_json"; !strings.Contains(log.String(), want) {
		t.Errorf("the log lacks %q:\n%s", want, &log)
	}
}
