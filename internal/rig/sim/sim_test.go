package sim

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var (
	oneSeed   = flag.Int64("seed", -1, "replay this schedule alone, and print its trace")
	firstSeed = flag.Uint64("from", 1, "the first seed")
	onlyKind  = flag.String("workers", "", "run only the schedules whose kind of worker has this in its name: shop, Work or careless")
	maxFailed = flag.Int("failures", 25, "stop after this many seeds have failed")
	schedules = flag.Uint64("schedules", 400, "how many schedules to run")
)

func TestMain(m *testing.M) {
	// Goroutines that one event wakes together then run in the order of their waking.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(400)
	m.Run()
}

func play(t *testing.T, plan Plan, trace bool) (result Result) {
	t.Helper()
	// The fake clock stands still while a goroutine spins or waits for a mutex.
	watchdog := time.AfterFunc(2*time.Minute, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("seed %d hangs", plan.Seed))
	})
	defer watchdog.Stop()
	defer func() {
		if cause := recover(); cause != nil { // synctest found a deadlock, or a goroutine that was left behind
			t.Fatalf("seed %d: %v", plan.Seed, cause)
		}
	}()
	synctest.Test(t, func(t *testing.T) {
		var dir string
		if plan.SQLite {
			dir = t.TempDir()
		}
		result = Run(plan, dir, trace)
	})
	return result
}

func TestEveryPromiseHoldsInEveryStorm(t *testing.T) {
	from, count := *firstSeed, *schedules
	if *oneSeed >= 0 {
		from, count = uint64(*oneSeed), 1
	}
	totals, failed := map[string]int{}, 0
	for seed := from; seed < from+count; seed++ {
		plan := Stormy(seed)
		if *onlyKind != "" && !strings.Contains(plan.Workers.String(), *onlyKind) {
			continue
		}
		result := play(t, plan, count == 1)
		if count == 1 {
			fmt.Printf("%+v\n%s\n", plan, strings.Join(result.Trace, "\n"))
		}
		for what, n := range result.Counts {
			totals[what] += n
		}
		if len(result.Violations) > 0 {
			v := result.Violations[0]
			t.Errorf("seed %d breaks %q: %s\nreplay: go test ./internal/rig/sim -run EveryStorm -seed %d", seed, v.Check, v.What, seed)
			failed++
			if failed == *maxFailed {
				t.Fatalf("giving up after %d schedules", seed-from+1)
			}
		}
	}
	t.Logf("%d schedules from seed %d", count, from)
	for _, what := range slices.Sorted(maps.Keys(totals)) {
		t.Logf("%9d  %s", totals[what], what)
	}

	// A storm that no longer reaches these would pass without proving anything.
	wanted := []string{
		"order", "slow order", "gateway fault", "site fault", "journal fault", "evidence fault", "reclaim",
		"decision retry", "decision not_ordered", "decision ordered", "decision abandon", string(limitForced),
		"second permit refused", "release on advice alone, by operator", "permit lost with the database", "alert order_drift", "alert duplicate_order",
		"schedule on SQLite", "schedule with Work", "schedule with careless worker",
		"task succeeded", "task failed", "task cancelled", "task expired", "alert late_order",
	}
	for m := range mishaps {
		wanted = append(wanted, m.String())
	}
	for _, what := range wanted {
		if totals[what] == 0 && count >= 400 && *onlyKind == "" {
			t.Errorf("no schedule had %q", what)
		}
	}
}

// One task's press confirms another's draft, and a person forces "there is no order" on the first.
func TestADraftThatWasDeniedByForceSurfacesAtItsOwnTask(t *testing.T) {
	for _, seed := range []uint64{93098218, 93119789} {
		if result := play(t, Stormy(seed), false); len(result.Violations) > 0 {
			t.Errorf("seed %d: %v", seed, result.Violations)
		}
	}
}

// The seed cannot stop Go from preempting a goroutine, which on a busy machine
// now and then reorders two that are running at one instant. So a seed gets a
// few tries. One that depended on chance would never give one trace twice.
func TestASeedReplaysItsSchedule(t *testing.T) {
	if underRace() {
		t.Skip("the race detector shuffles goroutines on purpose")
	}
	seeds, atOnce := *schedules/20, 0
	for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
		var traces []string
		for {
			trace := strings.Join(play(t, Stormy(seed), true).Trace, "\n")
			if slices.Contains(traces, trace) {
				break
			}
			if traces = append(traces, trace); len(traces) == 8 {
				t.Fatalf("seed %d ran in %d different ways", seed, len(traces))
			}
		}
		if len(traces) == 1 {
			atOnce++
		}
	}
	t.Logf("%d of %d seeds gave the same trace at the first replay", atOnce, seeds)
}

func underRace() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
