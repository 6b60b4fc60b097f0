package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/orderonce/orderonce/internal/wait"
)

func (p *process) windows(ctx context.Context) ([]*target.Info, error) {
	all, err := callBrowser(ctx, p, target.GetTargets, target.GetTargetsParams{})
	return slices.DeleteFunc(all.TargetInfos, func(info *target.Info) bool { return info.Type != "page" }), err
}

func (p *process) openMinimised(ctx context.Context, address string) (target.ID, error) {
	window, err := callBrowser(ctx, p, target.CreateTarget, target.CreateTargetParams{
		URL: address, NewWindow: new(true), Background: new(true), WindowState: target.WindowStateMinimized,
	})
	return window.TargetID, err
}

// closeWindow returns once a window, and those that it opened, are gone.
func (p *process) closeWindow(ctx context.Context, id target.ID) error {
	ctx, cancel := context.WithTimeout(ctx, p.site.cfg.Timeout)
	defer cancel()
	asked := map[target.ID]time.Time{id: {}}
	for {
		windows, err := p.windows(ctx)
		if err != nil {
			return err
		}
		left := false
		for _, window := range windows {
			at, closing := asked[window.TargetID]
			if _, opener := asked[window.OpenerID]; !closing && !opener {
				continue
			}
			left = true
			// A page that commits a navigation at that moment can miss the request.
			if time.Since(at) > time.Second {
				asked[window.TargetID] = time.Now()
				_, _ = callBrowser(ctx, p, target.CloseTarget, target.CloseTargetParams{TargetID: window.TargetID}) // the next round checks the result
			}
		}
		if !left {
			return nil
		}
		if err := wait.Sleep(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
}

// attach connects to a window. Its context lasts until cancel or the browser's end.
func (p *process) attach(ctx context.Context, id target.ID, options ...chromedp.ContextOption) (*chromedp.Target, context.Context, context.CancelFunc, error) {
	life, cancel := context.WithCancel(p.root)
	life, wait := chromedp.NewContext(life, append(options, chromedp.WithTargetID(id))...)
	ctx, done := context.WithTimeout(ctx, p.site.cfg.Timeout)
	defer done()
	keep := context.AfterFunc(ctx, cancel)
	err := chromedp.Do(life)
	if !keep() {
		err = ctx.Err()
	} else if err != nil {
		err = errors.New(err.Error())
	}
	if err != nil {
		wait()
		return nil, nil, nil, fmt.Errorf("open a browser window: %w", err)
	}
	return chromedp.FromContext(life).Target, life, func() { cancel(); wait() }, nil
}
