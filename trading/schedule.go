package trading

import (
	"time"
)

const (
	// firstSearch is soon, since most shops list an order at once.
	firstSearch = time.Second
	// searchFor is far longer than any lag seen. The orphan scan outlasts it.
	searchFor = 48 * time.Hour
	// followFor ends the following of an order that the site never shows as
	// delivered, as happens to a parcel without tracking.
	followFor = 90 * 24 * time.Hour
)

// schedule says when an entry is next served in the background.
type schedule struct{ settleTime, monitorEvery time.Duration }

// nextSearch returns when the history is next searched for the entry.
func (s schedule) nextSearch(e *Entry, now time.Time) time.Time {
	age, settle := now.Sub(e.SearchSince).Abs(), s.settleTime // the clock may have been put back
	switch {
	case !e.hasOrder() && (age < settle || e.PageOpen):
		return now.Add(min(max(age/2, firstSearch), time.Minute))
	case age < settle:
		return nextMultiple(now, min(max(settle/3, firstSearch), s.monitorEvery))
	case !e.hasOrder() && age < 6*s.monitorEvery:
		return now.Add(min(age/2, s.monitorEvery)) // the settle time may be far shorter than the lag
	}
	return s.nextLook(now, age)
}

// nextLook returns when an order of this age is next read.
func (s schedule) nextLook(now time.Time, age time.Duration) time.Time {
	every := s.monitorEvery
	switch {
	case age < 6*every:
		return nextMultiple(now, every)
	case age < 288*every:
		return nextMultiple(now, 6*every)
	}
	return nextMultiple(now, s.longestLook())
}

func (s schedule) longestLook() time.Duration { return 24 * s.monitorEvery }

// due reports whether a saved time has come. One further off than any schedule
// allows was set before the clock was put back, and is due too.
func due(at, now time.Time, furthest time.Duration) bool {
	return !at.IsZero() && (!at.After(now) || at.Sub(now) > furthest)
}

// nextMultiple returns the first multiple of interval after now. Schedules that
// share such times share their reads.
func nextMultiple(now time.Time, interval time.Duration) time.Time {
	return now.Truncate(interval).Add(interval)
}

// dayStart returns the last midnight in now's time zone.
func dayStart(now time.Time) time.Time {
	year, month, day := now.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, now.Location())
}

// formatTime formats a time for people.
func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
