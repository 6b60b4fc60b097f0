package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/orderonce/orderonce/orderqueue"
)

// fileStore is an orderqueue.Store in one file that only grows, with a line of
// JSON for each commit. It holds everything in memory too, and searches by
// looking at every task, so it suits only a small queue.
type fileStore struct {
	lock      *flock.Flock
	committed atomic.Pointer[state] // never changed, only replaced

	mu     sync.Mutex // held for a whole Update
	file   *os.File
	broken error
}

// openStore opens or creates the file at path, and keeps other processes out until Close.
func openStore(path string) (*fileStore, error) {
	s := &fileStore{lock: flock.New(path + ".lock")}
	locked, err := s.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("%s is in use", path)
	}
	s.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		err = errors.Join(s.replay(), syncDir(filepath.Dir(path)))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *fileStore) replay() error {
	data, err := io.ReadAll(s.file)
	if err != nil {
		return err
	}
	// A last line without its newline was cut short by a crash, and never acknowledged.
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	all, number := newState(), 0
	for line := range bytes.Lines(data) {
		number++
		var commit []change
		// To skip a damaged line could forget a permit.
		if err := json.Unmarshal(line, &commit); err != nil {
			return fmt.Errorf("%s, line %d: %w", s.file.Name(), number, err)
		}
		for _, c := range commit {
			all.apply(c)
		}
	}
	s.committed.Store(all)
	return errors.Join(s.file.Truncate(int64(len(data))), s.file.Sync())
}

func (s *fileStore) View(ctx context.Context, fn func(orderqueue.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return fn(s.committed.Load())
}

func (s *fileStore) Update(ctx context.Context, fn func(orderqueue.Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := errors.Join(ctx.Err(), s.broken); err != nil {
		return err
	}
	t := &tx{state: s.committed.Load().clone()}
	if err := fn(t); err != nil || len(t.changes) == 0 {
		return err
	}
	line, err := json.Marshal(t.changes)
	if err != nil {
		return err
	}
	_, err = s.file.Write(append(line, '\n'))
	if err == nil {
		err = s.file.Sync()
	}
	if err != nil {
		// The line may or may not be on disk, and only a replay can tell.
		s.broken = fmt.Errorf("the store must be opened again: %w", err)
		return s.broken
	}
	s.committed.Store(t.state)
	return nil
}

func (s *fileStore) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.file.Close(), s.lock.Close())
}

// syncDir makes a new file's name survive a power cut.
func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a folder.
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
