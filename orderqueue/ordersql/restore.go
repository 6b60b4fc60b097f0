package ordersql

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/disk"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// Restored says what a [Restore] replaced.
type Restored struct {
	// Previous is where the replaced database now is, or empty if there was none.
	Previous string
	// Compared is true if the replaced database could be read, so that Lost is complete.
	Compared bool
	// Lost holds the ids of its tasks that the backup lacks. They may have been
	// bought: check the site before any is submitted again.
	Lost []string
}

// Restore makes a copy of the backup in file the SQLite database at path. It
// fails with [ErrInUse] while any program has that database open, and keeps the
// one that it replaces under another name.
//
// The copy gets [Store.MarkRestored] before it takes the place, so a crash
// leaves the old database or the paused new one, never a backup that serves.
func Restore(ctx context.Context, file, path string) (Restored, error) {
	lock, err := lockFile(path, true)
	if err != nil {
		return Restored{}, err
	}
	defer lock.Close()
	path = sqldb.RealPath(path)

	fresh, err := snapshot(ctx, file, path)
	if err != nil {
		return Restored{}, err
	}
	defer os.Remove(fresh)
	if err := markFile(ctx, fresh); err != nil {
		return Restored{}, fmt.Errorf("%s: %w", file, err)
	}
	restored, err := setAside(ctx, path, fresh)
	if err != nil {
		return Restored{}, err
	}
	if err := os.Rename(fresh, path); err != nil {
		return Restored{}, err
	}
	return restored, disk.SyncDir(filepath.Dir(path))
}

func markFile(ctx context.Context, path string) error {
	db, err := sqldb.OpenSQLite(ctx, path)
	if err != nil {
		return err
	}
	store, err := New(ctx, db)
	if err == nil {
		err = store.MarkRestored(ctx)
	}
	if err == nil {
		// Only the main file is renamed, and closing would not report a failed checkpoint.
		_, err = db.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	}
	return errors.Join(err, db.Close())
}

// setAside copies the database at path to a new name, and leaves beside path no
// log that SQLite could apply to the file that comes next.
func setAside(ctx context.Context, path, fresh string) (restored Restored, err error) {
	// A database that cannot be read is the usual reason for a restore.
	old, err := openAlone(ctx, path)
	if errors.Is(err, ErrInUse) || ctx.Err() != nil {
		return restored, errors.Join(err, ctx.Err())
	}
	if err == nil {
		restored.Lost, err = tasksMissingFrom(ctx, old, fresh)
		restored.Compared = err == nil
		// Closing folds the log into the main file.
		if err := old.Close(); err != nil {
			return restored, err
		}
	}

	previous := path + ".replaced-" + time.Now().UTC().Format("20060102T150405.000")
	for _, suffix := range []string{"", "-wal"} {
		if err := copyFile(path+suffix, previous+suffix); err == nil {
			restored.Previous = previous
		} else if !errors.Is(err, fs.ErrNotExist) {
			return restored, err
		}
	}
	for _, suffix := range []string{"-wal", "-shm", "-journal"} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return restored, err
		}
	}
	return restored, disk.SyncDir(filepath.Dir(path))
}

func tasksMissingFrom(ctx context.Context, db *bun.DB, other string) (ids []string, err error) {
	if _, err := db.DB.ExecContext(ctx, "ATTACH ? AS other", other); err != nil {
		return nil, err
	}
	kept := db.NewSelect().Table("other.tasks").Column("task_id")
	err = db.NewSelect().Table("main.tasks").Column("task_id").Where("task_id NOT IN (?)", kept).Order("seq").Scan(ctx, &ids)
	return ids, err
}

// MarkRestored must be called on a database that came from a backup, before any
// gateway serves from it. [Restore] does so; after pg_restore, call it yourself.
//
// It applies [orderqueue.Queue.MarkRestored]. It also makes the events' Seq
// jump to the Unix time in microseconds, which is above any that the lost
// database gave out, so that a reader who kept a cursor misses no new event.
func (s *Store) MarkRestored(ctx context.Context) error {
	err := sqldb.Write(ctx, s.db, component, func(ctx context.Context, tx bun.Tx) error {
		floor := time.Now().UnixMicro()
		_, err := tx.NewUpdate().Table("queue_state").Set("event_floor = ?", floor).Where("event_floor < ?", floor).Exec(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if err := s.takeInAll(ctx); err != nil {
		return err
	}
	queue, err := orderqueue.New(s, orderqueue.Config{})
	if err != nil {
		return err
	}
	return queue.MarkRestored(ctx)
}
