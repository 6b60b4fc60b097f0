package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"

	"github.com/orderonce/orderonce/trading"
)

// Each document (the page, and each frame in it) runs its own copy of our scripts.
// These include the guard, script/guard.js, which blocks the submit button. A "world"
// is Chrome's name for one JavaScript context in a document.

// worlds names a document's two JavaScript contexts: ours and the page's.
type worlds struct {
	own, page string
	origin    string
}

// onWorld records a new JavaScript context. The caller holds t.mu.
func (t *tab) onWorld(world *runtime.ExecutionContextDescription) {
	var about struct {
		FrameID   cdp.FrameID `json:"frameId"`
		IsDefault bool        `json:"isDefault"`
	}
	if json.Unmarshal(world.AuxData, &about) != nil {
		return
	}
	own, mainFrame, inner := world.Name == worldName, about.FrameID == cdp.FrameID(t.id), t.frames[about.FrameID]
	switch {
	case mainFrame && own:
		t.current.ownWorld = world.UniqueID
	case mainFrame && about.IsDefault:
		t.current.pageWorld = world.UniqueID
	case own:
		inner.own = world.UniqueID
		t.frames[about.FrameID] = inner
	case about.IsDefault:
		inner.page, inner.origin = world.UniqueID, world.Origin
		t.frames[about.FrameID] = inner
	}
}

func (t *tab) frame(id cdp.FrameID) worlds {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.frames[id]
}

// shopDocuments returns the page, and then its frames that come from an allowed host.
func (t *tab) shopDocuments() []worlds {
	t.mu.Lock()
	defer t.mu.Unlock()
	documents := []worlds{{own: t.current.ownWorld, page: t.current.pageWorld}}
	for _, frame := range t.frames {
		if frame.own != "" && t.site.hosts.allow(frame.origin) {
			documents = append(documents, frame)
		}
	}
	return documents
}

func (l *locator) inFrame() bool { return l != nil && l.Frame != nil }

// worldOf returns our JavaScript context in the document that holds the locator's element.
func (t *tab) worldOf(ctx context.Context, l *locator) (string, error) {
	if !l.inFrame() {
		return t.state().ownWorld, nil
	}
	outer, err := t.worldOf(ctx, l.Frame)
	if err != nil {
		return "", err
	}
	element, err := callIn(ctx, t, outer, "(frame, place) => frameOf(frame, place)", false, []any{l.Frame, l.Place})
	if err != nil {
		return "", err
	}
	var count int
	if json.Unmarshal(element.Value, &count) == nil {
		return "", errCount(l.Frame.at, count)
	}
	described, err := callPage(ctx, t, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: element.ObjectID})
	if err != nil {
		return "", err
	}
	frame := t.frame(described.Node.FrameID)
	if frame.own == "" {
		return "", notYet("%s finds a frame that has not loaded", l.Frame.at)
	}
	if err := t.site.hosts.checkText(frame.origin); err != nil {
		return "", notYetError{fmt.Errorf("%w: %s finds a frame that is not the shop's: %w", trading.ErrNotUnderstood, l.Frame.at, err)}
	}
	return frame.own, nil
}

// runAt is run, in the frame that a locator names.
func runAt[R any](ctx context.Context, t *tab, l *locator, function string, args ...any) (value R, err error) {
	world, err := t.worldOf(ctx, l)
	if err != nil {
		return value, err
	}
	return runIn[R](ctx, t, world, function, args...)
}

// isNoFrame reports whether a locator failed because its frame is not on the page.
func isNoFrame(err error) bool {
	missing, ok := errors.AsType[countError](err)
	return ok && missing.count == 0
}

// count returns how many visible elements a locator finds.
func (t *tab) count(ctx context.Context, l *locator) (int, error) {
	count, err := runAt[int](ctx, t, l, "locator => find(locator).length", l)
	if isNoFrame(err) {
		return 0, nil
	}
	return count, err
}

// readMarkup answers a query from the page and its frames.
func (t *tab) readMarkup(ctx context.Context, q query) ([]match, error) {
	found, _, err := t.readFrames(ctx, q, "query => read(query)")
	return found, err
}

// readAndWatch is readMarkup for the confirmation page. The guards remember what was
// read, and stop a press after it changes. A select gives its chosen option's text.
func (t *tab) readAndWatch(ctx context.Context, q query) ([]match, error) {
	if err := t.checkFullyIdle(ctx); err != nil {
		return nil, err
	}
	found, read, err := t.readFrames(ctx, q, "query => watch(query)")
	t.change(func(s *tabState) { s.watched = read })
	return found, err
}

// readFrames gives each document its part of a query. It also returns their worlds.
func (t *tab) readFrames(ctx context.Context, q query, function string) ([]match, []string, error) {
	if q.Find != nil || q.Each == nil {
		world, err := t.worldOf(ctx, q.Find)
		if isNoFrame(err) {
			return nil, nil, nil
		} else if err != nil {
			return nil, nil, err
		}
		found, err := runIn[[]match](ctx, t, world, function, q)
		return found, []string{world}, err
	}
	parts := map[string]map[string]query{}
	for key, inner := range q.Each {
		world, err := t.worldOf(ctx, inner.Find)
		if isNoFrame(err) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		if parts[world] == nil {
			parts[world] = map[string]query{}
		}
		parts[world][key] = inner
	}
	whole := match{Each: map[string][]match{}}
	for world, part := range parts {
		found, err := runIn[[]match](ctx, t, world, function, query{Each: part})
		if err != nil {
			return nil, nil, err
		}
		maps.Copy(whole.Each, found[0].Each)
	}
	return []match{whole}, slices.Collect(maps.Keys(parts)), nil
}
