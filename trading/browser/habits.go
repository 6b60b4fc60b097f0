package browser

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// maxDismissals bounds the clicks on a banner that does not go away, on one page.
const maxDismissals = 3

// pageRules are the profile's settings that apply to every page of the shop.
type pageRules struct {
	// banners are the buttons that close what may cover a page.
	banners []*locator
	// loading marks a page that says by itself that it is not drawn yet.
	loading marks
	// neverEnding matches the requests that may stay open on an idle page.
	neverEnding []*regexp.Regexp
	// entersFrames is true if any locator names a frame.
	entersFrames bool
}

// readPageRules reads the top-level keys that apply to every page.
func readPageRules(top *section) pageRules {
	h := pageRules{loading: top.marks("loading", optional), entersFrames: namesFrame(top.node)}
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

func (s *Site) pageRules() pageRules {
	if s.profile == nil {
		return pageRules{}
	}
	return s.profile.pageRules
}

func (h pageRules) neverEnds(address string) bool {
	return slices.ContainsFunc(h.neverEnding, func(pattern *regexp.Regexp) bool { return pattern.MatchString(address) })
}

// dismissBanners closes one banner and returns "not yet", or returns nil if it can
// close none. As in any step, the guard blocks a click on the submit button.
func (t *tab) dismissBanners(ctx context.Context) error {
	for _, banner := range t.site.pageRules().banners {
		before := t.state()
		if before.pressed || before.dismissals >= maxDismissals*len(t.site.pageRules().banners) {
			return nil
		}
		err := t.click(ctx, banner)
		if _, absent := errors.AsType[notYetError](err); absent {
			continue
		}
		if err != nil {
			return err
		}
		// Restore the results of the waiting step's own click, which this click has cleared.
		t.change(func(s *tabState) {
			s.dismissals++
			s.sent, s.writeFailed, s.unserved, s.dialog = before.sent, before.writeFailed, before.unserved, before.dialog
		})
		return errInterrupted
	}
	return nil
}
