package tradingtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// JournalFixture is an empty [trading.Journal] under test.
type JournalFixture struct {
	Journal trading.Journal
	// Reopen closes the journal and opens it again from its storage. Without it,
	// nothing checks that a commit outlives the process.
	Reopen func() trading.Journal
}

// TestJournal checks that a Journal keeps its contract. It calls setUp once for
// each of its subtests. It cannot check that a commit survives a power cut, or
// that a second process is kept out.
func TestJournal(t *testing.T, setUp func(t *testing.T) JournalFixture) {
	t.Helper()
	for _, check := range journalChecks() {
		t.Run(check.name, func(t *testing.T) { check.run(&journalTest{t, setUp(t)}) })
	}
}

type journalCheck struct {
	name string
	run  func(*journalTest)
}

func journalChecks() []journalCheck {
	return []journalCheck{
		{"EveryFieldComesBackAlsoAfterReopening", (*journalTest).everyFieldComesBack},
		{"ARecordReplacesTheOneWithItsKey", (*journalTest).aRecordReplaces},
		{"ListsAreInOrderAndKeysAreExact", (*journalTest).listsAreInOrder},
		{"EntriesAreTheOpenAndTheRecent", (*journalTest).entriesAreOpenAndRecent},
		{"DeliveredMessagesGo", (*journalTest).deliveredMessagesGo},
		{"AFailedCommitLeavesNothing", (*journalTest).aFailedCommitLeavesNothing},
		{"CallersShareNoMemoryWithIt", (*journalTest).callersShareNoMemory},
		{"ConcurrentCommitsAllLand", (*journalTest).concurrentCommitsAllLand},
		{"APrunableOneListsClosedEntriesAndDeletesTransitions", (*journalTest).prunes},
	}
}

type journalTest struct {
	testing.TB
	JournalFixture
}

func (j *journalTest) everyFieldComesBack() {
	j.want(trading.Change{}, "t1")
	if _, found, err := j.Journal.Entry(j.Context(), "t1"); found || err != nil {
		j.Errorf("Entry of an unknown task gave %v, %v", found, err)
	}
	j.commit(fullChange())
	j.commit(trading.Change{})
	j.want(fullChange(), "t1")
	if j.Reopen != nil {
		j.Journal = j.Reopen()
		j.want(fullChange(), "t1")
	}
}

// prunes passes a journal that cannot be pruned.
func (j *journalTest) prunes() {
	journal, ok := j.Journal.(trading.PrunableJournal)
	if !ok {
		return
	}
	cutoff := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	old := cutoff.Add(-time.Second)
	j.commit(trading.Change{
		Entries: []trading.Entry{
			{TaskID: "e", UpdatedAt: old}, {TaskID: "d", UpdatedAt: old}, {TaskID: "c", UpdatedAt: cutoff},
			{TaskID: "b", UpdatedAt: old, Open: true}, {TaskID: "a", UpdatedAt: old},
		},
		Transitions: []trading.Transition{{TaskID: "a", Seq: 1}, {TaskID: "d", Seq: 1}},
	})
	for _, id := range []string{"a", "unknown"} {
		if err := journal.DeleteTransitions(j.Context(), id); err != nil {
			j.Fatalf("DeleteTransitions: %v", err)
		}
	}
	for afterID, want := range map[string]string{"": "ad", "a": "de", "e": ""} {
		entries, err := journal.ClosedEntries(j.Context(), cutoff, afterID, 2)
		got := ""
		for _, entry := range entries {
			got += entry.TaskID
		}
		if got != want || err != nil {
			j.Errorf("ClosedEntries after %q gave %q, %v; want %q", afterID, got, err, want)
		}
	}
	for id, want := range map[string]int{"a": 0, "d": 1} {
		if left, err := journal.Transitions(j.Context(), id); len(left) != want || err != nil {
			j.Errorf("task %s has %d transitions, %v; want %d", id, len(left), err, want)
		}
	}
}

func (j *journalTest) aRecordReplaces() {
	j.commit(fullChange())
	j.commit(fullChange())
	j.want(fullChange(), "t1")

	bare := trading.Change{
		Header:      &trading.Header{Site: fullChange().Header.Site, Account: fullChange().Header.Account},
		Entries:     []trading.Entry{{TaskID: "t1", Open: true}},
		Transitions: []trading.Transition{{TaskID: "t1", Seq: 1}},
		Messages:    []trading.Message{{Seq: 1}},
		Orphans:     []trading.Orphan{{Order: trading.Order{Number: "n1"}}},
	}
	j.commit(bare)
	j.want(bare, "t1")
}

func (j *journalTest) listsAreInOrder() {
	var sorted trading.Change
	for _, key := range []string{"B", "a%", "a'--", "a?", "a_", "b"} {
		sorted.Entries = append(sorted.Entries, trading.Entry{TaskID: key, Open: true})
		sorted.Orphans = append(sorted.Orphans, trading.Orphan{Order: trading.Order{Number: key}})
	}
	for _, seq := range []int{2, 9, 10, 100} {
		sorted.Transitions = append(sorted.Transitions, trading.Transition{TaskID: "b", Seq: seq})
		sorted.Messages = append(sorted.Messages, trading.Message{Seq: int64(seq)})
	}
	j.commit(trading.Change{
		Entries: reversed(sorted.Entries), Orphans: reversed(sorted.Orphans), Messages: reversed(sorted.Messages),
		Transitions: append(reversed(sorted.Transitions), trading.Transition{TaskID: "B", Seq: 2}),
	})
	j.want(sorted, "b")
}

func reversed[T any](list []T) []T {
	list = slices.Clone(list)
	slices.Reverse(list)
	return list
}

func (j *journalTest) entriesAreOpenAndRecent() {
	tokyo, losAngeles := time.FixedZone("", 9*3600), time.FixedZone("", -8*3600)
	since := time.Date(2026, 3, 1, 0, 0, 0, 500, time.UTC)
	wanted := []trading.Entry{
		{TaskID: "at", UpdatedAt: since.In(losAngeles)},
		{TaskID: "later", UpdatedAt: since.Add(time.Second / 2).In(losAngeles)},
		{TaskID: "open", UpdatedAt: since.AddDate(-1, 0, 0), Open: true},
	}
	j.commit(trading.Change{Entries: append([]trading.Entry{
		{TaskID: "earlier", UpdatedAt: since.Add(-time.Hour).In(tokyo)},
		{TaskID: "just-before", UpdatedAt: since.Add(-1)},
	}, wanted...)})
	got, err := j.Journal.Entries(j.Context(), since.In(tokyo))
	wantSameJSON(j, "Entries", got, wanted, err)
}

func (j *journalTest) deliveredMessagesGo() {
	parked := trading.Message{Seq: 2, Parked: "no such task"}
	j.commit(trading.Change{Messages: []trading.Message{{Seq: 1}, parked}})
	j.commit(trading.Change{Messages: []trading.Message{{Seq: 3}}, Delivered: []int64{1, 3, 99}})
	j.want(trading.Change{Messages: []trading.Message{parked}}, "t1")
}

func (j *journalTest) aFailedCommitLeavesNothing() {
	change := fullChange()
	change.Messages = append(change.Messages, trading.Message{Seq: 2, Report: &orderqueue.Report{Result: json.RawMessage("{")}})
	if j.Journal.Commit(j.Context(), change) == nil {
		j.Fatal("Commit took a record that encoding/json refuses")
	}
	j.want(trading.Change{}, "t1")
}

func (j *journalTest) callersShareNoMemory() {
	change := fullChange()
	j.commit(change)
	change.Entries[0].Markers[0].Releases++
	change.Header.Account = "changed"
	if entry, found, _ := j.Journal.Entry(j.Context(), "t1"); found && len(entry.Markers) > 0 {
		entry.Markers[0].Releases++
	}
	j.want(fullChange(), "t1")
}

func (j *journalTest) concurrentCommitsAllLand() {
	var all trading.Change
	var group sync.WaitGroup
	for i := range 16 {
		entry, message := trading.Entry{TaskID: fmt.Sprintf("t%02d", i), Open: true}, trading.Message{Seq: int64(i + 1)}
		all.Entries, all.Messages = append(all.Entries, entry), append(all.Messages, message)
		group.Go(func() {
			err := j.Journal.Commit(j.Context(), trading.Change{Entries: []trading.Entry{entry}, Messages: []trading.Message{message}})
			if _, found, readErr := j.Journal.Entry(j.Context(), entry.TaskID); err != nil || readErr != nil || !found {
				j.Errorf("Commit gave %v, and Entry then %v, %v", err, found, readErr)
			}
		})
	}
	group.Wait()
	j.want(all, "t1")
}

func (j *journalTest) commit(change trading.Change) {
	j.Helper()
	if err := j.Journal.Commit(j.Context(), change); err != nil {
		j.Fatalf("Commit: %v", err)
	}
}

// want compares the whole journal, and one task's transitions, with contents.
func (j *journalTest) want(contents trading.Change, taskID string) {
	j.Helper()
	ctx := j.Context()
	if contents.Header == nil {
		contents.Header = &trading.Header{}
	}
	header, err := j.Journal.Header(ctx)
	wantSameJSON(j, "Header", []trading.Header{header}, []trading.Header{*contents.Header}, err)
	entries, err := j.Journal.Entries(ctx, time.Time{})
	wantSameJSON(j, "Entries", entries, contents.Entries, err)
	for _, want := range contents.Entries {
		entry, found, err := j.Journal.Entry(ctx, want.TaskID)
		wantSameJSON(j, "Entry", []trading.Entry{entry}, []trading.Entry{want}, err)
		if !found {
			j.Errorf("Entry did not find %q", want.TaskID)
		}
	}
	transitions, err := j.Journal.Transitions(ctx, taskID)
	wantSameJSON(j, "Transitions", transitions, contents.Transitions, err)
	outbox, err := j.Journal.Outbox(ctx)
	wantSameJSON(j, "Outbox", outbox, contents.Messages, err)
	orphans, err := j.Journal.Orphans(ctx)
	wantSameJSON(j, "Orphans", orphans, contents.Orphans, err)
}

// wantSameJSON compares records by their JSON, which is what a Journal has to keep.
func wantSameJSON[Record any](t testing.TB, method string, got, want []Record, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", method, err)
	}
	gotJSON, gotErr := json.Marshal(append([]Record{}, got...))
	wantJSON, wantErr := json.Marshal(append([]Record{}, want...))
	if gotErr != nil || wantErr != nil || string(gotJSON) != string(wantJSON) {
		t.Errorf("%s gave\n%s\nwant\n%s", method, gotJSON, wantJSON)
	}
}
