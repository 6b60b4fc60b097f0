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

	"github.com/orderonce/orderonce/orderqueue"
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
	at  place
	err error
	// lenient means that the field may be missing in some rows, and final that no other reading makes up for it.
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

// found notes what a key found. A list shows its fullest reading, and a field that of the first row.
func (s *Site) found(at place, text string) {
	s.duringRehearsal(func(log *rehearsalLog) {
		log.misses = slices.DeleteFunc(log.misses, func(m miss) bool { return m.at == at && !m.lenient && !m.final })
		log.report.Findings = slices.DeleteFunc(log.report.Findings, func(f Finding) bool { return f.Key == at.key && f.Text == counted(0, "line") })
		if !log.hasFinding(at.key) {
			log.report.Findings = append(log.report.Findings, Finding{at.key, at.line, clip(text)})
		}
	})
}

// missed notes a field that was not read. It returns true if that is a known fault already.
func (s *Site) missed(at place, err error, lenient bool) (known bool) {
	s.duringRehearsal(func(log *rehearsalLog) {
		known = log.hasFault(at.key)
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

func (log *rehearsalLog) hasFault(key string) bool {
	return slices.ContainsFunc(log.report.Faults, func(f Fault) bool { return f.Key == key })
}

func (log *rehearsalLog) hasFinding(key string) bool {
	return slices.ContainsFunc(log.report.Findings, func(f Finding) bool { return f.Key == key })
}

func (log *rehearsalLog) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(log.report.Notes, note) {
		log.report.Notes = append(log.report.Notes, note)
	}
}

var placeInText = regexp.MustCompile(`(\S+) \(profile line (\d+)\)`)

// faultOf gives an error the last place in the profile that it names.
func faultOf(err error) Fault {
	fault := Fault{Err: err}
	for _, named := range placeInText.FindAllStringSubmatch(err.Error(), -1) {
		fault.Key = named[1]
		fault.Line, _ = strconv.Atoi(named[2]) // they are digits
	}
	return fault
}

// knows reports whether an error only repeats one of the faults.
func knows(faults []Fault, err error) bool {
	return slices.ContainsFunc(faults, func(f Fault) bool { return strings.Contains(err.Error(), f.Err.Error()) })
}

// newFaults settles the misses of a page that ended with this error, or with none.
func (log *rehearsalLog) newFaults(err error) []Fault {
	var faults []Fault
	for _, m := range log.misses {
		switch {
		case log.hasFault(m.at.key):
		case m.lenient && log.hasFinding(m.at.key):
			log.note("In some rows this counts as not shown: %s", strings.TrimPrefix(m.err.Error(), trading.ErrNotUnderstood.Error()+": "))
		default:
			faults = append(faults, Fault{Key: m.at.key, Line: m.at.line, Err: m.err})
		}
	}
	log.misses = nil
	if err != nil && !knows(log.report.Faults, err) && !knows(faults, err) {
		faults = append(faults, faultOf(err))
	}
	return faults
}

// diagnose tells a rehearsal what is wrong with the page that the window still
// shows, after a step that ended with this error or with none. It returns whether
// it found a new fault.
func (t *tab) diagnose(ctx context.Context, err error) bool {
	var (
		faults []Fault
		path   string
	)
	t.site.duringRehearsal(func(log *rehearsalLog) {
		faults = log.newFaults(err)
		path = filepath.Join(log.screenshots, fmt.Sprintf("fault-%d.png", len(log.report.Faults)+1))
		for _, address := range t.unfinished() {
			if !slices.Contains(log.report.OpenRequests, address) {
				log.report.OpenRequests = append(log.report.OpenRequests, address)
			}
		}
	})
	if len(faults) == 0 {
		return false
	}
	picture := t.snapshot(ctx).PNG
	if picture == nil || os.WriteFile(path, picture, 0o600) != nil {
		path = "" // the fault is worth reporting without it
	}
	for i := range faults {
		faults[i].Screenshot, faults[i].Nearest = path, t.hints(ctx, faults[i])
	}
	t.site.duringRehearsal(func(log *rehearsalLog) { log.report.Faults = append(log.report.Faults, faults...) })
	return true
}

// goOnAfter returns err, except that a rehearsal reports a page that is not understood and goes on.
func (t *tab) goOnAfter(ctx context.Context, err error) error {
	if t.site.rehearsal.Load() == nil || !errors.Is(err, trading.ErrNotUnderstood) || !isNotYet(err) {
		return err
	}
	t.diagnose(ctx, err)
	return nil
}

// readPastFaults lets a rehearsal read a page again without the fields that it has just reported.
func (t *tab) readPastFaults(ctx context.Context, read func() error) error {
	err := read()
	hasMisses := false
	t.site.duringRehearsal(func(log *rehearsalLog) { hasMisses = len(log.misses) > 0 })
	if err != nil && hasMisses && t.diagnose(ctx, err) {
		return read()
	}
	return err
}

// A field can read without an error and still read the wrong thing. Only a
// rehearsal looks for that: a real order may well have an odd title.

var (
	likeADate = regexp.MustCompile(`^\d{1,4}/\d\d?/\d{1,4}\b|^\d{4}-\d\d-\d\d(?:$|[ T])|^\d\d?\.\d\d?\.\d{4}\b|\d:\d\d\b|\d年`)
	likeALink = regexp.MustCompile(`^(?:https?://|/)\S+$`)
	fewDigits = regexp.MustCompile(`^\d{1,3}$`)
)

func (r *row) wrongKind(f *field, text, looksLike string) {
	r.site.duringRehearsal(func(log *rehearsalLog) {
		log.addMiss(miss{at: f.at, err: notYet("%s reads %q, which looks like %s", f.at, clip(text), looksLike), final: true})
	})
}

func (r *row) isAmount(text string) bool {
	amounts := r.site.profile.amounts
	_, err := amounts.Parse(text)
	return err == nil && amounts.HasSign("", text, "")
}

func (r *row) checkOrderNumber(l *orderList, number string) {
	switch {
	case likeADate.MatchString(number):
		r.wrongKind(l.number, number, "a date")
	case r.isAmount(number):
		r.wrongKind(l.number, number, "an amount")
	case l.stages[squeeze(number)] != "":
		r.wrongKind(l.number, number, "a state")
	}
}

func (r *row) checkTitle(f *field, title string) {
	switch {
	case likeALink.MatchString(title):
		r.wrongKind(f, title, "a link")
	case title != "" && strings.Count(title, " ") == 0 && r.isAmount(title):
		r.wrongKind(f, title, "an amount")
	}
}

// checkAmount leaves yen alone, where a price may well be three bare digits.
func (r *row) checkAmount(f *field, text string, money orderqueue.Money) {
	if r.lenient && f.amountFormat == asText && money.Yen() == nil && fewDigits.MatchString(text) {
		r.wrongKind(f, text, "a count; for a plain number, give its format")
	}
}
