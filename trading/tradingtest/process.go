package tradingtest

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/trading"
)

// Process is one run of a worker, from its start to its shutdown or crash. Give the
// worker parts that the process has wrapped, and run it with the process's Context.
//
// A crash is like kill -9: from that instant no call of the worker reaches the
// site, the gateway or the disk, its open pages close, and its context ends so
// that its goroutines return.
type Process struct {
	ctx  context.Context
	stop context.CancelFunc
	// alive ends with a crash alone, and not with a graceful shutdown.
	alive context.Context
	kill  context.CancelFunc
	late  sync.WaitGroup

	mu     sync.Mutex
	faults []Fault
	plan   func(Call) []Fault
	tabs   []*faultyTab
}

// NewProcess returns a process without faults. Ending ctx is a graceful shutdown.
func NewProcess(ctx context.Context) *Process {
	p := &Process{}
	p.ctx, p.stop = context.WithCancel(ctx)
	p.alive, p.kill = context.WithCancel(context.Background())
	return p
}

// Context returns the context to run the worker with.
func (p *Process) Context() context.Context { return p.ctx }

// Wrap returns cfg with its Shop or Site, Journal, Evidence and Gateway wrapped.
func (p *Process) Wrap(cfg trading.Config) trading.Config {
	if cfg.Site != nil {
		cfg.Site = p.Site(cfg.Site)
	}
	if cfg.Shop != nil {
		cfg.Shop = p.Shop(cfg.Shop)
	}
	if cfg.Journal != nil {
		cfg.Journal = p.Journal(cfg.Journal)
	}
	if cfg.Evidence != nil {
		cfg.Evidence = p.Evidence(cfg.Evidence)
	}
	if cfg.Gateway != nil {
		cfg.Gateway = p.Gateway(cfg.Gateway)
	}
	return cfg
}

// Inject adds faults. Each counts its matching calls by itself.
func (p *Process) Inject(faults ...Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, faults...)
}

// Plan sets a function that is asked for more faults before every call. Their Op, If,
// Skip and Times are ignored. Use it for random faults, or to watch the calls. The
// worker's goroutines call it concurrently.
func (p *Process) Plan(plan func(Call) []Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plan = plan
}

// Heal removes the faults that Inject added.
func (p *Process) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = nil
}

// Crash kills the process now.
func (p *Process) Crash() {
	p.kill()
	p.mu.Lock()
	open := p.tabs
	p.tabs = nil
	p.mu.Unlock()
	for _, t := range open {
		_ = t.tab.Close(context.Background()) // nobody is left to handle an error
	}
	p.stop()
}

// Crashed reports whether the process has crashed.
func (p *Process) Crashed() bool { return p.alive.Err() != nil }

// Wait returns once every late request has been delivered.
func (p *Process) Wait() { p.late.Wait() }

func (p *Process) faultsFor(call Call) []Fault {
	p.mu.Lock()
	candidates, plan := slices.Clone(p.faults), p.plan
	p.mu.Unlock()

	var matched []Fault
	for i, f := range candidates {
		// If is the test's code, and may itself call the process.
		if (f.Op == "" || f.Op == call.Op) && (f.If == nil || f.If(call)) && p.countCall(i) {
			matched = append(matched, f)
		}
	}
	if plan != nil {
		matched = append(matched, plan(call)...)
	}
	return matched
}

// countCall counts a matching call against fault i, and reports whether the fault applies to it.
func (p *Process) countCall(i int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i >= len(p.faults) {
		return false
	}
	f := &p.faults[i]
	f.Skip--
	return f.Skip < 0 && (f.Times == Always || -f.Skip <= max(f.Times, 1))
}

// callWithFaults makes one call, with the faults that apply to it.
func callWithFaults[T any](ctx context.Context, p *Process, call Call, deliver func(context.Context) (T, error)) (T, error) {
	var none T
	if p.Crashed() {
		return none, ErrCrashed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.alive, cancel)()

	faults := p.faultsFor(call)
	again := func(ctx context.Context) { _, _ = deliver(ctx) } // nobody waits for a copy's answer
	if err := p.applyFaults(ctx, faults, false, again); err != nil {
		return none, err
	}
	answer, err := deliver(ctx)
	if err := p.applyFaults(ctx, faults, true, again); err != nil {
		return none, err
	}
	return answer, err
}

// callErrWithFaults is pass for a call that has no answer but its error.
func callErrWithFaults(ctx context.Context, p *Process, call Call, deliver func(context.Context) error) error {
	_, err := callWithFaults(ctx, p, call, func(ctx context.Context) (struct{}, error) { return struct{}{}, deliver(ctx) })
	return err
}

func (p *Process) applyFaults(ctx context.Context, faults []Fault, after bool, again func(context.Context)) (err error) {
	for _, f := range faults {
		if f.After == after && err == nil && !p.Crashed() {
			err = p.apply(ctx, f, again)
		}
	}
	if p.Crashed() {
		return ErrCrashed
	}
	return err
}

func (p *Process) apply(ctx context.Context, f Fault, again func(context.Context)) error {
	if f.Delay > 0 {
		if err := wait.Sleep(ctx, f.Delay); err != nil {
			return err
		}
	}
	if f.Do != nil {
		f.Do()
	}
	if p.Crashed() {
		return ErrCrashed
	}
	if f.Repeat {
		again(ctx)
	}
	if f.Late > 0 {
		p.late.Go(func() {
			time.Sleep(f.Late)
			again(context.WithoutCancel(ctx))
		})
	}
	if f.Crash {
		p.Crash()
	}
	if f.Hang {
		<-ctx.Done()
		return ctx.Err()
	}
	return f.Err
}
