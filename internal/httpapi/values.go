package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// setJSON sets dst from a valid JSON value other than null.
func setJSON(dst reflect.Value, value json.RawMessage, strictness Strictness) error {
	dst = allocate(dst)
	switch {
	case dst.Type() == reflect.TypeFor[json.RawMessage]():
		dst.SetBytes(value)
		return nil
	case dst.Type() == reflect.TypeFor[time.Time]():
		var text string
		if json.Unmarshal(value, &text) != nil {
			return wrongType(dst, string(value))
		}
		return setScalar(dst, text, strictness)
	case dst.CanInt():
		return setScalar(dst, string(value), strictness)
	case dst.Type() == reflect.TypeFor[map[string]string]():
		return setStrings(dst, value)
	}
	if own, ok := reflect.TypeAssert[json.Unmarshaler](dst.Addr()); ok {
		return own.UnmarshalJSON(value) // its error says what is wrong
	}
	if json.Unmarshal(value, dst.Addr().Interface()) != nil {
		return wrongType(dst, string(value))
	}
	return nil
}

// setStrings drops a null member, which encoding/json would turn into "".
func setStrings(dst reflect.Value, value json.RawMessage) error {
	members, err := split(value)
	if err != nil {
		return wrongType(dst, string(value))
	}
	texts := make(map[string]string, len(members))
	for _, m := range members {
		var text *string
		if json.Unmarshal(m.value, &text) != nil {
			return fmt.Errorf("%q must be a string, not %s", excerpt(m.name), excerpt(string(m.value)))
		}
		if text != nil {
			texts[m.name] = *text
		}
	}
	dst.Set(reflect.ValueOf(texts))
	return nil
}

// setText sets dst from the values of one query parameter.
func setText(dst reflect.Value, texts []string, strictness Strictness) error {
	if slices.ContainsFunc(texts, func(text string) bool { return !utf8.ValidString(text) || strings.ContainsRune(text, 0) }) {
		return errors.New("has a NUL or invalid UTF-8")
	}
	dst = allocate(dst)
	if dst.Kind() == reflect.Slice && dst.Type().Elem().Kind() == reflect.String {
		for text := range strings.SplitSeq(strings.Join(texts, ","), ",") {
			text = strings.TrimSpace(text)
			if text != "" {
				dst.Set(reflect.Append(dst, reflect.ValueOf(text).Convert(dst.Type().Elem())))
			}
		}
		return nil
	}
	if len(slices.Compact(texts)) > 1 {
		return errors.New("is given twice, with different values")
	}
	return setScalar(dst, texts[0], strictness)
}

// allocate gives a pointer a new value, and returns that. It returns any other v as it is.
func allocate(v reflect.Value) reflect.Value {
	if v.Kind() != reflect.Pointer {
		return v
	}
	v.Set(reflect.New(v.Type().Elem()))
	return v.Elem()
}

func setScalar(dst reflect.Value, text string, strictness Strictness) error {
	switch {
	case dst.Type() == reflect.TypeFor[time.Time]():
		t, ok := parseTime(text)
		// The zero time reads as "none", which would lift an expiry that has passed.
		if !ok || t.IsZero() && strictness == Strict {
			return wrongType(dst, strconv.Quote(text))
		}
		dst.Set(reflect.ValueOf(t))
	case dst.Type() == reflect.TypeFor[time.Duration]():
		seconds, err := strconv.ParseFloat(text, 64)
		if err != nil || seconds < 0 || math.IsNaN(seconds) || math.IsInf(seconds, 0) {
			return wrongType(dst, text)
		}
		dst.SetInt(int64(min(seconds, math.MaxInt32) * float64(time.Second)))
	case dst.CanInt():
		// Some languages write every number with a point. The digits never pass through a float.
		digits, fraction, _ := strings.Cut(text, ".")
		n, err := strconv.ParseInt(digits, 10, dst.Type().Bits())
		if errors.Is(err, strconv.ErrRange) {
			return fmt.Errorf("%s is out of range", excerpt(text))
		}
		if err != nil || strings.Trim(fraction, "0") != "" {
			return wrongType(dst, text)
		}
		dst.SetInt(n)
	case dst.Kind() == reflect.Bool:
		flag, err := strconv.ParseBool(text)
		if err != nil {
			return wrongType(dst, text)
		}
		dst.SetBool(flag)
	case dst.Kind() == reflect.String:
		dst.SetString(text)
	default:
		return errors.New("belongs in the body, not in the query string")
	}
	return nil
}

// parseTime reads RFC 3339 with any offset, and returns UTC. It also takes the
// offset without a colon, as strftime writes it.
func parseTime(text string) (time.Time, bool) {
	text = strings.ToUpper(text)
	if date := len(time.DateOnly); len(text) > date && text[date] == ' ' {
		text = text[:date] + "T" + text[date+1:]
	}
	// An unescaped plus in a query string arrives as a space.
	text = strings.Replace(text, " ", "+", 1)
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = time.Parse("2006-01-02T15:04:05Z0700", text)
	}
	t = t.UTC()
	return t, err == nil && t.Year() >= 1 && t.Year() <= 9999
}

func wrongType(dst reflect.Value, got string) error {
	want := "an object"
	switch {
	case dst.Type() == reflect.TypeFor[time.Time]():
		want = "an RFC 3339 time with an offset, such as 2026-07-30T14:59:00+09:00"
	case dst.Type() == reflect.TypeFor[time.Duration]():
		want = "a number of seconds, 0 or more"
	case dst.CanInt():
		want = "a whole number"
	case dst.CanFloat():
		want = "a number"
	case dst.Kind() == reflect.Bool:
		want = "true or false"
	case dst.Kind() == reflect.String:
		want = "a string"
	case dst.Kind() == reflect.Slice && dst.Type().Elem().Kind() == reflect.Struct:
		want = "a list of objects, each with fields of the right types"
	case dst.Kind() == reflect.Slice:
		want = "a list of " + dst.Type().Elem().Kind().String() + "s"
	}
	return fmt.Errorf("must be %s, not %s", want, excerpt(got))
}
