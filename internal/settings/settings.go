// Package settings reads a command's settings from the environment, and then
// from a .env file.
//
// A command asks a [Source] for each setting, with its type and default, and
// then calls [Source.Err] once, so that a person sees all the mistakes
// together. A setting that is empty is the same as one that is not set.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const prefix = "RAKUTEN_"

// Setting is one name that a command reads.
type Setting struct {
	Name string
	// Default is as a person would write it, or empty.
	Default string
}

// Source holds the values, and remembers what was asked of it. The zero Source
// has no values.
type Source struct {
	values map[string]string
	asked  []Setting
	errs   []error
	failed []string
}

// Load reads environ, in the form of [os.Environ], and the file at path, whose
// values yield to the environment's. If path is empty it reads ./.env, which
// need not exist.
func Load(environ []string, path string) (*Source, error) {
	file := cmp.Or(path, ".env")
	data, err := os.ReadFile(file)
	if err != nil && (path != "" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, fmt.Errorf("reading settings: %w", err)
	}
	values, err := parseFile(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	// An empty variable counts here, so that it can switch off the file's value.
	maps.Copy(values, FromEnviron(environ).values)
	return &Source{values: values}, nil
}

// FromEnviron returns a source with no file behind it.
func FromEnviron(environ []string) *Source {
	values := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = strings.TrimSpace(value)
	}
	return &Source{values: values}
}

// Has reports whether name has a value.
func (s *Source) Has(name string) bool { return s.values[name] != "" }

// String returns the setting as text.
func (s *Source) String(name, fallback string) string {
	if !s.wasAsked(name) {
		s.asked = append(s.asked, Setting{Name: name, Default: fallback})
	}
	return cmp.Or(s.values[name], fallback)
}

func (s *Source) wasAsked(name string) bool {
	return slices.ContainsFunc(s.asked, func(asked Setting) bool { return asked.Name == name })
}

// List returns the items of a setting that are separated by commas or spaces.
func (s *Source) List(name string) []string {
	return strings.Fields(strings.ReplaceAll(s.String(name, ""), ",", " "))
}

// Choice returns the one of choices that the setting names, in any letter case.
func (s *Source) Choice(name, fallback string, choices ...string) string {
	text := s.String(name, fallback)
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) }); i >= 0 {
		return choices[i]
	}
	if text != fallback {
		s.Failf(name, "must be one of %s, not %q", strings.Join(choices, ", "), text)
	}
	return fallback
}

// Bool returns a setting that is true or false. It also takes 1, yes and on, and their opposites.
func (s *Source) Bool(name string, fallback bool) bool {
	switch text := s.String(name, strconv.FormatBool(fallback)); strings.ToLower(text) {
	case "true", "1", "yes", "on":
		return true
	case "false", "0", "no", "off":
		return false
	default:
		s.Failf(name, "must be true or false, not %q", text)
		return fallback
	}
}

// Int returns a whole number from least to most. A fallback of 0 means "unset",
// and need not be in that range.
func (s *Source) Int(name string, fallback, least, most int) int {
	text := s.String(name, shown(float64(fallback)))
	if !s.Has(name) {
		return fallback
	}
	n, err := strconv.Atoi(text)
	switch {
	case err == nil && n >= least && n <= most:
		return n
	case most == math.MaxInt:
		s.Failf(name, "must be a whole number in plain digits, %d or more, not %q", least, text)
	default:
		s.Failf(name, "must be a whole number from %d to %d, not %q", least, most, text)
	}
	return fallback
}

// Seconds returns a time that is given in seconds, perhaps with a fraction. It
// refuses 0, which a Config would take for its default. A fallback of 0 means "unset".
func (s *Source) Seconds(name string, fallback time.Duration) time.Duration {
	text := s.String(name, shown(fallback.Seconds()))
	if !s.Has(name) {
		return fallback
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if err == nil && seconds >= 0.001 && seconds <= math.MaxInt32 {
		return time.Duration(math.Round(seconds*1000)) * time.Millisecond
	}
	s.Failf(name, "must be a number of seconds above 0, such as 30 or 1.5, not %q", text)
	return fallback
}

func shown(fallback float64) string {
	if fallback == 0 {
		return ""
	}
	return strconv.FormatFloat(fallback, 'f', -1, 64)
}

// Failf records what is wrong with a setting, unless something was already.
// The message must not show a secret.
func (s *Source) Failf(name, format string, args ...any) {
	if !slices.Contains(s.failed, name) {
		s.failed = append(s.failed, name)
		s.errs = append(s.errs, fmt.Errorf("%s: %w", name, fmt.Errorf(format, args...)))
	}
}

// Check records err against a setting, if it is not nil.
func (s *Source) Check(name string, err error) {
	if err != nil {
		s.Failf(name, "%w", err)
	}
}

// Err returns every mistake so far, one a line, each with its setting's name.
func (s *Source) Err() error { return errors.Join(s.errs...) }

// Asked lists the settings that were read, in order. A command should read all
// of its settings whatever their values, so that this is the whole list.
func (s *Source) Asked() []Setting { return slices.Clone(s.asked) }

// Warnings describes each RAKUTEN_ name that is set and that no command reads.
// Call it after the command has read its settings.
func (s *Source) Warnings() []string {
	var warnings []string
	known := Names()
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if !strings.HasPrefix(strings.ToUpper(name), prefix) || s.wasAsked(name) || slices.Contains(known, name) {
			continue
		}
		warning := name + " is not a setting, and is ignored"
		if near := nearest(strings.ToUpper(name), known); near != "" {
			warning += "; did you mean " + near + "?"
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

// nearest returns the known name that a slip of the hand turns into name, if any.
func nearest(name string, known []string) string {
	best, fewest := "", 4
	for _, candidate := range known {
		if strings.HasPrefix(candidate, name+"_") && best == "" {
			best = candidate
		}
		if edits := editDistance(name, candidate); edits < fewest {
			best, fewest = candidate, edits
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
