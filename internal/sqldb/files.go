package sqldb

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// RealPath follows links, as SQLite does.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// CheckWhole refuses a database file that is empty or missing beside a log
// with content. SQLite would delete that log and start afresh. It writes a new
// file's first page before it makes a log, so no crash leaves this behind.
func CheckWhole(path string) error {
	path = RealPath(path)
	if log, err := os.Stat(path + "-wal"); err != nil || log.Size() == 0 {
		return nil //nolint:nilerr // there is no log to lose
	}
	file, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && file.Size() == 0 {
		return fmt.Errorf("the file is empty or missing, but %s-wal beside it is not, so a database was lost: "+
			"restore a backup, or move both files away to start empty", filepath.Base(path))
	}
	return nil
}

// files notices when a database's files are deleted or replaced. SQLite would
// go on committing to the ones that it has open, which no restart finds.
type files struct {
	path string

	mu          sync.Mutex
	connections int
	// opened has the files by their suffix. The last connection to close removes
	// all but the database itself.
	opened map[string]fs.FileInfo
	lost   error
}

// connect calls open, which must leave the connection with all its files open.
func (f *files) connect(open func() error) error {
	f.mu.Lock()
	f.connections++
	err := f.compare()
	f.mu.Unlock()
	if err == nil {
		err = open()
	}
	if err != nil {
		f.disconnect()
		return err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if info, err := os.Stat(f.path + suffix); err == nil && f.opened[suffix] == nil {
			os.SameFile(info, info) // Windows reads a file's identity only when it is first compared
			f.opened[suffix] = info
		}
	}
	return nil
}

func (f *files) disconnect() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.connections--
	if f.connections == 0 {
		delete(f.opened, "-wal")
		delete(f.opened, "-shm")
	}
}

// check fails for good once a file is not the one that was opened.
func (f *files) check() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.compare()
}

func (f *files) compare() error {
	for suffix, opened := range f.opened {
		if f.lost != nil {
			break
		}
		now, err := os.Stat(f.path + suffix)
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && !os.SameFile(opened, now):
			f.lost = fmt.Errorf("%s was deleted or replaced while it was in use, so nothing more is written", f.path+suffix)
		case err != nil:
			return err
		}
	}
	return f.lost
}

// logIsGone reports whether no file has the log's name.
func (f *files) logIsGone() bool {
	_, err := os.Stat(f.path + "-wal")
	return errors.Is(err, fs.ErrNotExist)
}
