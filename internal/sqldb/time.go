package sqldb

import (
	"database/sql/driver"
	"fmt"
	"time"
)

// Time is a column that holds an instant as text of one width, in UTC, to the
// microsecond, so that text order is time order in both dialects and in every
// zone. The zero time is NULL. Pass one, never a time.Time, as an argument.
type Time struct{ time.Time }

// At returns t as a column.
func At(t time.Time) Time { return Time{t} }

// Value returns the text, or nil for the zero time.
func (t Time) Value() (driver.Value, error) {
	if t.IsZero() {
		return nil, nil
	}
	if year := t.UTC().Year(); year < 0 || year > 9999 {
		return nil, fmt.Errorf("the year %d is out of range", year)
	}
	return FormatTime(t.Time), nil
}

// Scan reads any RFC 3339 text, or NULL.
func (t *Time) Scan(src any) (err error) {
	switch src := src.(type) {
	case nil:
		t.Time = time.Time{}
	case string:
		t.Time, err = ParseTime(src)
	case []byte:
		t.Time, err = ParseTime(string(src))
	default:
		err = fmt.Errorf("a time column holds a %T", src)
	}
	return err
}

// FormatTime returns the column's text for t. An instant outside the years 0 to
// 9999 becomes the nearest one inside, so that it still works as a bound.
func FormatTime(t time.Time) string {
	t = t.UTC()
	switch year := t.Year(); {
	case year < 0:
		return "0000-01-01T00:00:00.000000Z"
	case year > 9999:
		return "9999-12-31T23:59:59.999999Z"
	}
	// Package time has a fast path for RFC 3339, but none with a fixed fraction.
	var buf [27]byte
	copy(t.AppendFormat(buf[:0], time.RFC3339)[19:27], ".000000Z")
	for i, micros := 25, t.Nanosecond()/1000; micros > 0; i, micros = i-1, micros/10 {
		buf[i] = '0' + byte(micros%10)
	}
	return string(buf[:])
}

// ParseTime reads a column's text, in UTC.
func ParseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return time.Time{}, fmt.Errorf("%.40q is not an RFC 3339 time", text)
	}
	return t.UTC(), nil
}
