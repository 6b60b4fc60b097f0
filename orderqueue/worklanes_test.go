package orderqueue_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

// hangInStep has worker w1 take a task whose step runs for a day, and waits until its lease is over.
func (s *scene) hangInStep(b *bank, cfg WorkConfig) (stop func() error) {
	s.submit("deaf")
	stop = s.work(s.q, cfg, func(ctx context.Context, j *Job) error {
		return j.Once(ctx, func(ctx context.Context) (Result, error) {
			if j.ID == "deaf" {
				time.Sleep(day)
			}
			return b.pay(ctx)
		})
	})
	time.Sleep(20 * time.Minute)
	return stop
}

func TestAWorkerWhoseStepHangsLeavesTheLaneToAHealthyOne(t *testing.T) {
	for _, slots := range []int{2, 16} {
		t.Run(fmt.Sprint(slots, " slots"), func(t *testing.T) {
			inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
				var sick, healthy bank
				stop := s.hangInStep(&sick, WorkConfig{Concurrency: slots})
				ctx, cancel := context.WithCancel(s.Context())
				done := make(chan error)
				go func() { done <- Work(ctx, s.q, WorkConfig{WorkerID: "w2"}, healthy.handle) }()
				for i := range 20 {
					s.submit(fmt.Sprint("t", i))
					time.Sleep(7 * time.Second)
				}
				paid := healthy.payments.Load()
				cancel()
				s.ok(<-done)
				s.ok(stop())
				equal(s, "the healthy worker's payments", paid, 20)
			})
		})
	}
}

func TestATaskThatNoOtherWorkerTakesIsGivenBackLessAndLessOften(t *testing.T) {
	inBubble(t, Config{}, func(s *scene, _ *atomic.Int64) {
		stop := s.hangInStep(new(bank), WorkConfig{Concurrency: 16})
		s.submit("behind")
		time.Sleep(2 * time.Hour)
		leases := s.get("behind").LeaseCount
		s.ok(stop())
		if leases > 40 {
			s.Errorf("it was leased %d times in two hours", leases)
		}
	})
}
