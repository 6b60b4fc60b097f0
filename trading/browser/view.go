package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/trading"
)

// view is the page at one moment.
type view struct {
	url    string
	status int
	header http.Header
	// dialogs holds the text of each that is open in the page.
	dialogs []string
	matched map[*mark]bool
}

func (v view) shows(set marks) bool {
	return slices.ContainsFunc(set, func(m *mark) bool { return v.matched[m] })
}

// documentReport is what the script reports about one document.
type documentReport struct {
	URL      string
	HeldBack bool
	Dialogs  []string
	// ButtonNames is what the submit button is called, if it is there.
	ButtonNames []string
	Holds       []bool
}

// readView reads the page and tests the marks on it.
func (t *tab) readView(ctx context.Context, sets ...marks) (view, error) {
	before := t.state()
	if before.failure != nil {
		return view{}, before.failure
	}
	all := append(marks{}, slices.Concat(sets...)...)
	seen, err := t.readDocuments(ctx, all)
	after := t.state()
	switch {
	case err != nil:
		return view{}, err
	case after.documents != before.documents || after.failure != nil:
		return view{}, errInterrupted
	case seen.HeldBack && !after.pressed:
		return view{}, errOrderStopped
	case strings.HasPrefix(seen.URL, "chrome-error:"):
		seen.URL = after.shown.url
	}
	v := view{url: seen.URL, status: after.shown.status, header: after.shown.header, dialogs: seen.Dialogs, matched: map[*mark]bool{}}
	for i, m := range all {
		v.matched[m] = seen.Holds[i] && (m.url == nil || m.url.MatchString(v.url)) && (m.status == 0 || m.status == v.status)
	}
	return v, nil
}

// readCheckedView is readView, but returns an error for a page that stops any step, such as a
// sign-in form or a challenge.
func (t *tab) readCheckedView(ctx context.Context, sets ...marks) (view, error) {
	p := t.site.profile
	v, err := t.readView(ctx, append(sets, p.signedOut, p.blocked, p.challenge)...)
	if refusal, ok := errors.AsType[*refusedNavigation](err); ok {
		v = view{url: refusal.url, matched: map[*mark]bool{}}
		for _, m := range slices.Concat(p.signedOut, p.blocked, p.challenge) {
			byURLAlone := m.url != nil && *m == mark{url: m.url, at: m.at}
			v.matched[m] = byURLAlone && m.url.MatchString(v.url)
		}
		err = fmt.Errorf("%w: %w", trading.ErrNotUnderstood, err)
	} else if errors.Is(err, errOrderStopped) {
		return v, fmt.Errorf("%w: %w", trading.ErrNotUnderstood, err)
	} else if err != nil {
		return v, err
	}
	where, busy := publicURL(v.url), throttled(v.status, v.header, t.site.cfg.Now())
	switch {
	case v.shows(p.challenge):
		return v, fmt.Errorf("%w: at %s", trading.ErrChallenge, where)
	case v.shows(p.signedOut), v.status == http.StatusUnauthorized:
		return v, fmt.Errorf("%w: at %s", trading.ErrSignedOut, where)
	case busy != nil:
		return v, busy
	case v.shows(p.blocked), v.status == http.StatusForbidden:
		return v, fmt.Errorf("%w: at %s", trading.ErrBlocked, where)
	case v.status >= http.StatusInternalServerError:
		return v, fmt.Errorf("%s answered HTTP %d", where, v.status)
	case err == nil && !t.site.hosts.allow(v.url):
		err = fmt.Errorf("%w: %w", trading.ErrNotUnderstood, t.site.hosts.checkText(v.url))
	}
	return v, err
}

// readDocuments merges the reports of the page and its frames.
func (t *tab) readDocuments(ctx context.Context, all marks) (*documentReport, error) {
	outer := make([]mark, len(all))
	for i, m := range all {
		outer[i] = mark{Title: m.Title, Text: m.Text}
		if !m.Element.inFrame() {
			outer[i].Element = m.Element
		}
		if !m.Absent.inFrame() {
			outer[i].Absent = m.Absent
		}
	}
	seen, err := run[*documentReport](ctx, t, "marks => look(marks)", outer)
	if err != nil || seen == nil {
		return nil, cmp.Or(err, errInterrupted)
	}
	if !t.site.pageRules().entersFrames {
		return seen, nil
	}
	for i, m := range all {
		for l, wanted := range map[*locator]bool{m.Element: true, m.Absent: false} {
			if !seen.Holds[i] || !l.inFrame() {
				continue
			}
			count, err := t.count(ctx, l)
			if err != nil {
				return nil, err
			}
			seen.Holds[i] = (count > 0) == wanted
		}
	}
	return seen, t.joinGuards(ctx, seen)
}

// joinGuards adds what the guards in the frames have seen, and tells each the names of
// the submit button, so that buttons with the same name are locked in every frame.
func (t *tab) joinGuards(ctx context.Context, seen *documentReport) error {
	documents := t.shopDocuments()
	for _, frame := range documents[1:] {
		inner, err := runIn[documentReport](ctx, t, frame.own, "() => look([])")
		if err != nil {
			return err
		}
		seen.HeldBack = seen.HeldBack || inner.HeldBack
		seen.Dialogs = append(seen.Dialogs, inner.Dialogs...)
		seen.ButtonNames = append(seen.ButtonNames, inner.ButtonNames...)
	}
	for _, document := range documents {
		if _, err := runIn[struct{}](ctx, t, document.own, "names => { namesElsewhere = names ?? []; }", seen.ButtonNames); err != nil {
			return err
		}
	}
	return nil
}
