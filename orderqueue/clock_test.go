package orderqueue_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

// skewedStore is a shared store whose clock can be set.
type skewedStore struct {
	Store
	skew time.Duration
}

func (s *skewedStore) Now() time.Time              { return time.Now().Add(s.skew) }
func (*skewedStore) Watch(context.Context, func()) {}

func withSkew(t *testing.T, test func(s *scene, clock *skewedStore)) {
	synctest.Test(t, func(t *testing.T) {
		s, store := &scene{T: t}, &skewedStore{Store: NewMemoryStore()}
		var err error
		s.q, err = New(store, Config{})
		s.ok(err)
		test(s, store)
	})
}

func TestADeadWorkersLeaseEndsAlthoughTheClockStepsBack(t *testing.T) {
	withSkew(t, func(s *scene, clock *skewedStore) {
		s.pressed("a")
		clock.skew = -time.Hour
		s.ok(s.q.Sweep(s.Context()))
		time.Sleep(leaseTTL - time.Second)
		s.is("a", StatusLeased)
		time.Sleep(time.Second)
		s.is("a", StatusStale)
	})
}

func TestAClockThatStepsForwardDoesNotSkipTheSettleTime(t *testing.T) {
	withSkew(t, func(s *scene, clock *skewedStore) {
		s.report(s.pressed("a"), stuck(ReasonOutcomeUnknown))
		time.Sleep(time.Minute)
		clock.skew = time.Hour
		time.Sleep(settleTime - time.Minute - time.Second)
		s.refused(s.decide("a", DecisionNotOrdered), ErrNotAllowed)
		time.Sleep(time.Second)
		s.ok(s.decide("a", DecisionNotOrdered))

		// The step does not count again for a later press.
		c := s.lease("w1", "a")
		s.ok(s.askPermit(c, "r2"))
		s.report(c, stuck(ReasonOutcomeUnknown))
		time.Sleep(settleTime)
		s.ok(s.decide("a", DecisionNotOrdered))
	})
}

func TestAShorterLeaseTimeAfterARestartCutsNoLeaseShort(t *testing.T) {
	s := newScene(t, Config{})
	s.pressed("a")
	s.restart(Config{LeaseTTL: time.Minute})
	s.ok(s.q.Sweep(s.Context()))
	s.pass(leaseTTL - time.Second)
	s.is("a", StatusLeased)
}
