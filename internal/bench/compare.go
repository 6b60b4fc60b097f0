package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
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
	// targets has the peers to compare with.
	targets    map[string]target
	withPermit bool
}

func (r *run) workloads() []workload {
	size := 3
	if r.quick {
		size = 1
	}
	span := time.Duration(size) * 300 * time.Millisecond
	all := []workload{
		{"submit1", "submits/s", submits(1, span), map[string]target{"river": {atLeast: 1.5}, "goqite": {}}, false},
		{"submit64", "submits/s", submits(64, span), map[string]target{"river": {atLeast: 10}, "goqite": {atLeast: 4}}, false},
		{"cycle16", "cycles/s", cycles(lanes, span*2/3), map[string]target{"river": {atLeast: 5}, "goqite": {atLeast: 3}}, true},
		{"wake_p50", "ms", wake(30 * size), map[string]target{"river": {atMost: 0.5}, "goqite": {}}, false},
	}
	if !r.quick {
		all = append(all, workload{"cycle1", "cycles/s", cycles(1, span/2), map[string]target{"river": {}, "goqite": {}}, true})
	}
	return all
}

func (r *run) compare(ctx context.Context) error {
	type entry struct {
		name string
		open opener
	}
	systems := []entry{{"orderonce", openOurs(false)}, {"river", openRiver}, {"goqite", openGoqite}, {"permit", openOurs(true)}}
	if r.postgres != "" {
		systems = append(systems, entry{"postgres", openPostgres(r.postgres)})
	}

	for _, w := range r.workloads() {
		samples := map[string][]float64{}
		for round := range r.rounds {
			// Each round starts with another system, so that none always follows the same one.
			for i := range systems {
				s := systems[(round+i)%len(systems)]
				if !r.only.MatchString(w.name+"/"+s.name) || s.name == "permit" && !w.withPermit {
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
		for _, s := range systems {
			if values := samples[s.name]; len(values) > 0 {
				fmt.Fprintf(r.out, "  %-30s %10.2f  from %.2f to %.2f\n", s.name, median(values), quantile(values, 0), quantile(values, 1))
			}
		}
		for _, peer := range []string{"river", "goqite"} {
			r.recordRatio(w.name+"_"+peer, samples["orderonce"], samples[peer], w.targets[peer])
			r.recordRatio(w.name+"_permit_"+peer, samples["permit"], samples[peer], target{})
		}
	}
	return nil
}

func (r *run) recordRatio(key string, ours, theirs []float64, t target) {
	if len(ours) > 0 && len(theirs) > 0 {
		r.record(key, median(ours)/median(theirs), t)
	}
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
	const room = 1 << 16 // more than any round's tasks, so that no worker waits here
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

// cycles has as many callers submit as there are workers, and times the whole
// from the first submit to the last task's durable end.
func cycles(workers int, span time.Duration) func(context.Context, system) (float64, error) {
	return func(ctx context.Context, s system) (rate float64, err error) {
		err = serve(ctx, s, workers, func(ctx context.Context, _, finished <-chan time.Time) error {
			start := time.Now()
			n, err := submitFor(ctx, s, workers, workers, span)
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
