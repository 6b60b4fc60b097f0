// Command bench measures the queue beside River and goqite, on the same
// driver, database and durability, and then a gateway's behaviour at scale, when
// idle and when overloaded. It is a module of its own, so that the peers never
// enter the product's go.mod.
//
// The last line of "go run . -quick -json" is a JSON object of ratios, ours
// over theirs. A missed target is shown, and is not an error.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
)

// run holds the settings of one run, and collects its results.
type run struct {
	quick    bool
	rounds   int
	only     *regexp.Regexp
	dir      string
	postgres string
	out      io.Writer
	results  map[string]float64
	// program is the gateway's binary, once it is built.
	program string
}

func main() {
	if err := bench(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func bench() (err error) {
	r := &run{out: os.Stdout, results: map[string]float64{}}
	flag.BoolVar(&r.quick, "quick", false, "only the comparison, in shorter rounds")
	flag.IntVar(&r.rounds, "rounds", 5, "how often each comparison is repeated")
	flag.StringVar(&r.postgres, "postgres", "", "also compare with River on the PostgreSQL server at `URL`, in schemas that are dropped afterwards")
	asJSON := flag.Bool("json", false, "end with a line of JSON that holds every result")
	only := flag.String("only", "", "run only the parts whose `pattern` matches, such as cycle16/orderonce or scale")
	parent := flag.String("dir", "", "`folder` for the databases, on the disk to measure (default: the system's temporary folder)")
	profile := flag.String("cpuprofile", "", "write a CPU profile to `file`")
	allocations := flag.String("memprofile", "", "write a profile of the allocations to `file`")
	flag.Parse()
	if r.rounds < 1 {
		return errors.New("-rounds must be 1 or more")
	}
	if r.only, err = regexp.Compile(*only); err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	if r.dir, err = os.MkdirTemp(*parent, "orderonce-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	if *allocations != "" {
		file, err := os.Create(*allocations)
		if err != nil {
			return err
		}
		defer file.Close()
		defer pprof.Lookup("allocs").WriteTo(file, 0) //nolint:errcheck // pprof refuses a file that is cut short
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	fmt.Fprintf(r.out, "%s %s/%s, %d CPUs, medians of %d interleaved rounds\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), r.rounds)
	if err := r.all(ctx); err != nil || !*asJSON {
		return err
	}
	return json.NewEncoder(r.out).Encode(r.results)
}

func (r *run) all(ctx context.Context) error {
	if err := r.compare(ctx); err != nil || r.quick {
		return err
	}
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{{"scale", r.scale}, {"idle", r.idle}, {"overload", r.overload}} {
		if !r.only.MatchString(part.name) {
			continue
		}
		fmt.Fprintf(r.out, "\n%s\n", part.name)
		if err := part.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return nil
}

// target is a bound on a result. The zero value is none.
type target struct{ atLeast, atMost float64 }

func (r *run) record(key string, value float64, t target) {
	r.results[key] = math.Round(value*1000) / 1000
	verdict := map[bool]string{true: "met", false: "MISSED"}
	note := ""
	switch {
	case t.atLeast > 0:
		note = fmt.Sprintf("at least %g: %s", t.atLeast, verdict[value >= t.atLeast])
	case t.atMost > 0:
		note = fmt.Sprintf("at most %g: %s", t.atMost, verdict[value <= t.atMost])
	}
	fmt.Fprintf(r.out, "  %-30s %10.2f  %s\n", key, value, note)
}

// quantile returns the sample below which the share q of them lie.
func quantile(samples []float64, q float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(q*float64(len(samples)-1)+0.5)]
}

func median(samples []float64) float64 { return quantile(samples, 0.5) }
