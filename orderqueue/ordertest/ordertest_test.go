package ordertest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordertest"
)

func ExampleTestStore() {
	err := ordertest.TestStore(context.Background(), func() (orderqueue.Store, error) {
		return orderqueue.NewMemoryStore(), nil // open your own store here, empty each time
	})
	fmt.Println(err)
	// Output: <nil>
}

// flawed is a memory store with one mistake.
type flawed struct {
	orderqueue.Store
	put          func(*orderqueue.Record)
	query        func(*orderqueue.TaskQuery)
	commitAnyway bool
}

func (f flawed) Update(ctx context.Context, fn func(orderqueue.Tx) error) (result error) {
	err := f.Store.Update(ctx, func(tx orderqueue.Tx) error {
		if result = fn(flawedTx{tx, f}); f.commitAnyway {
			return nil
		}
		return result
	})
	if err != nil {
		return err
	}
	return result
}

type flawedTx struct {
	orderqueue.Tx
	flaw flawed
}

func (tx flawedTx) PutTask(r, before *orderqueue.Record) (int64, error) {
	saved := *r
	if tx.flaw.put != nil {
		tx.flaw.put(&saved)
	}
	return tx.Tx.PutTask(&saved, before)
}

func (tx flawedTx) Tasks(q orderqueue.TaskQuery) ([]orderqueue.Record, error) {
	if tx.flaw.query != nil {
		tx.flaw.query(&q)
	}
	return tx.Tx.Tasks(q)
}

func TestTheSuiteFindsEachMistake(t *testing.T) {
	for check, store := range map[string]flawed{
		"a failed update keeps nothing": {commitAnyway: true},
		"a lane holds one task":         {put: func(r *orderqueue.Record) { r.Lane = "" }},
		"heads come in lease order":     {put: func(r *orderqueue.Record) { r.Priority = 0 }},
		"times compare as instants":     {put: func(r *orderqueue.Record) { r.DueAt = r.DueAt.Truncate(time.Millisecond) }},
		"a task comes back whole":       {put: func(r *orderqueue.Record) { r.Releases = 0 }},
		"large integers keep their digits": {put: func(r *orderqueue.Record) {
			r.Intent = []byte(strings.ReplaceAll(string(r.Intent), "740993", "740992"))
		}},
		"every answer equals the memory store's": {query: func(q *orderqueue.TaskQuery) { q.Leased = false }},
	} {
		err := ordertest.TestStore(t.Context(), func() (orderqueue.Store, error) {
			store.Store = orderqueue.NewMemoryStore()
			return store, nil
		})
		if err == nil || !strings.Contains(err.Error(), check+":") {
			t.Errorf("%q did not fail: %v", check, err)
		}
	}
}
