package browser

import (
	"context"
	"fmt"
	"maps"
)

// query reads several values in one call, so that the page cannot change between them.
type query struct {
	Find      *locator `json:"find,omitzero"`
	Attribute string   `json:"attribute,omitzero"`
	Without   string   `json:"without,omitzero"`
	Path      []string `json:"path,omitzero"`
	Beside    bool     `json:"beside,omitzero"`
	// Amount keeps raised digits apart, as "12" and a raised "50" are not 1250.
	Amount bool `json:"amount,omitzero"`
	// Each is asked of everything that is found. Its keys are the profile's.
	Each map[string]query `json:"each,omitzero"`
}

// match is one thing that a query found.
type match struct {
	Text string
	// Beside is the text just before and just after it.
	Beside [2]string
	// Control is true for a text box, a select, or what stands in for one.
	Control bool
	// Each has a nil list for a path that the state lacks.
	Each map[string][]match
}

// with adds fields to the query. It skips those that the profile leaves out.
func (q query) with(fields ...*field) query {
	if q.Each == nil {
		q.Each = map[string]query{}
	}
	for _, f := range fields {
		if f != nil {
			q.Each[f.at.key] = query{Find: f.locator, Attribute: f.attribute, Without: f.without, Amount: f.amountFormat == asText, Path: f.path}
		}
	}
	return q
}

func (l list) query(fields ...*field) query {
	return query{Find: l.rows, Path: l.state}.with(fields...)
}

func (l lineList) query() query {
	q := l.list.query(l.itemURL, l.itemID, l.sku, l.title, l.variant, l.quantity, l.price)
	if o := l.options; o != nil {
		q.Each[o.at.key] = o.query(o.name, o.value)
	}
	return q
}

func (t *tab) query(ctx context.Context, q query) ([]match, error) {
	if q.Path != nil {
		return runIn[[]match](ctx, t, t.state().pageWorld, "query => {\n"+stateScript+"return readState(query);\n}", q)
	}
	return t.readMarkup(ctx, q)
}

// readPage reads fields of the whole page, from its markup or its state.
func (t *tab) readPage(ctx context.Context, fields ...*field) (*row, error) {
	markup, state := query{}.with(), query{Path: []string{}}.with()
	for _, f := range fields {
		if f != nil && f.path != nil {
			state = state.with(f)
		} else {
			markup = markup.with(f)
		}
	}
	page := &row{site: t.site, match: match{Each: map[string][]match{}}, pageURL: t.state().shown.url}
	for _, q := range []query{markup, state} {
		if len(q.Each) == 0 {
			continue
		}
		found, err := t.query(ctx, q)
		if err != nil {
			return nil, err
		}
		maps.Copy(page.Each, found[0].Each)
	}
	return page, nil
}

// checkRows returns an error if no rows were found and nothing shows that the list is empty.
func checkRows(l list, rows []match, markedEmpty bool) error {
	switch {
	case len(rows) > 0, markedEmpty, l.state != nil && rows != nil:
		return nil
	case l.state != nil:
		return notYet("%s is not in the page's state", l.at)
	}
	return fmt.Errorf("%w, and the page is not marked as empty", errCount(l.at, 0))
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > 80 {
		return string(runes[:80]) + "…"
	}
	return text
}
