package sim

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

func healed(result Result) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(result.Statuses)), func(s orderqueue.Status) bool {
		return s != orderqueue.StatusSucceeded
	})
}

// atRandomInstant is a kill at any instant at which the worker is busy with a task.
func atRandomInstant(d dice, moments []Moment) (Moment, time.Duration) {
	last := moments[len(moments)-1]
	for {
		machine, at := d.IntN(2), d.between(moments[0].Began, last.Began+last.Took)
		for _, m := range slices.Backward(moments) {
			if m.Machine == machine && m.Began <= at && at < m.Began+m.Took {
				return m, at
			}
		}
	}
}

// atRandomCall is a kill just before or just after any call, however short.
func atRandomCall(d dice, moments []Moment) (Moment, time.Duration) {
	m := pick(d, moments...)
	return m, m.At + pick(d, -time.Microsecond, time.Microsecond)
}

func TestMostSingleCrashesHealWithoutAPerson(t *testing.T) {
	for _, c := range []struct {
		name    string
		payment trading.Payment
		when    func(dice, []Moment) (Moment, time.Duration)
		atLeast float64
	}{
		{"paid at the submit, killed at a random instant", trading.PaymentAtSubmit, atRandomInstant, 0.8},
		{"paid at the submit, killed at a random call", trading.PaymentAtSubmit, atRandomCall, 0.8},
		{"paid in a later step, killed at a random instant", trading.PaymentByWorker, atRandomInstant, 0.6},
		{"paid in a later step, killed at a random call", trading.PaymentByWorker, atRandomCall, 0.6},
	} {
		runs, good, left := *schedules/10, 0, map[string]int{}
		for seed := *firstSeed; seed < *firstSeed+runs; seed++ {
			plan := Quiet(seed, c.payment)
			calm := play(t, plan, false)
			if !healed(calm) || len(calm.Violations) > 0 {
				t.Fatalf("seed %d goes wrong without a crash: %v %v", seed, calm.Statuses, calm.Violations)
			}
			moment, at := c.when(newDice(seed, 1), calm.Moments)
			plan.Incidents = []Incident{{At: at, Mishap: Crash, Machine: moment.Machine}}
			result := play(t, plan, false)
			if len(result.Violations) > 0 || result.Counts[Crash.String()] != 1 {
				t.Errorf("%s, seed %d: %v after %d crashes", c.name, seed, result.Violations, result.Counts[Crash.String()])
			}
			switch {
			case healed(result):
				good++
			case at < moment.At:
				left["before "+string(moment.Op)]++
			default:
				left["after "+string(moment.Op)]++
			}
		}
		share := float64(good) / float64(max(runs, 1))
		t.Logf("%s: %d of %d healed (%.1f%%); left for a person: %v", c.name, good, runs, 100*share, left)
		if share < c.atLeast && runs >= 30 {
			t.Errorf("%s: only %.1f%% healed", c.name, 100*share)
		}
	}
}
