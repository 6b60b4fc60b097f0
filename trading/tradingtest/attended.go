package tradingtest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orderonce/orderonce/trading"
)

// challenge makes the page wait for a person. PersonFinishes then calls finish.
func (p *purchase) challenge(finish func() (trading.Placement, error)) error {
	p.finish, p.finished = finish, make(chan struct{})
	p.page = page(shopURL+"/3ds", "Enter the code that your bank sent")
	return fmt.Errorf("%w: 3-D Secure", trading.ErrChallenge)
}

type attendedPurchase struct{ *purchase }

func (p attendedPurchase) HandOver(ctx context.Context, press trading.Press) error {
	if err := p.checkBeforePress(ctx, press); err != nil {
		return err
	}
	p.shop.mu.Lock()
	defer p.shop.mu.Unlock()
	p.finished = make(chan struct{})
	p.finish = func() (trading.Placement, error) {
		p.shop.recordWrite(OpSubmit, p.intent)
		return p.place()
	}
	return nil
}

func (p attendedPurchase) AwaitPerson(ctx context.Context) (trading.Placement, error) {
	p.shop.mu.Lock()
	finished := p.finished
	p.shop.mu.Unlock()
	if finished == nil {
		return trading.Placement{}, errors.New("the page waits for nobody")
	}
	select {
	case <-finished:
	case <-p.pageClosed:
	case <-ctx.Done():
	}
	p.shop.mu.Lock()
	defer p.shop.mu.Unlock()
	switch {
	case p.finish == nil:
		return p.outcome, p.failure
	case ctx.Err() != nil:
		return trading.Placement{}, ctx.Err()
	}
	return trading.Placement{}, errPageClosed
}

// PersonFinishes does what an open page waits for: it passes a challenge, or
// presses a button that was handed over. It reports whether any page was waiting.
func (s *Shop) PersonFinishes() bool {
	return s.withWaitingPage(func(p *purchase) {
		p.outcome, p.failure = p.finish()
		p.finish = nil
		close(p.finished)
	})
}

// PersonLeaves closes a page that waits for a person, and reports whether there was one.
func (s *Shop) PersonLeaves() bool { return s.withWaitingPage((*purchase).closePage) }

func (s *Shop) withWaitingPage(act func(*purchase)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.pages, func(p *purchase) bool { return p.finish != nil })
	if i >= 0 {
		act(s.pages[i])
	}
	return i >= 0
}
