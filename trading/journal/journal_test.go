package journal_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/journal"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "data #1 100%", "trading.db") }

func open(t *testing.T, path string) *journal.Journal {
	t.Helper()
	j, err := journal.Open(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { j.Close() })
	return j
}

// shell is another connection to the file, like a person's sqlite3.
func shell(t *testing.T, path string) *bun.DB {
	t.Helper()
	db, err := sqldb.OpenSQLite(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func entry(taskID string) trading.Change {
	return trading.Change{Entries: []trading.Entry{{TaskID: taskID, Open: true}}}
}

func TestItKeepsTheJournalContract(t *testing.T) {
	tradingtest.TestJournal(t, func(t *testing.T) tradingtest.JournalFixture {
		path := newPath(t)
		j := open(t, path)
		return tradingtest.JournalFixture{Journal: j, Reopen: func() trading.Journal {
			check(t, j.Close())
			return open(t, path)
		}}
	})
}

func TestASecondWriterIsRefusedUnderAnyName(t *testing.T) {
	path := newPath(t)
	first := open(t, path)
	names := []string{path}
	if link := filepath.Join(t.TempDir(), "link.db"); os.Symlink(path, link) == nil {
		names = append(names, link)
	}
	for _, name := range names {
		if _, err := journal.Open(t.Context(), name); !errors.Is(err, journal.ErrLocked) {
			t.Errorf("a second Open of %s: %v", name, err)
		}
	}
	check(t, first.Commit(t.Context(), entry("t1")))
	check(t, first.Close())
	open(t, path)
}

func TestAKilledProcessLosesNoCommitAndLeavesNoLock(t *testing.T) {
	const variable = "ORDERONCE_TEST_JOURNAL"
	if path := os.Getenv(variable); path != "" {
		for j, n := open(t, path), 0; ; n++ {
			change := entry(fmt.Sprint("t", n))
			change.Messages = []trading.Message{{Seq: int64(n + 1)}}
			check(t, j.Commit(t.Context(), change))
			fmt.Println(change.Entries[0].TaskID)
		}
	}

	path := newPath(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+path)
	out, err := child.StdoutPipe()
	check(t, err)
	check(t, child.Start())
	var acknowledged []string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if acknowledged = append(acknowledged, lines.Text()); len(acknowledged) != 20 {
			continue
		}
		if _, err := journal.Open(t.Context(), path); !errors.Is(err, journal.ErrLocked) {
			t.Errorf("Open beside a running process: %v", err)
		}
		check(t, child.Process.Kill())
	}
	if err := child.Wait(); err == nil || len(acknowledged) < 20 {
		t.Fatalf("the child ended with %v after %q", err, acknowledged)
	}

	j := open(t, path)
	for _, taskID := range acknowledged {
		if _, found, err := j.Entry(t.Context(), taskID); !found {
			t.Errorf("%s was acknowledged and is lost: %v", taskID, err)
		}
	}
	entries, err := j.Entries(t.Context(), time.Time{})
	check(t, err)
	if outbox, err := j.Outbox(t.Context()); len(outbox) != len(entries) {
		t.Errorf("%d entries and %d messages (%v): a commit was torn", len(entries), len(outbox), err)
	}
}

func TestAReaderSeesARunningWorkersCommitsAndCannotWrite(t *testing.T) {
	path := newPath(t)
	if _, err := journal.OpenReadOnly(t.Context(), path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("OpenReadOnly of nothing: %v", err)
	}
	writer := open(t, path)
	record := evidence.Record{Ref: "t1/01-cart-add", SHA256: "ab"}
	for _, when := range []string{"while the worker runs", "after it has stopped"} {
		reader, err := journal.OpenReadOnly(t.Context(), path)
		check(t, err)
		if when == "while the worker runs" {
			check(t, writer.Commit(t.Context(), trading.Change{Transitions: []trading.Transition{
				{TaskID: "t1", Seq: 1, Step: "leased"}, {TaskID: "t1", Seq: 2, Step: "cart-add", Evidence: record},
			}}))
		}
		if got, err := reader.Evidence(t.Context(), "t1"); !slices.Equal(got, []evidence.Record{record}) {
			t.Errorf("%s, Evidence = %v, %v", when, got, err)
		}
		if reader.Commit(t.Context(), entry("t2")) == nil {
			t.Errorf("%s, a reader wrote", when)
		}
		check(t, errors.Join(reader.Close(), writer.Close()))
	}
}

func TestAJournalStaysWithItsAccount(t *testing.T) {
	j := open(t, newPath(t))
	check(t, j.Commit(t.Context(), trading.Change{Header: &trading.Header{Site: "demo", Account: "a"}}))
	for _, header := range []trading.Header{{Site: "demo", Account: "b"}, {Site: "other", Account: "a"}, {}} {
		change := entry("t1")
		change.Header = &header
		if err := j.Commit(t.Context(), change); !errors.Is(err, trading.ErrOtherAccount) {
			t.Errorf("Commit for %+v: %v", header, err)
		}
	}
	if _, found, _ := j.Entry(t.Context(), "t1"); found {
		t.Error("a refused commit left its entry")
	}
}

func TestADamagedRowIsNamedAndNeverSkipped(t *testing.T) {
	path := newPath(t)
	j := open(t, path)
	check(t, errors.Join(j.Commit(t.Context(), entry("t1")), j.Commit(t.Context(), entry("t2"))))
	_, err := shell(t, path).ExecContext(t.Context(), "UPDATE orders SET record = '{' WHERE task_id = 't2'")
	check(t, err)

	_, _, entryErr := j.Entry(t.Context(), "t2")
	_, listErr := j.Entries(t.Context(), time.Time{})
	for _, err := range []error{entryErr, listErr} {
		if err == nil || !strings.Contains(err.Error(), "order t2 is damaged") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAFileThatIsNoJournalOrIsNewerIsRefusedUnchanged(t *testing.T) {
	newer := newPath(t)
	check(t, open(t, newer).Close())
	_, err := shell(t, newer).ExecContext(t.Context(), "INSERT INTO "+sqldb.VersionTable+" VALUES ('journal', 99, '', '')")
	check(t, err)
	text := filepath.Join(t.TempDir(), "notes.txt")
	check(t, os.WriteFile(text, []byte("not a database, but somebody's notes"), 0o600))

	for _, opener := range []func(context.Context, string) (*journal.Journal, error){journal.Open, journal.OpenReadOnly} {
		if _, err := opener(t.Context(), newer); !errors.Is(err, sqldb.ErrNewerSchema) {
			t.Errorf("a newer journal: %v", err)
		}
		if _, err := opener(t.Context(), text); err == nil || !strings.Contains(err.Error(), "notes.txt") {
			t.Errorf("a text file: %v", err)
		}
	}
	if data, _ := os.ReadFile(text); string(data) != "not a database, but somebody's notes" {
		t.Errorf("the text file now holds %q", data)
	}
}

func TestOnlyTheOwnerMayReadIt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	path := newPath(t)
	check(t, open(t, path).Commit(t.Context(), entry("t1")))
	for _, name := range []string{filepath.Dir(path), path, path + "-wal", path + ".lock"} {
		info, err := os.Stat(name)
		check(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", name, info.Mode())
		}
	}
}

func TestAnEntryIsFoundUnderTheVeryBytesOfItsID(t *testing.T) {
	j := open(t, newPath(t))
	ids := []string{"a", "a\x00b", "a\xff", "a'?"}
	for i, id := range ids {
		change := entry(id)
		change.Entries[0].SiteOrderID = fmt.Sprint(i)
		check(t, j.Commit(t.Context(), change))
	}
	for i, id := range ids {
		if got, _, err := j.Entry(t.Context(), id); err != nil || got.SiteOrderID != fmt.Sprint(i) {
			t.Errorf("%q has the entry %+v, %v", id, got, err)
		}
	}
}
