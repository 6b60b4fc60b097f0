package trading

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/orderonce/orderonce/orderqueue"
)

const (
	maxQueryPages    = 20
	maxQueryParamLen = 2048
)

// splitQueryParams refuses an unknown key, since a misspelt one would silently
// answer another question. A null is the same as absent.
func splitQueryParams(raw json.RawMessage, known ...string) (map[string]json.RawMessage, error) {
	var params map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &params) != nil {
		return nil, failQuery(orderqueue.ReasonInvalidIntent, "params: must be a JSON object")
	}
	maps.DeleteFunc(params, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	for _, key := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(known, key) {
			return nil, badQueryParam(key, "unknown key; this kind takes %s", strings.Join(known, " and "))
		}
	}
	return params, nil
}

func parseOrderListParams(raw json.RawMessage, defaultPages int, zone *time.Location) (since *time.Time, maxPages int, err error) {
	params, err := splitQueryParams(raw, "since", "max_pages")
	if err != nil {
		return nil, 0, err
	}
	maxPages = defaultPages
	if value, given := params["max_pages"]; given {
		// Some languages write every number with a point.
		whole, fraction, _ := strings.Cut(string(value), ".")
		maxPages, err = strconv.Atoi(whole)
		if err != nil || strings.Trim(fraction, "0") != "" || maxPages < 1 || maxPages > maxQueryPages {
			return nil, 0, badQueryParam("max_pages", "must be a whole number from 1 to %d, not %.80s", maxQueryPages, value)
		}
	}
	if value, given := params["since"]; given {
		var text string
		if json.Unmarshal(value, &text) == nil {
			since = parseQuerySince(text, zone)
		}
		if since == nil {
			return nil, 0, badQueryParam("since",
				"must be a date such as 2026-08-01, or a time with an offset such as 2026-08-01T09:00:00+09:00, not %.80s", value)
		}
	}
	return since, maxPages, nil
}

// parseQuerySince returns nil for what is no time. A date alone is midnight in
// the zone. A time of day without an offset is refused: the caller may mean UTC, and
// hours of orders would go missing.
func parseQuerySince(text string, zone *time.Location) *time.Time {
	text = strings.ToUpper(strings.TrimSpace(text))
	for _, layout := range []string{
		"2006-1-2", "2006/1/2", time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00",
	} {
		t, err := time.ParseInLocation(layout, text, zone)
		t = t.UTC()
		if err == nil && t.Year() >= 1 && t.Year() <= 9999 {
			return &t
		}
	}
	return nil
}

// parseOneTextParam reads params that are one required string.
func parseOneTextParam(raw json.RawMessage, key string) (string, error) {
	params, err := splitQueryParams(raw, key)
	if err != nil {
		return "", err
	}
	var text string
	if value, given := params[key]; given && json.Unmarshal(value, &text) != nil {
		return "", badQueryParam(key, "must be a string, not %.80s", value)
	}
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return "", badQueryParam(key, "is required")
	case len(text) > maxQueryParamLen:
		return "", badQueryParam(key, "is longer than %d bytes", maxQueryParamLen)
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", badQueryParam(key, "holds a control character")
	}
	return text, nil
}

func badQueryParam(key, format string, args ...any) error {
	return failQuery(orderqueue.ReasonInvalidIntent, "params.%.80s: "+format, append([]any{key}, args...)...)
}
