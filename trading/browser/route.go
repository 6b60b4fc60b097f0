package browser

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// with fills a placeholder in the route's address.
func (r route) with(placeholder, text string) route {
	r.url = strings.ReplaceAll(r.url, placeholder, text)
	return r
}

// reach follows a route, and awaits the page at its end.
func (t *tab) reach(ctx context.Context, r route, use func(view) error, sets ...marks) error {
	if err := t.follow(ctx, r, routeChecks{}); err != nil {
		return err
	}
	return t.await(ctx, use, sets...)
}

// routeChecks holds a caller's extra checks for a route. The zero value has none.
type routeChecks struct {
	// stop sees every page on the way, with these marks tried on it.
	stop  func(view) error
	marks marks
	// arrive says "not yet" until the page is the goal. Until then, an optional
	// step at the end may still show up.
	arrive func() error
}

// follow loads a route's address and takes its steps.
func (t *tab) follow(ctx context.Context, r route, w routeChecks) error {
	if err := t.navigate(ctx, t.site.resolve(r.url)); err != nil {
		return err
	}
	return t.takeSteps(ctx, r.steps, w)
}

func (t *tab) takeSteps(ctx context.Context, steps []step, w routeChecks) error {
	var lastTaken *locator
	for arrived := false; !arrived && (len(steps) > 0 || w.arrive != nil); {
		sets := []marks{w.marks}
		for _, st := range steps {
			sets = append(sets, st.when)
		}
		advance := func(v view) error {
			if err := w.check(v); err != nil {
				return err
			}
			taken, err := t.takeStep(ctx, v, steps)
			if err == nil && taken == 0 && w.arrive != nil {
				err = w.arrive()
			}
			if taken > 0 {
				lastTaken = steps[taken-1].target
			}
			steps, arrived = steps[taken:], err == nil && taken == 0
			return err
		}
		err := t.retry(ctx, func() error {
			if err := t.checkEarly(ctx, w); err != nil {
				return err
			}
			return t.useWhenIdle(ctx, advance, sets)
		})
		if errors.Is(err, errOrderStopped) && lastTaken != nil {
			return fmt.Errorf("%w, after %s; a step may send neither the order nor the order button's form", err, lastTaken.at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w routeChecks) check(v view) error {
	if w.stop == nil {
		return nil
	}
	return w.stop(v)
}

// checkEarly tries a walk's marks before the page is idle, because a message that
// fades out is gone by then. A page that cannot be read yet is checked later.
func (t *tab) checkEarly(ctx context.Context, w routeChecks) error {
	if len(w.marks) == 0 {
		return nil
	}
	if v, err := t.readCheckedView(ctx, w.marks); err == nil {
		return w.check(v)
	}
	return nil
}

// takeStep performs the first step that is possible on the page. It returns the number
// of steps used up, including skipped optional ones. 0 with no error means that only
// optional steps are left.
func (t *tab) takeStep(ctx context.Context, v view, steps []step) (int, error) {
	for i, st := range steps {
		count, err := t.count(ctx, st.target)
		due := st.when == nil || v.shows(st.when)
		switch {
		case err != nil:
			return 0, err
		case st.optional && (count == 0 || !due):
			continue
		case !due:
			return 0, notYet("the page does not look as %s says", st.when[0].at)
		case st.chooses:
			err = t.choose(ctx, st.target, stepChoice, Choice{Value: st.value})
		default:
			err = t.click(ctx, st.target)
		}
		if err != nil {
			return 0, err
		}
		return i + 1, nil
	}
	return 0, nil
}
