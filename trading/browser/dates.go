package browser

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/width"
)

// midnightMargin is how far the shop's clock and ours may differ, with the age of the page.
const midnightMargin = 10 * time.Minute

// calendar is what a profile says about all its dates.
type calendar struct {
	// zone is for a time that names no offset.
	zone *time.Location
	// months are the shop's names for them, or nil for English.
	months []string
	// days are the shop's words for today and yesterday, or nil for English.
	days []string
}

// dateReader reads one field's dates. Without formats it reads only those that cannot mean two days.
type dateReader struct {
	calendar
	formats []dateFormat
}

// dateFormat is a layout of package time, or else the unit of a count since 1970.
type dateFormat struct {
	layout   string
	dateOnly bool
	unit     time.Duration
	// relative is true if a word stands for the day, which was daysAgo days before the reading.
	relative bool
	daysAgo  int
}

// date is a moment, or the start of a day.
type date struct {
	time.Time
	dateOnly bool
}

var (
	layoutOf = map[string]string{
		"YYYY": "2006", "YY": "06", "MMMM": "January", "MMM": "Jan", "MM": "1", "M": "1", "DD": "2", "D": "2",
		"dddd": "Monday", "ddd": "Mon", "HH": "15", "H": "15", "hh": "3", "h": "3", "mm": "04", "ss": "05",
		"A": "PM", "Z": "Z07:00", "T": "T",
	}
	// dayWords are indexed by how many days ago they mean.
	dayWords   = []string{"TODAY", "YESTERDAY"}
	dateToken  = regexp.MustCompile(`YYYY|YY|M{1,4}|DD?|d{3,4}|HH?|hh?|mm|ss|[AZT]`)
	formatWord = regexp.MustCompile(`\p{Latin}+|\p{Cyrillic}+|\p{Greek}+`)
	ordinal    = regexp.MustCompile(`(\d)(?:ST|ND|RD|TH)\b`)
	// yearFirst cannot be read in two ways. What follows the time must not change
	// it, as "PM" or an offset would.
	yearFirst = regexp.MustCompile(`^\D*(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?(?: ?\([^\d()]+\))?(?:[ T]*(\d\d?)[:時](\d\d)(?:[:分](\d\d)?秒?)?)?(?: ?まで)?$`)
	// universalTime and halfOfDay change a time even from a label or a bracket.
	universalTime = regexp.MustCompile(`\b(?:UTC|GMT)\b`)
	halfOfDay     = regexp.MustCompile(`(?i)午[前後]|[上下]午|\b[AP]M\b`)
	// namedMonths are the other dates that need no format.
	namedMonths = []dateFormat{
		{layout: "January 2, 2006", dateOnly: true}, {layout: "Jan 2, 2006", dateOnly: true},
		{layout: "2 January 2006", dateOnly: true}, {layout: "2 Jan 2006", dateOnly: true},
	}
)

// parseDateFormat reads a format such as "DD/MM/YYYY HH:mm" or "Today, HH:mm".
func parseDateFormat(text string) (dateFormat, error) {
	switch text {
	case "epoch_s":
		return dateFormat{unit: time.Second}, nil
	case "epoch_ms":
		return dateFormat{unit: time.Millisecond}, nil
	}
	var tokens string
	var days []int
	layout := formatWord.ReplaceAllStringFunc(normalizeText(text), func(word string) string {
		if daysAgo := slices.Index(dayWords, strings.ToUpper(word)); daysAgo >= 0 {
			days = append(days, daysAgo)
		}
		if dateToken.ReplaceAllString(word, "") != "" {
			return strings.ToUpper(word)
		}
		tokens += word
		return dateToken.ReplaceAllStringFunc(word, func(token string) string { return layoutOf[token] })
	})
	has := func(token string) bool { return strings.Contains(tokens, token) }
	relative := len(days) == 1 && !strings.ContainsAny(tokens, "YMDdZ")
	switch {
	case !relative && (!has("Y") || !has("M") || !has("D")) || strings.ContainsAny(text, "0123456789%"):
		return dateFormat{}, fmt.Errorf("write the date with YYYY, MM and DD, as in DD/MM/YYYY HH:mm, or with Today or Yesterday, or epoch_s or epoch_ms; not %q", text)
	case has("h") != has("A"):
		return dateFormat{}, errors.New("h counts to 12 and needs A for AM and PM; HH counts to 24")
	case (has("H") || has("h")) != has("mm"):
		return dateFormat{}, errors.New("a time needs its hour and its minutes, as in HH:mm; MM is the month")
	}
	format := dateFormat{layout: layout, dateOnly: !has("mm"), relative: relative}
	if relative {
		format.daysAgo = days[0]
	}
	return format, nil
}

// read returns false for text that no format reads, or that two read differently.
func (r dateReader) read(text string, now time.Time) (date, bool) {
	text = normalizeText(width.Fold.String(text))
	formats := r.formats
	if formats == nil {
		if found, ok := r.readYearFirst(text); ok {
			return found, isRecentYear(found.Time)
		}
		formats = namedMonths
	}
	text = r.inEnglish(ordinal.ReplaceAllString(strings.ToUpper(text), "$1"))
	var readings []date
	for _, format := range formats {
		if format.relative && r.isNearMidnight(now) {
			continue
		}
		at, err := format.parse(text, now.In(r.zone))
		if err == nil && isRecentYear(at) {
			readings = append(readings, date{at, format.dateOnly})
		}
	}
	readings = slices.CompactFunc(readings, func(a, b date) bool { return a.Equal(b.Time) })
	if len(readings) != 1 {
		return date{}, false
	}
	return readings[0], true
}

// isRecentYear is false for a timestamp in the wrong unit, and a year of another calendar.
func isRecentYear(at time.Time) bool { return at.Year() >= 1990 && at.Year() < 2200 }

// isNearMidnight reports whether the shop may mean another day by "today" than we do.
// A new order could then read as a day old, and be passed over.
func (c calendar) isNearMidnight(now time.Time) bool {
	now = now.In(c.zone)
	return now.Add(-midnightMargin).Day() != now.Add(midnightMargin).Day()
}

// parse reads text in the zone of now.
func (f dateFormat) parse(text string, now time.Time) (time.Time, error) {
	zone := now.Location()
	if universalTime.MatchString(f.layout) {
		zone, now = time.UTC, now.UTC()
	}
	if f.relative {
		clock, err := time.Parse(f.layout, text)
		return time.Date(now.Year(), now.Month(), now.Day()-f.daysAgo, clock.Hour(), clock.Minute(), clock.Second(), 0, zone), err
	}
	if f.unit == 0 {
		return time.ParseInLocation(f.layout, text, zone)
	}
	count, err := strconv.ParseInt(text, 10, 64)
	if f.unit == time.Second {
		return time.Unix(count, 0).In(zone), err
	}
	return time.UnixMilli(count).In(zone), err
}

func (r dateReader) readYearFirst(text string) (date, bool) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return date{Time: at}, true
	}
	parts := yearFirst.FindStringSubmatch(text)
	if parts == nil || universalTime.MatchString(text) || halfOfDay.MatchString(text) {
		return date{}, false
	}
	dateOnly := parts[4] == ""
	for i, part := range parts {
		if part == "" {
			parts[i] = "00"
		}
	}
	at, err := time.ParseInLocation("2006 1 2 15 04 05", strings.Join(parts[1:], " "), r.zone)
	return date{at, dateOnly}, err == nil
}

// inEnglish replaces the shop's words for a day or a month, so that a format reads them.
func (c calendar) inEnglish(text string) string {
	for daysAgo, word := range c.days {
		text = strings.Replace(text, strings.ToUpper(word), dayWords[daysAgo], 1)
	}
	return formatWord.ReplaceAllStringFunc(text, func(word string) string {
		month := slices.IndexFunc(c.months, func(name string) bool { return strings.EqualFold(name, word) })
		if month < 0 {
			return word
		}
		return time.Month(month + 1).String()
	})
}
