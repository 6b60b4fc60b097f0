package ordersql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/orderonce/orderonce/internal/disk"
	"github.com/orderonce/orderonce/internal/sqldb"
)

// Backup writes a consistent copy of the SQLite database at path to file, while
// a gateway may be serving from it. The copy is checked and synced before it
// gets its name, is readable by the owner alone, and replaces no file.
func Backup(ctx context.Context, path, file string) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("back up to %s: %w", file, fs.ErrExist)
	}
	partial, err := snapshot(ctx, path, file)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	if err := os.Rename(partial, file); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(file))
}

// snapshot copies the database at path to a new file beside target, and returns its name.
func snapshot(ctx context.Context, path, target string) (name string, err error) {
	db, err := openExisting(ctx, path, fmt.Sprintf("busy_timeout(%d)", sqldb.LockWait.Milliseconds()))
	if err != nil {
		return "", err
	}
	defer db.Close()

	file, err := os.CreateTemp(filepath.Dir(target), filepath.Base(target)+".partial-*")
	if err != nil {
		return "", err
	}
	defer func() {
		if err = errors.Join(err, file.Close()); err != nil {
			os.Remove(file.Name())
		}
	}()
	// An absolute path, since SQLite would take "file:x" for a URI.
	if name, err = filepath.Abs(file.Name()); err != nil {
		return "", err
	}
	if _, err := db.DB.ExecContext(ctx, "VACUUM INTO ?", name); err != nil {
		return "", fmt.Errorf("copy %s: %w", path, err)
	}
	if err := checkIntegrity(ctx, name); err != nil {
		return "", fmt.Errorf("%s is damaged: %w", path, err)
	}
	return name, file.Sync()
}

func checkIntegrity(ctx context.Context, path string) error {
	db, err := openExisting(ctx, path)
	if err != nil {
		return err
	}
	defer db.Close()
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return errors.New(verdict)
	}
	return nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err = errors.Join(err, target.Sync(), target.Close()); err != nil {
		os.Remove(to)
	}
	return err
}
