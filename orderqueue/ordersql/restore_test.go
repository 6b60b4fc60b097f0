package ordersql_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

// backedUp returns a closed database and its backup. In the backup "done" has
// succeeded and "pressed" is queued; afterwards that got its permit and "newer" came.
func backedUp(t *testing.T) (path, file string, lastSeq int64) {
	path, file = newPath(t), filepath.Join(t.TempDir(), "back #1?.db")
	if runtime.GOOS == "windows" {
		file = newPath(t)
	}
	store := open(t, path)
	q := newQueue(store)
	submit(t, q, "done", "pressed")
	must(q.Report(t.Context(), paid(lease(t, q, "done"))))
	check(t, ordersql.Backup(t.Context(), path, file))
	must(q.Permit(t.Context(), orderqueue.PermitRequest{Claim: lease(t, q, "pressed"), RequestID: "r"}))
	submit(t, q, "newer")
	lastSeq = must(q.Events(t.Context(), orderqueue.EventFilter{})).Next
	check(t, store.Close())
	return path, file, lastSeq
}

func checkRestored(t *testing.T, path string, cursor int64) {
	t.Helper()
	q := newQueue(open(t, path))
	done, pressed := must(q.Get(t.Context(), "done")), must(q.Get(t.Context(), "pressed"))
	if done.Status != orderqueue.StatusSucceeded || pressed.Status != orderqueue.StatusNeedsHuman || !pressed.MayHaveSubmitted {
		t.Errorf("the tasks are %+v and %+v", done, pressed)
	}
	if h := must(q.Health(t.Context())); len(h.Pauses) != 1 || h.Queued != 0 {
		t.Errorf("the health is %+v", h)
	}
	if events := must(q.Events(t.Context(), orderqueue.EventFilter{After: cursor})).Items; len(events) == 0 || events[0].Type != orderqueue.EventRestored {
		t.Errorf("a reader with an old cursor gets %+v", events)
	}
}

func TestARestoredGatewayIsPausedInDoubtAndNamesWhatItLost(t *testing.T) {
	path, file, cursor := backedUp(t)
	original := must(os.ReadFile(file))
	restored := must(ordersql.Restore(t.Context(), file, path))
	checkRestored(t, path, cursor)
	if !restored.Compared || !slices.Equal(restored.Lost, []string{"newer"}) {
		t.Errorf("got %+v", restored)
	}
	if !must(newQueue(open(t, restored.Previous)).Get(t.Context(), "pressed")).MayHaveSubmitted {
		t.Error("the replaced database was not kept")
	}
	if !bytes.Equal(original, must(os.ReadFile(file))) {
		t.Error("the backup was changed")
	}
}

func TestARestoreWorksWhereTheDatabaseIsGoneOrRuined(t *testing.T) {
	_, file, cursor := backedUp(t)
	for name, content := range map[string][]byte{"gone": nil, "ruined": bytes.Repeat([]byte("ruin"), 4096)} {
		path := filepath.Join(t.TempDir(), "gateway.db")
		if content != nil {
			check(t, errors.Join(os.WriteFile(path, content, 0o600), os.WriteFile(path+"-wal", content, 0o600)))
		}
		restored := must(ordersql.Restore(t.Context(), file, path))
		if kept, _ := os.ReadFile(restored.Previous); restored.Compared || !bytes.Equal(kept, content) {
			t.Errorf("%s: got %+v", name, restored)
		}
		checkRestored(t, path, cursor)
	}
}

func TestTheLogOfACrashedGatewayIsKeptAndNotAppliedToTheRestoredFile(t *testing.T) {
	live, file, cursor := backedUp(t)
	submit(t, newQueue(open(t, live)), "only-in-the-log")
	path := newPath(t)
	for _, suffix := range []string{"", "-wal"} {
		check(t, os.WriteFile(path+suffix, must(os.ReadFile(live+suffix)), 0o600))
	}
	if restored := must(ordersql.Restore(t.Context(), file, path)); !slices.Equal(restored.Lost, []string{"newer", "only-in-the-log"}) {
		t.Errorf("got %+v", restored)
	}
	checkRestored(t, path, cursor)
}

func TestARestoreNeverOverwritesADatabaseInUse(t *testing.T) {
	path, file, _ := backedUp(t)
	link := filepath.Join(t.TempDir(), "link.db")
	if os.Symlink(path, link) != nil {
		link = path
	}
	for name, hold := range map[string]func() func() error{
		"a gateway":       func() func() error { return open(t, path).Close },
		"another program": func() func() error { return must(sqldb.OpenSQLite(t.Context(), path)).Close },
	} {
		release := hold()
		if _, err := ordersql.Restore(t.Context(), file, link); !errors.Is(err, ordersql.ErrInUse) {
			t.Errorf("%s: got %v", name, err)
		}
		check(t, release())
	}
	must(newQueue(open(t, path)).Get(t.Context(), "newer"))
}

func TestABadBackupOrAnInterruptedRestoreChangesNothing(t *testing.T) {
	path, file, _ := backedUp(t)
	good, before := must(os.ReadFile(file)), must(os.ReadFile(path))
	foreign := newPath(t)
	db := must(sqldb.OpenSQLite(t.Context(), foreign))
	check(t, errors.Join(sqldb.Migrate(t.Context(), db, "journal", "CREATE TABLE orders (id TEXT)"), db.Close()))

	for name, content := range map[string][]byte{
		"empty": {}, "text": []byte("a note\n"), "cut short": good[:len(good)/2], "another program's": must(os.ReadFile(foreign)), "missing": nil,
	} {
		bad := newPath(t)
		if content != nil {
			check(t, os.WriteFile(bad, content, 0o600))
		}
		if _, err := ordersql.Restore(t.Context(), bad, path); err == nil {
			t.Errorf("a backup that is %s was restored", name)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ordersql.Restore(cancelled, file, path); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if files := must(filepath.Glob(path + "*")); len(files) != 2 || !bytes.Equal(before, must(os.ReadFile(path))) {
		t.Errorf("the database changed, or more than its lock is beside it: %v", files)
	}
}

func TestABackupTakenWhileServingIsConsistentAndReplacesNothing(t *testing.T) {
	path, file := newPath(t), newPath(t)
	q := newQueue(open(t, path))
	var acknowledged atomic.Int32
	var done atomic.Bool
	var serving errgroup.Group
	serving.Go(func() error {
		for !done.Load() {
			if _, err := q.Submit(t.Context(), request(fmt.Sprint("t", acknowledged.Load()))); err != nil {
				acknowledged.Store(1000)
				return err
			}
			acknowledged.Add(1)
		}
		return nil
	})
	for acknowledged.Load() < 20 {
		runtime.Gosched()
	}
	err := ordersql.Backup(t.Context(), path, file)
	done.Store(true)
	check(t, errors.Join(err, serving.Wait()))

	if mode := must(os.Stat(file)).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v", mode)
	}
	if err := ordersql.Backup(t.Context(), path, file); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second backup to the file: %v", err)
	}
	copied := open(t, file)
	tasks, events := number(t, copied.DB(), "SELECT count(*) FROM tasks"), number(t, copied.DB(), "SELECT count(*) FROM task_events")
	if tasks < 20 || tasks != events {
		t.Errorf("%d tasks and %d events", tasks, events)
	}
	checkCounts(t, copied)
}

func TestABackupOfAMissingDatabaseCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	err := ordersql.Backup(t.Context(), filepath.Join(dir, "typo.db"), filepath.Join(dir, "backup.db"))
	if files := must(os.ReadDir(dir)); !errors.Is(err, fs.ErrNotExist) || len(files) > 0 {
		t.Errorf("got %v, and the files %v", err, files)
	}
}

const restoreVariable = "ORDERONCE_TEST_RESTORE_TO"

func TestARestoreKilledAtAnyMomentLeavesTheOldDatabaseOrThePausedOne(t *testing.T) {
	if path := os.Getenv(restoreVariable); path != "" {
		fmt.Println("starting")
		must(ordersql.Restore(t.Context(), path+".backup", path))
		return
	}
	t.Parallel()
	live, file, cursor := backedUp(t)
	// The kills come later and later, until one is too late.
	for delay := time.Duration(0); ; delay = delay*3/2 + 2*time.Millisecond {
		path := newPath(t)
		check(t, errors.Join(os.WriteFile(path, must(os.ReadFile(live)), 0o600), os.WriteFile(path+".backup", must(os.ReadFile(file)), 0o600)))
		cmd := exec.Command(must(os.Executable()), "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), restoreVariable+"="+path)
		out := bufio.NewReader(must(cmd.StdoutPipe()))
		check(t, cmd.Start())
		must(out.ReadString('\n'))
		time.Sleep(delay)
		_ = cmd.Process.Kill()
		_ = cmd.Wait()

		q := newQueue(open(t, path))
		if _, err := q.Get(t.Context(), "newer"); err != nil {
			checkRestored(t, path, cursor)
			return
		}
		if pressed := must(q.Get(t.Context(), "pressed")); pressed.PermitGrantedAt.IsZero() || delay > 20*time.Second {
			t.Fatalf("after %v the old database has %+v", delay, pressed)
		}
	}
}
