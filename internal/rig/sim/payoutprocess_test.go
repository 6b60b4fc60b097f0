package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
)

// payoutProcess is one life of a payout worker, with its links to the gateway and
// the bank. Its fields are under the office's lock.
type payoutProcess struct {
	*payoutOffice
	id string
	// knowsRefunds is false for the older version of the service.
	knowsRefunds bool

	dice     dice
	dead     bool
	thawsAt  time.Time
	stepping map[string]bool // by lane
}

func (o *payoutOffice) newProcess(machine, life uint64) *payoutProcess {
	return &payoutProcess{
		payoutOffice: o, id: fmt.Sprintf("w%d-%d", machine, life), knowsRefunds: machine == 0,
		dice: newDice(o.seed, 4+machine+2*life), stepping: map[string]bool{},
	}
}

// live runs Work until a deploy or a kill, or in the calm until ctx ends.
func (p *payoutProcess) live(ctx context.Context, d dice) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if time.Now().Before(p.calmAt) {
		kill := d.chance(0.5)
		defer time.AfterFunc(d.between(time.Second, 90*time.Second), func() {
			if kill {
				p.count("kill")
				p.locked(func() { p.dead = true })
			}
			stop()
		}).Stop()
	}
	cfg := p.options
	cfg.WorkerID, cfg.Handlers = p.id, []orderqueue.Handler{p.handler("payout")}
	if p.knowsRefunds {
		cfg.Handlers = append(cfg.Handlers, p.handler("refund"))
	}
	if p.verify {
		cfg.Verify = p.lookUp
	}
	_ = orderqueue.Work(ctx, p, cfg, func(ctx context.Context, job *orderqueue.Job) error { return p.handle(ctx, job, "") })
}

func (p *payoutProcess) isDead() (dead bool) {
	p.locked(func() { dead = p.dead })
	return dead
}

// unlucky is never true in the calm.
func (p *payoutProcess) unlucky(chance float64) (is bool) {
	p.locked(func() { is = p.dice.chance(chance) && time.Now().Before(p.calmAt) })
	return is
}

func (p *payoutProcess) upTo(most time.Duration) (d time.Duration) {
	p.locked(func() { d = p.dice.between(0, most) })
	return d
}

// travel lets a message's time pass, and any freeze. It reports whether the process still lives.
func (p *payoutProcess) travel(most time.Duration) bool {
	for pause := p.upTo(most); pause > 0; p.locked(func() { pause = time.Until(p.thawsAt) }) {
		time.Sleep(pause)
	}
	return !p.isDead()
}

func (p *payoutProcess) handler(kind orderqueue.Kind[struct{}]) orderqueue.Handler {
	return kind.Handle(func(ctx context.Context, job *orderqueue.Job, _ struct{}) error {
		return p.handle(ctx, job, string(kind))
	})
}

func (p *payoutProcess) handle(ctx context.Context, job *orderqueue.Job, kind string) error {
	if wait.Sleep(ctx, p.upTo(20*time.Second)) != nil {
		return nil //nolint:nilerr // as a careless handler does at a shutdown
	}
	if p.unlucky(0.1) {
		return orderqueue.Retry(errNoReply, p.upTo(3*time.Minute))
	}
	return job.Once(ctx, func(context.Context) (orderqueue.Result, error) {
		book, lane := p.books[job.ID], job.Account
		if p.scope == orderqueue.ScopeGlobal {
			lane = ""
		}
		p.locked(func() {
			p.require(p.dead || !p.stepping[lane], "%s began beside another step of its lane", job.ID)
			p.require(book.req.Hold == nil || book.approved, "%s ran without approval", job.ID)
			p.require(!time.Now().Before(book.req.NotBefore), "%s ran early", job.ID)
			p.require(book.req.Kind == kind, "%s went to the handler of %q", job.ID, kind)
			book.steps, p.stepping[lane] = book.steps+1, true
		})
		defer p.locked(func() { p.stepping[lane] = false })
		return p.pay(book)
	})
}

// pay ignores its context, as a request that has left does.
func (p *payoutProcess) pay(book *payoutBook) (result orderqueue.Result, err error) {
	began := time.Now()
	if p.unlucky(0.08) {
		p.count("freeze")
		thaw := time.Now().Add(p.upTo(4 * payoutSettle))
		p.locked(func() { p.thawsAt = thaw })
	}
	switch {
	case !p.travel(10 * time.Second), p.unlucky(0.1):
		return result, errNoReply
	case p.unlucky(0.15):
		return result, orderqueue.Retry(orderqueue.ErrNoEffect, p.upTo(time.Minute))
	case p.unlucky(0.12):
		return result, orderqueue.Retry(errNoReply, 0) // a handler's mistake: it cannot know
	case p.unlucky(0.05):
		return orderqueue.Result{Ref: "declined"}, orderqueue.ErrNoEffect
	}
	listed := time.Now().Add(p.upTo(payoutSettle))
	p.locked(func() {
		if p.thawsAt.After(began) { // a freeze stops each of the process's steps
			book.frozen = append(book.frozen, p)
		}
		book.listedAt = append(book.listedAt, listed)
		result.Ref = fmt.Sprint(book.req.ID, "-", len(book.listedAt))
	})
	if !p.travel(10*time.Second) || p.unlucky(0.25) {
		return orderqueue.Result{}, pick(newDice(p.seed, uint64(listed.UnixNano())), errNoReply, orderqueue.Retry(errNoReply, 0))
	}
	return result, nil
}

func (p *payoutProcess) lookUp(_ context.Context, job *orderqueue.Job) (orderqueue.Result, error) {
	if !p.travel(5*time.Second) || p.unlucky(0.15) {
		return orderqueue.Result{}, errNoReply
	}
	found := -1
	p.locked(func() { found = slices.IndexFunc(p.books[job.ID].listedAt, time.Now().After) })
	if found < 0 || job.Kind == "refund" && !p.knowsRefunds { // it would ask in the wrong place
		return orderqueue.Result{}, orderqueue.ErrNoEffect
	}
	p.count("found by Verify")
	return orderqueue.Result{Ref: fmt.Sprint(job.ID, "-", found+1)}, nil
}

// overLink makes a call whose request or answer may be lost. Every call of a dead
// process is refused for good, so that its Work returns.
func overLink[T any](p *payoutProcess, call func() (T, error)) (none T, err error) {
	var answer T
	for _, arrive := range []func(){func() { answer, err = call() }, func() {}} {
		if !p.travel(200 * time.Millisecond) {
			return none, orderqueue.ErrForbidden
		}
		if p.unlucky(0.05) {
			p.count("lost message")
			return none, errNoReply
		}
		arrive()
	}
	return answer, err
}

func (p *payoutProcess) Lease(ctx context.Context, req orderqueue.LeaseRequest) (*orderqueue.Lease, error) {
	return overLink(p, func() (*orderqueue.Lease, error) { return p.queue.Lease(ctx, req) })
}

func (p *payoutProcess) Renew(ctx context.Context, c orderqueue.Claim) (orderqueue.Renewal, error) {
	return overLink(p, func() (orderqueue.Renewal, error) { return p.queue.Renew(ctx, c) })
}

func (p *payoutProcess) Permit(ctx context.Context, req orderqueue.PermitRequest) (orderqueue.Grant, error) {
	return overLink(p, func() (orderqueue.Grant, error) { return p.queue.Permit(ctx, req) })
}

func (p *payoutProcess) Report(ctx context.Context, r orderqueue.Report) (orderqueue.Ack, error) {
	return overLink(p, func() (orderqueue.Ack, error) { return p.queue.Report(ctx, r) })
}

func (p *payoutProcess) SignOff(ctx context.Context, workerID string) error {
	_, err := overLink(p, func() (struct{}, error) { p.count("signed off"); return struct{}{}, p.queue.SignOff(ctx, workerID) })
	return err
}
