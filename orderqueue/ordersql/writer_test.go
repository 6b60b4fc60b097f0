package ordersql

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
)

// batch holds a store's leader in its update, so that a test decides who shares its commit.
type batch struct {
	*Store
	t       *testing.T
	release chan struct{}
	callers sync.WaitGroup
	// outcomes has the leader's first.
	outcomes []*error
}

func putWorker(tx orderqueue.Tx, id string) error {
	return tx.PutWorker(orderqueue.Worker{Registration: orderqueue.Registration{WorkerID: id}})
}

func startBatch(t *testing.T) *batch {
	store, err := Open(t.Context(), filepath.Join(t.TempDir(), "a.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	b := &batch{Store: store, t: t, release: make(chan struct{})}
	leading := make(chan struct{})
	b.call(t.Context(), func(tx orderqueue.Tx) error { close(leading); <-b.release; return putWorker(tx, "leader") })
	<-leading
	return b
}

func (b *batch) call(ctx context.Context, fn func(orderqueue.Tx) error) {
	outcome := new(errors.New("no return"))
	b.outcomes = append(b.outcomes, outcome)
	b.callers.Go(func() {
		defer func() {
			if p := recover(); p != nil {
				*outcome = fmt.Errorf("panic: %v", p)
			}
		}()
		*outcome = b.Update(ctx, fn)
	})
}

func (b *batch) inLine() int {
	b.writer.mu.Lock()
	defer b.writer.mu.Unlock()
	return len(b.writer.waiting)
}

func (b *batch) join(ctx context.Context, fn func(orderqueue.Tx) error) {
	before := b.inLine()
	for b.call(ctx, fn); b.inLine() == before; {
		runtime.Gosched()
	}
}

// workers returns those that are committed.
func (b *batch) workers() (ids []string) {
	err := b.View(b.t.Context(), func(r orderqueue.Reader) error {
		workers, err := r.Workers("")
		for _, w := range workers {
			ids = append(ids, w.WorkerID)
		}
		return err
	})
	if err != nil {
		b.t.Error(err)
	}
	return ids
}

func (b *batch) expect(workers string, outcomes ...string) {
	b.t.Helper()
	close(b.release)
	b.callers.Wait()
	for i, want := range outcomes {
		if got := fmt.Sprint(*b.outcomes[i]); got != want {
			b.t.Errorf("update %d gave %s, want %s", i, got, want)
		}
	}
	if got := fmt.Sprint(b.workers()); got != workers {
		b.t.Errorf("%s were kept, want %s", got, workers)
	}
}

func TestWaitingUpdatesShareOneCommitAndAFailureStaysItsOwn(t *testing.T) {
	b := startBatch(t)
	b.join(t.Context(), func(tx orderqueue.Tx) error { return errors.Join(putWorker(tx, "refused"), errors.New("no")) })
	b.join(t.Context(), func(tx orderqueue.Tx) error { _ = putWorker(tx, "panicked"); panic("boom") })
	b.join(t.Context(), func(tx orderqueue.Tx) error { _ = putWorker(tx, "nul\x00"); return nil })
	b.join(t.Context(), func(tx orderqueue.Tx) error {
		if seen, err := tx.Workers(""); err != nil || len(seen) != 1 || b.workers() != nil {
			t.Errorf("inside the batch: %v, %v; committed: %v", seen, err, b.workers())
		}
		return putWorker(tx, "last")
	})
	b.expect("[last leader]", "<nil>", "no", "panic: boom", "text with a NUL or invalid UTF-8 cannot be stored", "<nil>")
}

func TestAnUpdateCancelledInLineNeverRuns(t *testing.T) {
	b := startBatch(t)
	ctx, cancel := context.WithCancel(t.Context())
	b.join(ctx, func(tx orderqueue.Tx) error { return putWorker(tx, "cancelled") })
	for cancel(); b.inLine() > 0; {
		runtime.Gosched()
	}
	b.expect("[leader]", "<nil>", "context canceled")
}

func TestAnUpdateThatEndsItsGoroutineAcknowledgesNothingAndHangsNobody(t *testing.T) {
	b := startBatch(t)
	b.join(t.Context(), func(orderqueue.Tx) error { runtime.Goexit(); return nil })
	b.join(t.Context(), func(tx orderqueue.Tx) error { return putWorker(tx, "next") })
	b.expect("[next]", "no return", errAborted.Error(), "<nil>")
}

func TestAClosedStoreRefusesUpdates(t *testing.T) {
	b := startBatch(t)
	b.expect("[leader]", "<nil>")
	if err := errors.Join(b.Close(), b.Close()); err != nil {
		t.Fatal(err)
	}
	if err := b.Update(t.Context(), func(orderqueue.Tx) error { return nil }); !errors.Is(err, errClosed) {
		t.Errorf("got %v", err)
	}
}

func TestARoutesHeadFollowsTheUpdatesOfOneCommit(t *testing.T) {
	b := startBatch(t)
	submit := func(id string, priority int, result error) {
		b.join(t.Context(), func(tx orderqueue.Tx) error {
			task := orderqueue.Task{ID: id, Site: "shop", Mode: orderqueue.ModeLive, Status: orderqueue.StatusQueued, Priority: priority, Intent: []byte(`{}`)}
			_, err := tx.PutTask(&orderqueue.Record{Task: task}, nil)
			return errors.Join(err, result)
		})
	}
	var taken []string
	take := func() {
		b.join(t.Context(), func(tx orderqueue.Tx) error {
			id := "no head"
			for head, err := range tx.Heads(nil) {
				if err != nil {
					return err
				}
				id = head.TaskID
			}
			taken = append(taken, id)
			before, _, err := tx.Task(id)
			after := before
			after.Status = orderqueue.StatusCancelled
			_, putErr := tx.PutTask(&after, &before)
			return errors.Join(err, putErr)
		})
	}
	submit("undone", 9, errors.New("no"))
	submit("first", 0, nil)
	take()
	submit("second", 0, nil)
	submit("third", 0, nil)
	submit("urgent", 1, nil)
	take()
	take()
	take()
	b.expect("[leader]")
	if got := fmt.Sprint(taken); got != "[first urgent second third]" {
		t.Errorf("the heads were %s", got)
	}
}
