package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/orderonce/orderonce/trading"
)

// rehearsalLog collects what the pages show during a rehearsal.
type rehearsalLog struct {
	// screenshots is the folder for them.
	screenshots string

	mu     sync.Mutex
	report Rehearsal
	// misses are the fields of the present page that have not been read.
	misses []miss
}

type miss struct {
	at  profileKey
	err error
	// lenient means that the field may be missing in some rows. final means that a later
	// successful read does not cancel this miss.
	lenient, final bool
}

// duringRehearsal calls use with the log locked, if a rehearsal is running.
func (s *Site) duringRehearsal(use func(*rehearsalLog)) {
	if log := s.rehearsal.Load(); log != nil {
		log.mu.Lock()
		defer log.mu.Unlock()
		use(log)
	}
}

// noteFinding records what a key found, during a rehearsal. The first result is kept, unless
// it was an empty list.
func (s *Site) noteFinding(at profileKey, text string) {
	s.duringRehearsal(func(log *rehearsalLog) {
		log.misses = slices.DeleteFunc(log.misses, func(m miss) bool { return m.at == at && !m.lenient && !m.final })
		log.report.Findings = slices.DeleteFunc(log.report.Findings, func(f Finding) bool { return f.Key == at.key && f.Text == counted(0, "line") })
		if !log.hasFinding(at.key) {
			log.report.Findings = append(log.report.Findings, Finding{at.key, at.line, shorten(text)})
		}
	})
}

// noteMiss notes a field that was not read. It returns true if that is a known problem already.
func (s *Site) noteMiss(at profileKey, err error, lenient bool) (known bool) {
	s.duringRehearsal(func(log *rehearsalLog) {
		known = log.hasProblem(at.key)
		log.addMiss(miss{at: at, err: err, lenient: lenient})
	})
	return known
}

func (log *rehearsalLog) addMiss(next miss) {
	i := slices.IndexFunc(log.misses, func(m miss) bool { return m.at == next.at })
	if i < 0 {
		log.misses = append(log.misses, next)
	} else if !log.misses[i].final {
		log.misses[i] = next
	}
}

func (log *rehearsalLog) hasProblem(key string) bool {
	return slices.ContainsFunc(log.report.Problems, func(p Problem) bool { return p.Key == key })
}

func (log *rehearsalLog) hasFinding(key string) bool {
	return slices.ContainsFunc(log.report.Findings, func(f Finding) bool { return f.Key == key })
}

func (log *rehearsalLog) addNote(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(log.report.Notes, note) {
		log.report.Notes = append(log.report.Notes, note)
	}
}

var placeInText = regexp.MustCompile(`(\S+) \(profile line (\d+)\)`)

// problemOf makes a Problem of an error, at the last place in the profile that the error names.
func problemOf(err error) Problem {
	problem := Problem{Err: err}
	for _, named := range placeInText.FindAllStringSubmatch(err.Error(), -1) {
		problem.Key = named[1]
		problem.Line, _ = strconv.Atoi(named[2]) // they are digits
	}
	return problem
}

// repeatsProblem reports whether an error only repeats one of the problems.
func repeatsProblem(problems []Problem, err error) bool {
	return slices.ContainsFunc(problems, func(p Problem) bool { return strings.Contains(err.Error(), p.Err.Error()) })
}

// newProblems turns the current page's misses, and err if it is not nil, into problems. It
// leaves out those that are already reported.
func (log *rehearsalLog) newProblems(err error) []Problem {
	var problems []Problem
	for _, m := range log.misses {
		switch {
		case log.hasProblem(m.at.key):
		case m.lenient && log.hasFinding(m.at.key):
			log.addNote("In some rows this counts as not shown: %s", strings.TrimPrefix(m.err.Error(), trading.ErrNotUnderstood.Error()+": "))
		default:
			problems = append(problems, Problem{Key: m.at.key, Line: m.at.line, Err: m.err})
		}
	}
	log.misses = nil
	if err != nil && !repeatsProblem(log.report.Problems, err) && !repeatsProblem(problems, err) {
		problems = append(problems, problemOf(err))
	}
	return problems
}

// recordProblems records the problems of the current page, with a screenshot and hints, during
// a rehearsal. err is the result of the last step, and may be nil. It reports whether
// it found a new problem.
func (t *tab) recordProblems(ctx context.Context, err error) bool {
	var (
		problems []Problem
		path     string
	)
	t.site.duringRehearsal(func(log *rehearsalLog) {
		problems = log.newProblems(err)
		path = filepath.Join(log.screenshots, fmt.Sprintf("problem-%d.png", len(log.report.Problems)+1))
		for _, address := range t.openShopRequests() {
			if !slices.Contains(log.report.openRequests, address) {
				log.report.openRequests = append(log.report.openRequests, address)
			}
		}
	})
	if len(problems) == 0 {
		return false
	}
	picture := t.snapshot(ctx).PNG
	if picture == nil || os.WriteFile(path, picture, 0o600) != nil {
		path = "" // the problem is worth reporting without it
	}
	for i := range problems {
		problems[i].Screenshot, problems[i].Nearest = path, t.hints(ctx, problems[i])
	}
	t.site.duringRehearsal(func(log *rehearsalLog) { log.report.Problems = append(log.report.Problems, problems...) })
	return true
}

// skipInRehearsal returns err, except that a rehearsal reports a page that is not understood and goes on.
func (t *tab) skipInRehearsal(ctx context.Context, err error) error {
	if t.site.rehearsal.Load() == nil || !errors.Is(err, trading.ErrNotUnderstood) || !isNotYet(err) {
		return err
	}
	t.recordProblems(ctx, err)
	return nil
}

// readSkippingProblems lets a rehearsal read a page again without the fields that it has just reported.
func (t *tab) readSkippingProblems(ctx context.Context, read func() error) error {
	err := read()
	hasMisses := false
	t.site.duringRehearsal(func(log *rehearsalLog) { hasMisses = len(log.misses) > 0 })
	if err != nil && hasMisses && t.recordProblems(ctx, err) {
		return read()
	}
	return err
}

// A field can be read without an error and still hold the wrong kind of text. Only
// a rehearsal checks for that, because a real order may have an unusual title.
