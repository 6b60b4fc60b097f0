package trading

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

func jsonString(value json.RawMessage) (string, error) {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return "", fmt.Errorf("must be a string, not %.60s", value)
	}
	return text, nil
}

// jsonLabel also takes a number, with its digits as they were written.
func jsonLabel(value json.RawMessage) (string, error) {
	if value[0] == '-' || '0' <= value[0] && value[0] <= '9' {
		return string(value), nil
	}
	return jsonString(value)
}

func jsonOptions(value json.RawMessage) (map[string]string, error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return nil, fmt.Errorf("must be an object of names and values, not %.60s", value)
	}
	var options map[string]string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if string(fields[name]) == "null" {
			continue
		}
		chosen, err := jsonLabel(fields[name])
		if err != nil {
			return nil, fmt.Errorf("has %.60q, which %w", name, err)
		}
		if options == nil {
			options = map[string]string{}
		}
		options[name] = chosen
	}
	return options, nil
}

var (
	// A string may have two zeros after its point and no more: in much of the
	// world "1.000" is a thousand.
	wholeNumber = regexp.MustCompile(`^([0-9]+)(\.00?)?$`)
	jsonNumber  = regexp.MustCompile(`^([0-9]+)(?:\.([0-9]+))?(?:[eE]([+-]?[0-9]{1,2}))?$`)
)

// jsonCount reads a whole number from 1 to limit. It never passes through a float.
func jsonCount(value json.RawMessage, limit int64) (*int64, error) {
	if string(value) == "null" {
		return nil, nil
	}
	digits := numberDigits(string(value))
	if text, err := jsonString(value); err == nil {
		if parts := wholeNumber.FindStringSubmatch(strings.TrimSpace(width.Fold.String(text))); parts != nil {
			digits = parts[1]
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case errors.Is(err, strconv.ErrRange) || n > limit:
		return nil, fmt.Errorf("is too large: %.60s", value)
	case err != nil || n < 1:
		return nil, fmt.Errorf("must be a whole number of 1 or more, not %.60s", value)
	}
	return &n, nil
}

// numberDigits returns the digits of a JSON number that is whole, or else "".
func numberDigits(number string) string {
	parts := jsonNumber.FindStringSubmatch(number)
	if parts == nil {
		return ""
	}
	exponent, _ := strconv.Atoi(parts[3]) // 0 when there is none
	digits, point := parts[1]+parts[2], len(parts[1])+exponent
	if point >= len(digits) {
		return digits + strings.Repeat("0", point-len(digits))
	}
	if point < 0 || strings.Trim(digits[point:], "0") != "" {
		return ""
	}
	return digits[:point]
}

func jsonFlag(value json.RawMessage) (*bool, error) {
	switch strings.ToLower(string(value)) {
	case "null":
		return nil, nil
	case "true", `"true"`:
		return new(true), nil
	case "false", `"false"`:
		return new(false), nil
	}
	return nil, fmt.Errorf("must be true or false, not %.60s", value)
}
