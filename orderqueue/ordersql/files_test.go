package ordersql_test

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

func TestOnceItsFilesAreDeletedNoWriteIsAcknowledged(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not delete a file that is open")
	}
	for _, suffixes := range [][]string{{"", "-wal", "-shm"}, {"-wal", "-shm"}, {"-shm"}, {""}} {
		path, ctx := newPath(t), t.Context()
		store := open(t, path)
		q := newQueue(store)
		submit(t, q, "t")
		claim := lease(t, q, "t")
		for _, suffix := range suffixes {
			check(t, os.Remove(path+suffix))
		}
		_, permit := q.Permit(ctx, orderqueue.PermitRequest{Claim: claim, RequestID: "r"})
		_, health := q.Health(ctx)
		_, begin := store.DB().BeginTx(ctx, nil)
		if !errors.Is(permit, orderqueue.ErrBusy) || !errors.Is(health, orderqueue.ErrBusy) || begin == nil || !strings.Contains(permit.Error(), "deleted") {
			t.Errorf("without %q: the permit gave %v, the health %v and a transaction %v", suffixes, permit, health, begin)
		}
		if suffixes[0] != "-wal" {
			continue
		}
		// What a crash would leave now has all that was acknowledged.
		left := newPath(t)
		check(t, os.WriteFile(left, must(os.ReadFile(path)), 0o600))
		if log := eventTypes(t, newQueue(open(t, left)), "t"); log != "submitted leased" {
			t.Errorf("the log is %q", log)
		}
	}
}

func TestAWriteWhoseFilesGoBeforeItsCommitFails(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not delete a file that is open")
	}
	path := newPath(t)
	err := open(t, path).Update(t.Context(), func(tx orderqueue.Tx) error { return errors.Join(tx.PutPauses(nil), os.Remove(path)) })
	if err == nil || !strings.Contains(err.Error(), "deleted") {
		t.Errorf("got %v", err)
	}
}

func TestALogThatWentWithTheLastConnectionIsNoLoss(t *testing.T) {
	store := open(t, newPath(t))
	store.DB().SetMaxIdleConns(0)
	submit(t, newQueue(store), "a", "b")
}

func TestAnEmptyFileBesideItsLogIsRefusedAndLeftAlone(t *testing.T) {
	source, path := newPath(t), newPath(t)
	submit(t, newQueue(open(t, source)), "t")
	log := must(os.ReadFile(source + "-wal"))
	check(t, errors.Join(os.WriteFile(path, nil, 0o600), os.WriteFile(path+"-wal", log, 0o600)))
	_, opening := ordersql.Open(t.Context(), path)
	for _, err := range []error{opening, ordersql.Backup(t.Context(), path, newPath(t))} {
		if err == nil || !strings.Contains(err.Error(), "restore a backup") {
			t.Errorf("got %v", err)
		}
	}
	if len(must(os.ReadFile(path))) != 0 || !bytes.Equal(must(os.ReadFile(path+"-wal")), log) {
		t.Error("the files were changed")
	}

	backup := newPath(t)
	check(t, ordersql.Backup(t.Context(), source, backup))
	if restored := must(ordersql.Restore(t.Context(), backup, path)); !bytes.Equal(must(os.ReadFile(restored.Previous+"-wal")), log) {
		t.Error("the restore did not keep the log")
	}
	must(newQueue(open(t, path)).Get(t.Context(), "t"))
}

func TestAFirstStartThatCrashedStartsAgain(t *testing.T) {
	empty := newPath(t)
	check(t, errors.Join(os.WriteFile(empty, nil, 0o600), os.WriteFile(empty+"-wal", nil, 0o600)))
	submit(t, newQueue(open(t, empty)), "t")

	// Here the tables were only in the log, of which half was written.
	source, torn := newPath(t), newPath(t)
	open(t, source)
	log := must(os.ReadFile(source + "-wal"))
	check(t, errors.Join(os.WriteFile(torn, must(os.ReadFile(source)), 0o600), os.WriteFile(torn+"-wal", log[:len(log)/2], 0o600)))
	submit(t, newQueue(open(t, torn)), "t")
}

func TestAnApplicationsOwnTableOfOurNameIsNamedWithTheWayOut(t *testing.T) {
	file := must(sqldb.OpenSQLite(t.Context(), newPath(t)))
	defer file.Close()
	refused := func(db *bun.DB, wayOut string) {
		must(db.Exec("CREATE TABLE workers (name TEXT)"))
		_, err := ordersql.New(t.Context(), db)
		if err == nil || !strings.Contains(err.Error(), "its own table named workers") || !strings.Contains(err.Error(), wayOut) {
			t.Errorf("got %v", err)
		}
	}
	refused(file, "file of its own")
	refused(pgtest.Open(t), "search_path")
}
