package trading

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// ruleBook gives each rule of the table its arguments.
func ruleBook() map[string]func(*entryDraft) {
	lease := &orderqueue.Lease{Task: orderqueue.Task{ID: "t1", LeaseCount: 1}}
	doubtful := &orderqueue.Task{ID: "t1", Status: orderqueue.StatusStale, LeaseCount: 1, MayHaveSubmitted: true}
	reopened := &orderqueue.Task{ID: "t1", Status: orderqueue.StatusNeedsHuman, LeaseCount: 1, MayHaveSubmitted: true, Reopens: 1}
	return map[string]func(*entryDraft){
		"leased":          func(d *entryDraft) { d.leased(lease, "c1", Intent{}, false) },
		"marked":          func(d *entryDraft) { d.marked(offer{lines: []Line{{}}, total: orderqueue.Yen(1000)}, false) },
		"armed":           func(d *entryDraft) { d.armed(d.now) },
		"restarted":       func(d *entryDraft) { d.restarted(&lease.Task, Intent{}) },
		"synced/reopened": func(d *entryDraft) { d.synced(reopened, Intent{}, true, true) },
		"voided":          (*entryDraft).voided,
		"pressed":         func(d *entryDraft) { d.pressed(savedStep{}, Placement{OrderNumber: "n1"}, nil) },
		"refused":         (*entryDraft).refused,
		"refusalDoubted":  (*entryDraft).refusalDoubted,
		"adopted":         func(d *entryDraft) { d.adopted(Order{Number: "n1", PlacedAt: d.now}, savedStep{}, nil) },
		"paymentArmed":    (*entryDraft).paymentArmed,
		"paymentVoided":   (*entryDraft).paymentVoided,
		"pageKept":        (*entryDraft).pageKept,
		"finished":        func(d *entryDraft) { d.finished(inDoubt("")) },
		"crashed":         (*entryDraft).crashed,
		"pageEnded":       func(d *entryDraft) { d.pageEnded(nil, d.now, savedStep{}.record, true) },
		"synced":          func(d *entryDraft) { d.synced(doubtful, Intent{}, false, true) },
		"searched":        func(d *entryDraft) { d.searched(true) },
		"observed":        func(d *entryDraft) { d.observed(Order{State: orderqueue.StateDelivered}, savedStep{}) },
	}
}

func TestEachRuleMakesTheMoveThatTheTableGivesIt(t *testing.T) {
	used := map[int]bool{}
	for _, story := range []string{
		"leased preparing, marked marked, armed armed, pressed ordered, paymentArmed paying, finished following, searched following, observed closed",
		"leased preparing, marked marked, armed armed, pressed ordered, paymentArmed paying, paymentVoided ordered, finished following, leased ordered",
		"leased preparing, finished closed",
		"leased preparing, adopted ordered",
		"leased preparing, marked marked, armed armed, voided not_pressed, finished closed",
		"leased preparing, marked marked, armed armed, refused refused, refusalDoubted armed, adopted ordered",
		"leased preparing, marked marked, armed armed, finished searching, adopted following, synced/reopened searching",
		"leased preparing, marked marked, armed armed, finished searching, searched closed",
		"leased preparing, marked marked, armed armed, pageKept armed, finished page_kept, pageEnded searching",
		"leased preparing, marked marked, armed armed, pageKept armed, finished page_kept, crashed armed",
		"leased preparing, marked marked, restarted preparing",
		"synced searching",
	} {
		d := entryDraft{now: time.Unix(1e9, 0), schedule: schedule{settleTime: time.Minute, monitorEvery: time.Minute}}
		for step := range strings.SplitSeq(story, ", ") {
			rule, want, _ := strings.Cut(step, " ")
			from := d.phase()
			d.apply(ruleBook()[rule])
			to := d.phase()
			row := slices.IndexFunc(moves(), func(m move) bool {
				return m.rule == strings.TrimSuffix(rule, "/reopened") && slices.Contains(m.from, from) && slices.Contains(m.to, to)
			})
			used[row] = true
			if to != phase(want) || from != to && row < 0 || d.Open == (to == phaseClosed) {
				t.Errorf("%s: %s led from %s to %s (row %d, open %t)", story, rule, from, to, row, d.Open)
			}
		}
	}
	for row, m := range moves() {
		if !used[row] {
			t.Errorf("no story makes the move %v", m)
		}
	}
}

func TestNoRuleLeadsFromAnOrderBackToAPress(t *testing.T) {
	for _, from := range []phase{phaseOrdered, phasePaying, phaseRefused, phaseArmed} {
		if canMove(from, phasePreparing) || canMove(from, phaseMarked) || from != phaseArmed && from != phaseRefused && canMove(from, phaseArmed) {
			t.Errorf("%s can lead to a press", from)
		}
	}
}

func TestTheDiagramInTheDocsIsTheTable(t *testing.T) {
	// The diagram draws a box around the phases of a lease, and one around those of the background.
	boxed := func(phases []phase) []phase {
		switch {
		case slices.Contains(phases, phasePreparing) && slices.Contains(phases, phasePaying):
			return []phase{"lease"}
		case slices.Contains(phases, phaseSearching) && slices.Contains(phases, phaseClosed):
			return append(slices.Clone(phases[:slices.Index(phases, phaseSearching)]), "background")
		}
		return phases
	}
	var want, got []string
	for _, m := range moves() {
		for _, from := range boxed(m.from) {
			for _, to := range boxed(m.to) {
				want = append(want, fmt.Sprintf("%s --> %s: %s", from, to, m.rule))
			}
		}
	}
	page, err := os.ReadFile("../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(page)) {
		if strings.Contains(line, " --> ") {
			got = append(got, strings.TrimSpace(line))
		}
	}
	slices.Sort(want)
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("the diagram should have these arrows:\n%s", strings.Join(want, "\n"))
	}
}
