package browser

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// mostDismissals bounds the clicks on a banner that does not go away, on one page.
const mostDismissals = 3

// habits is what a profile says about every page of its shop.
type habits struct {
	// banners are the buttons that close what may cover a page.
	banners []*locator
	// loading marks a page that says by itself that it is not drawn yet.
	loading marks
	// neverEnding matches the requests that a page at rest may keep open.
	neverEnding []*regexp.Regexp
	// entersFrames is true if any locator names a frame.
	entersFrames bool
}

// readHabits reads the top-level keys that hold on every page.
func readHabits(top *section) habits {
	h := habits{loading: top.marks("loading", optional), entersFrames: namesFrame(top.node)}
	for _, entry := range top.list("dismiss", optional) {
		h.banners = append(h.banners, entry.locator())
	}
	for _, entry := range top.list("never_ending", optional) {
		pattern, err := regexp.Compile(entry.text())
		switch {
		case err != nil:
			entry.fail("%v", err)
		case entry.isText() && pattern.MatchString("https://"):
			entry.fail("matches every request; name the path of the one that never ends")
		}
		h.neverEnding = append(h.neverEnding, pattern)
	}
	return h
}

func namesFrame(node *yaml.Node) bool {
	if node == nil {
		return false
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == "frame" {
			return true
		}
	}
	return slices.ContainsFunc(node.Content, namesFrame)
}

func (s *Site) habits() habits {
	if s.profile == nil {
		return habits{}
	}
	return s.profile.habits
}

func (h habits) neverEnds(address string) bool {
	return slices.ContainsFunc(h.neverEnding, func(pattern *regexp.Regexp) bool { return pattern.MatchString(address) })
}

// dismissBanners closes one banner and says "not yet", or returns nil if it can
// close none. The guard keeps it from the submit button, as it does any step.
func (t *tab) dismissBanners(ctx context.Context) error {
	for _, banner := range t.site.habits().banners {
		before := t.state()
		if before.pressed || before.dismissals >= mostDismissals*len(t.site.habits().banners) {
			return nil
		}
		err := t.click(ctx, banner)
		if _, absent := errors.AsType[pending](err); absent {
			continue
		}
		if err != nil {
			return err
		}
		// The step that is waiting still needs to know what its own click brought about.
		t.change(func(s *tabState) {
			s.dismissals++
			s.sent, s.writeFailed, s.dialog = before.sent, before.writeFailed, before.dialog
		})
		return errInterrupted
	}
	return nil
}
