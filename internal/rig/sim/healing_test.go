package sim

import (
	"flag"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

var (
	crashes  = flag.Uint64("crashes", 60, "how many crashes each measure of healing takes")
	variants = flag.Bool("variants", false, "also measure healing under harsher terms")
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

// healing returns the share of single crashes after which every task succeeds, and
// where the others struck.
func healing(t *testing.T, draw func(seed uint64) Plan, when func(dice, []Moment) (Moment, time.Duration)) (share float64, left map[string]int) {
	t.Helper()
	good, left := 0, map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*crashes; seed++ {
		plan := draw(seed)
		calm := play(t, plan, false)
		if !healed(calm) || len(calm.Violations) > 0 {
			t.Fatalf("seed %d goes wrong without a crash: %v %v", seed, calm.Statuses, calm.Violations)
		}
		moment, at := when(newDice(seed, 1), calm.Moments)
		plan.Incidents = []Incident{{At: at, Mishap: Crash, Machine: moment.Machine}}
		result := play(t, plan, *crashes == 1)
		if len(result.Violations) > 0 || result.Counts[Crash.String()] != 1 {
			t.Errorf("seed %d: %v after %d crashes", seed, result.Violations, result.Counts[Crash.String()])
		}
		if *crashes == 1 {
			t.Log(strings.Join(result.Trace, "\n"))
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
	return float64(good) / float64(*crashes), left
}

func TestMostSingleCrashesHealWithoutAPerson(t *testing.T) {
	for _, shop := range []struct {
		name    string
		payment trading.Payment
		aim     float64
	}{
		{"paid at the submit", trading.PaymentAtSubmit, 0.98},
		{"paid in a later step", trading.PaymentByWorker, 0.90},
	} {
		measure := func(name string, when func(dice, []Moment) (Moment, time.Duration), change func(*Plan)) float64 {
			share, left := healing(t, func(seed uint64) Plan {
				plan := Quiet(seed, shop.payment)
				change(&plan)
				return plan
			}, when)
			t.Logf("%s, %s: %.1f%% of %d healed; left for a person: %v", shop.name, name, 100*share, *crashes, left)
			return share
		}
		// A sample may miss the aim by three standard errors.
		share := measure("killed at a random instant", atRandomInstant, func(*Plan) {})
		if share < shop.aim-3*math.Sqrt(shop.aim*(1-shop.aim)/float64(*crashes)) {
			t.Errorf("%s: only %.1f%% healed, and the aim is %.0f%%", shop.name, 100*share, 100*shop.aim)
		}
		if *variants {
			measure("without Recover", atRandomInstant, func(p *Plan) { p.Recover = false })
			measure("with a slow click", atRandomInstant, func(p *Plan) { p.Click = Span{minSiteLatency, maxSiteLatency} })
			measure("killed at a random call", atRandomCall, func(*Plan) {})
		}
	}
}
