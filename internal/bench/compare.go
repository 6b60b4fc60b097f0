package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	lanes = 16
	// warmUp lets a system's workers start and go idle before the clock runs.
	warmUp = 100 * time.Millisecond
)

// workload is one row of the comparison.
type workload struct {
	name, unit string
	measure    func(ctx context.Context, s system) (float64, error)
	systems    []contender
	ratios     []ratio
}

type contender struct {
	name string
	open opener
}

// ratio is one system's median over another's.
type ratio struct {
	key, of, over string
	target
}

func (r *run) workloads() []workload {
	// River holds back the end of a job for up to 250 ms, so a shorter round would flatter us.
	span, wakes := 3*time.Second, 90
	if r.quick {
		span, wakes = 2*time.Second, 30
	}
	files := []contender{{"orderonce", openOurs(false)}, {"river", openRiver}, {"goqite", openGoqite}}
	withPermit := append(slices.Clone(files), contender{"permit", openOurs(true)})
	peers := func(key, of string, river, goqite target) []ratio {
		return []ratio{{key + "_river", of, "river", river}, {key + "_goqite", of, "goqite", goqite}}
	}
	all := []workload{
		{"submit1", "submits/s", submits(1, span), files, peers("submit1", "orderonce", target{atLeast: 1.5}, target{})},
		{"submit64", "submits/s", submits(64, span), files, peers("submit64", "orderonce", target{atLeast: 10}, target{atLeast: 4})},
		{"cycle16", "cycles/s", cycles(lanes, span), withPermit, append(
			peers("cycle16_permit", "permit", target{atLeast: 4}, target{atLeast: 2.5}), peers("cycle16", "orderonce", target{}, target{})...)},
		{"wake_p50", "ms", wake(wakes), files, peers("wake_p50", "orderonce", target{atMost: 0.5}, target{})},
	}
	if !r.quick {
		all = append(all, workload{"cycle1", "cycles/s", cycles(1, span), withPermit, append(
			peers("cycle1_permit", "permit", target{}, target{}), peers("cycle1", "orderonce", target{}, target{})...)})
	}
	if r.postgres == "" {
		return all
	}

	near := func(name string, open pgOpener) contender { return contender{name, inSchema(r.postgres, 0, open)} }
	far := func(name string, open pgOpener) contender {
		return contender{name, inSchema(r.postgres, time.Millisecond, open)}
	}
	ours, river := near("orderonce", openGateways(1)), near("river", openRiverPostgres)
	return append(all,
		workload{"pg_submit64", "submits/s", submits(64, span), []contender{ours, river},
			[]ratio{{"pg_submit64_river", "orderonce", "river", target{atLeast: 2}}}},
		workload{"pg_cycle16", "cycles/s", cycles(lanes, span), []contender{ours, river, near("two_gateways", openGateways(2))},
			[]ratio{{"pg_cycle16_river", "orderonce", "river", target{atLeast: 1}}, {"pg_two_gateways", "two_gateways", "orderonce", target{atLeast: 0.8}}}},
		workload{"pg_cycle16_far", "cycles/s", cycles(lanes, span), []contender{far("orderonce", openGateways(1)), far("river", openRiverPostgres)},
			[]ratio{{"pg_cycle16_far_river", "orderonce", "river", target{atLeast: 1}}}},
		workload{"pg_in_tx", "transactions/s", submits(lanes, span), []contender{near("with", openApplication(true)), near("without", openApplication(false))},
			[]ratio{{"pg_submit_in_tx", "with", "without", target{atLeast: 0.8}}}},
	)
}

func (r *run) compare(ctx context.Context) error {
	for _, w := range r.workloads() {
		samples := map[string][]float64{}
		for round := range r.rounds {
			// Each round starts with another system, so that none always follows the same one.
			for i := range w.systems {
				s := w.systems[(round+i)%len(w.systems)]
				if !r.only.MatchString(w.name + "/" + s.name) {
					continue
				}
				value, err := r.sample(ctx, s.open, w)
				if err != nil {
					return fmt.Errorf("%s on %s: %w", w.name, s.name, err)
				}
				samples[s.name] = append(samples[s.name], value)
			}
		}
		if len(samples) > 0 {
			fmt.Fprintf(r.out, "\n%s, in %s\n", w.name, w.unit)
		}
		for _, s := range w.systems {
			if values := samples[s.name]; len(values) > 0 {
				fmt.Fprintf(r.out, "  %-30s %10.2f  from %.2f to %.2f\n", s.name, median(values), quantile(values, 0), quantile(values, 1))
			}
		}
		for _, ratio := range w.ratios {
			if of, over := samples[ratio.of], samples[ratio.over]; len(of) > 0 && len(over) > 0 {
				r.record(ratio.key, median(of)/median(over), ratio.target)
			}
		}
	}
	return nil
}

func (r *run) sample(ctx context.Context, open opener, w workload) (float64, error) {
	dir, err := os.MkdirTemp(r.dir, "round")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	s, err := open(ctx, filepath.Join(dir, "queue.db"))
	if err != nil {
		return 0, err
	}
	runtime.GC()
	value, err := w.measure(ctx, s)
	return value, errors.Join(err, s.Close(), ctx.Err())
}

func expectUnfinished(s system, want int) error {
	got, err := s.unfinished()
	if err == nil && got != want {
		err = fmt.Errorf("the database has %d unfinished tasks, and should have %d", got, want)
	}
	return err
}

// submitFor has that many callers submit until span has passed, each going
// round the lanes, and returns how many tasks they added.
func submitFor(ctx context.Context, s system, callers, lanes int, span time.Duration) (int, error) {
	var done atomic.Int64
	var group errgroup.Group
	start := time.Now()
	for i := range callers {
		group.Go(func() error {
			for n := i; time.Since(start) < span; n++ {
				if err := s.submit(context.WithoutCancel(ctx), n%lanes); err != nil {
					return err
				}
				done.Add(1)
			}
			return nil
		})
	}
	err := group.Wait()
	return int(done.Load()), err
}

func submits(callers int, span time.Duration) func(context.Context, system) (float64, error) {
	return func(ctx context.Context, s system) (float64, error) {
		start := time.Now()
		n, err := submitFor(ctx, s, callers, lanes, span)
		rate := float64(n) / time.Since(start).Seconds()
		return rate, errors.Join(err, expectUnfinished(s, n))
	}
}

// serve runs drive while workers serve, and checks that they left nothing undone.
// drive gets the time at which each task started and finished.
func serve(ctx context.Context, s system, workers int, drive func(ctx context.Context, started, finished <-chan time.Time) error) error {
	const room = 1 << 17 // more than any round's tasks, so that no worker waits here
	started, finished := make(chan time.Time, room), make(chan time.Time, room)
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return s.work(ctx, workers, func() { started <- time.Now() }, func() { finished <- time.Now() })
	})
	group.Go(func() error {
		defer stop()
		time.Sleep(warmUp)
		return drive(ctx, started, finished)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return expectUnfinished(s, 0)
}

// await returns the time of the nth event.
func await(ctx context.Context, events <-chan time.Time, n int) (last time.Time, err error) {
	for range n {
		select {
		case last = <-events:
		case <-ctx.Done():
			return last, ctx.Err()
		}
	}
	return last, nil
}

// maxBacklog keeps callers from running so far ahead that most of a round is the workers' alone.
const maxBacklog = 1000

// paced is a system whose callers wait while maxBacklog tasks have not started.
type paced struct {
	system
	submitted atomic.Int64
	started   <-chan time.Time
	over      <-chan struct{}
}

func (p *paced) submit(ctx context.Context, lane int) error {
	if p.submitted.Add(1) > maxBacklog {
		select {
		case <-p.started:
		case <-p.over:
			return context.Canceled
		}
	}
	return p.system.submit(ctx, lane)
}

// cycles has as many callers submit as there are workers, and times the whole
// from the first submit to the last task's durable end.
func cycles(workers int, span time.Duration) func(context.Context, system) (float64, error) {
	return func(ctx context.Context, s system) (rate float64, err error) {
		err = serve(ctx, s, workers, func(ctx context.Context, started, finished <-chan time.Time) error {
			start := time.Now()
			n, err := submitFor(ctx, &paced{system: s, started: started, over: ctx.Done()}, workers, workers, span)
			if err != nil {
				return err
			}
			end, err := await(ctx, finished, n)
			rate = float64(n) / end.Sub(start).Seconds()
			return err
		})
		return rate, err
	}
}

// wake times from the call of submit until an idle worker has the task.
func wake(tasks int) func(context.Context, system) (float64, error) {
	return func(ctx context.Context, s system) (float64, error) {
		var millis []float64
		err := serve(ctx, s, 1, func(ctx context.Context, started, finished <-chan time.Time) error {
			for i := range tasks {
				// The pause varies, so that it keeps in step with nobody's polling.
				time.Sleep(4*time.Millisecond + time.Duration(i*137%1000)*time.Microsecond)
				start := time.Now()
				if err := s.submit(context.WithoutCancel(ctx), 0); err != nil {
					return err
				}
				at, err := await(ctx, started, 1)
				if err != nil {
					return err
				}
				millis = append(millis, at.Sub(start).Seconds()*1000)
			}
			_, err := await(ctx, finished, tasks)
			return err
		})
		if err != nil {
			return 0, err
		}
		return median(millis), nil
	}
}
