package sqldb_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/uptrace/bun"
	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
)

const notes = `CREATE TABLE notes (id {{id}}, name {{key}} NOT NULL DEFAULT '?', at {{time}}, body {{blob}}, done BOOLEAN)
{{sqlite}} ; CREATE INDEX notes_sqlite ON notes (at)
{{postgres}} ; CREATE INDEX notes_postgres ON notes USING btree (at)
`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openSQLite(t *testing.T, path string) *bun.DB {
	t.Helper()
	db, err := sqldb.OpenSQLite(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// bothDialects gives test a way to connect, as often as it likes, to one new database.
func bothDialects(t *testing.T, test func(t *testing.T, connect func() *bun.DB)) {
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "a.db")
		test(t, func() *bun.DB { return openSQLite(t, path) })
	})
	t.Run("postgres", func(t *testing.T) {
		url := pgtest.URL(t)
		test(t, func() *bun.DB { return pgtest.Connect(t, url) })
	})
}

func count(t *testing.T, db *bun.DB, from string) (n int) {
	t.Helper()
	must(t, db.QueryRow("SELECT count(*) FROM "+from).Scan(&n))
	return n
}

func TestAnOddPathOpensThatVeryFileForItsOwnerAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows allows neither these names nor these modes")
	}
	path := filepath.Join(t.TempDir(), "new 注文", "a#b?mode=ro%20.db")
	must(t, sqldb.Migrate(t.Context(), openSQLite(t, path), "notes", notes))
	for _, name := range []string{path, path + "-wal"} {
		info, err := os.Stat(name)
		must(t, err)
		if info.Size() == 0 || info.Mode().Perm() != 0o600 {
			t.Errorf("%s has %d bytes and mode %v", name, info.Size(), info.Mode())
		}
	}
}

func TestWhatIsNotADatabaseFileIsRefusedAndLeftAlone(t *testing.T) {
	text := filepath.Join(t.TempDir(), "notes.txt")
	content := strings.Repeat("not a database\n", 20)
	must(t, os.WriteFile(text, []byte(content), 0o600))
	for path, want := range map[string]string{"": "name a file", ":memory:": "name a file", t.TempDir(): "folder", text: "not a database"} {
		if _, err := sqldb.OpenSQLite(t.Context(), path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", path, err, want)
		}
	}
	if got, _ := os.ReadFile(text); string(got) != content {
		t.Error("the file was changed")
	}
}

func TestALaxSynchronousSettingIsFound(t *testing.T) {
	db := openSQLite(t, filepath.Join(t.TempDir(), "a.db"))
	db.SetMaxOpenConns(1)
	_, err := db.Exec("PRAGMA synchronous = NORMAL")
	must(t, err)
	if err := sqldb.CheckDurable(t.Context(), db.DB); err == nil {
		t.Error("synchronous=NORMAL passed")
	}
}

func TestManyMayOpenAndMigrateANewDatabaseAtOnce(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *bun.DB) {
		var group errgroup.Group
		for range 6 {
			group.Go(func() error {
				return sqldb.Migrate(t.Context(), connect(), "notes", notes, "INSERT INTO notes (name) VALUES ('once')")
			})
		}
		must(t, group.Wait())
		if n := count(t, connect(), "notes"); n != 1 {
			t.Errorf("the migration ran %d times", n)
		}
	})
}

func TestAStartWaitsForAnothersMigrationBeyondTheLockTimeout(t *testing.T) {
	url := pgtest.URL(t)
	watcher, slow := pgtest.Connect(t, url), "SELECT pg_sleep(1)"
	var first errgroup.Group
	first.Go(func() error { return sqldb.Migrate(t.Context(), pgtest.Connect(t, url), "notes", notes, slow) })
	const lock = "pg_locks WHERE locktype = 'advisory' AND objid = hashtext(current_schema())::oid"
	for deadline := time.Now().Add(sqldb.LockWait); count(t, watcher, lock) == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	store, err := postgres.Open(t.Context(), url+"&lock_timeout=100ms")
	must(t, errors.Join(err, first.Wait()))
	must(t, store.Close())
}

func TestAMigrationThatStopsHalfWayLeavesNothing(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *bun.DB) {
		db, second := connect(), "CREATE TABLE tags (name TEXT);"
		must(t, sqldb.Migrate(t.Context(), db, "notes", notes))
		err := sqldb.Migrate(t.Context(), db, "notes", notes, second+"INSERT INTO missing VALUES (1)")
		if err == nil || !strings.Contains(err.Error(), "version 2") {
			t.Fatalf("got %v, want an error that names the version", err)
		}
		must(t, sqldb.Migrate(t.Context(), db, "notes", notes, second))
		count(t, db, "tags")
	})
}

func TestANewerSchemaIsRefusedForItsComponentOnly(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *bun.DB) {
		db := connect()
		must(t, sqldb.Migrate(t.Context(), db, "notes", notes, "ALTER TABLE notes ADD COLUMN more TEXT"))
		if err := sqldb.Migrate(t.Context(), db, "notes", notes); !errors.Is(err, sqldb.ErrNewerSchema) {
			t.Errorf("got %v", err)
		}
		must(t, sqldb.Migrate(t.Context(), db, "tags", "CREATE TABLE tags (name TEXT)"))
	})
}

func TestWritesFromTwoPoolsNeverOverlap(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *bun.DB) {
		pools := []*bun.DB{connect(), connect()}
		must(t, sqldb.Migrate(t.Context(), pools[0], "notes", notes))
		var group errgroup.Group
		for i := range 20 {
			group.Go(func() error {
				return sqldb.Write(t.Context(), pools[i%2], "notes", func(ctx context.Context, tx bun.Tx) error {
					var n int
					if err := tx.QueryRowContext(ctx, "SELECT count(*) FROM notes").Scan(&n); err != nil {
						return err
					}
					_, err := tx.ExecContext(ctx, "INSERT INTO notes (id) VALUES (?)", n+1)
					return err
				})
			})
		}
		must(t, group.Wait())
	})
}

func TestACancelEndsTheWaitForTheLockButNotARunningWrite(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *bun.DB) {
		db := connect()
		must(t, sqldb.Migrate(t.Context(), db, "notes", notes))
		outer, cancel := context.WithCancel(t.Context())
		must(t, sqldb.Write(outer, db, "notes", func(ctx context.Context, tx bun.Tx) error {
			cancel()
			waiting, stop := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer stop()
			err := sqldb.Write(waiting, db, "notes", func(context.Context, bun.Tx) error { return errors.New("it ran") })
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the second write: %v", err)
			}
			_, err = tx.ExecContext(ctx, "INSERT INTO notes (name) VALUES ('kept')")
			return err
		}))
		if n := count(t, db, "notes"); n != 1 {
			t.Errorf("%d rows", n)
		}
	})
}

func TestTimesSortAsInstantsWhateverTheirZoneAndFraction(t *testing.T) {
	bothDialects(t, func(t *testing.T, connect func() *bun.DB) {
		type note struct {
			ID int64 `bun:",pk"`
			At sqldb.Time
		}
		db := connect()
		must(t, sqldb.Migrate(t.Context(), db, "notes", notes))
		rows := []note{{ID: 9}}
		for i, text := range []string{"2026-03-01T09:00:00+09:00", "2026-03-01T00:00:00.000001Z", "2026-02-28T16:00:00.5-08:00", "2026-03-01T00:00:01Z"} {
			at, err := time.Parse(time.RFC3339, text)
			must(t, err)
			rows = append(rows, note{ID: int64(8 - i), At: sqldb.At(at)})
		}
		_, err := db.NewInsert().Model(&rows).Exec(t.Context())
		must(t, err)

		var got []note
		must(t, db.NewSelect().Model(&got).Where("at >= ? OR at IS NULL", rows[1].At).OrderExpr("at NULLS FIRST").Scan(t.Context()))
		if len(got) != len(rows) {
			t.Fatalf("got %v", got)
		}
		for i, want := range rows {
			if got[i].ID != want.ID || !got[i].At.Equal(want.At.Time) {
				t.Errorf("row %d is %v, want %v", i, got[i], want)
			}
		}
	})
}

func FuzzFormatTime(f *testing.F) {
	for _, micros := range []int64{0, 1, -1, 1772323200500000, 253402300799999999, 1 << 62, -1 << 62} {
		f.Add(micros)
	}
	f.Fuzz(func(t *testing.T, micros int64) {
		at := time.UnixMicro(micros).UTC()
		text := sqldb.FormatTime(at)
		back, err := sqldb.ParseTime(text)
		must(t, err)
		if _, err := sqldb.At(at).Value(); len(text) != 27 || err == nil && !back.Equal(at) {
			t.Errorf("%v became %q", at, text)
		}
	})
}

func TestANewFileHasSmallPages(t *testing.T) {
	db := openSQLite(t, filepath.Join(t.TempDir(), "a.db"))
	if count(t, db, "pragma_page_size WHERE page_size = 2048") != 1 {
		t.Error("the page size was set too late, or not at all")
	}
}
