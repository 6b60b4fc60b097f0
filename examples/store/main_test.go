package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordertest"
)

func TestTheProgramIsRefusedASecondPermitAfterARestart(t *testing.T) {
	var out strings.Builder
	must(t, run(t.Context(), &out))
	want := `first start
  submit: payout-1 is queued (created: true)
  permit: granted
second start
  submit: payout-1 is leased (created: false)
  permit: refused
`
	if out.String() != want {
		t.Errorf("the program printed:\n%s\nwant:\n%s", &out, want)
	}
}

func TestTheStoreKeepsTheContract(t *testing.T) {
	var stores []*fileStore
	must(t, ordertest.TestStore(t.Context(), func() (orderqueue.Store, error) {
		store, err := openStore(newPath(t))
		if err == nil {
			stores = append(stores, store)
		}
		return store, err
	}))

	// The suite never opens a store again, so it has seen only what is in memory.
	for _, store := range stores {
		must(t, store.Close())
		again, err := openStore(store.file.Name())
		must(t, err)
		must(t, again.Close())
		if got, want := dump(t, again), dump(t, store); got != want {
			t.Errorf("the file gives back:\n%.2000s\nwant:\n%.2000s", got, want)
		}
	}
}

func TestTheEndOfTheLastPauseSurvivesARestart(t *testing.T) {
	path := newPath(t)
	store, err := openStore(path)
	must(t, err)
	for _, pauses := range [][]orderqueue.Pause{{{Account: "a"}}, nil} {
		must(t, store.Update(t.Context(), func(tx orderqueue.Tx) error { return tx.PutPauses(pauses) }))
	}
	must(t, store.Close())
	store, err = openStore(path)
	must(t, err)
	defer store.Close()
	if pauses := store.committed.Load().pauses; len(pauses) > 0 {
		t.Errorf("got %+v, want no pause", pauses)
	}
}

func TestACommitThatWasCutShortIsDropped(t *testing.T) {
	path := newPath(t)
	must(t, start(t.Context(), io.Discard, path))
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, data[:len(data)-10], 0o600))

	// The cut commit was the permit, which nobody was then told of.
	for _, want := range []string{"granted", "refused"} {
		var out strings.Builder
		must(t, start(t.Context(), &out, path))
		if !strings.Contains(out.String(), want) {
			t.Errorf("got:\n%swant a permit that is %s", &out, want)
		}
	}
}

func TestADamagedLineIsNamedAndLeftAsItIs(t *testing.T) {
	path, damaged := newPath(t), "[]\n[{\n[]\n"
	must(t, os.WriteFile(path, []byte(damaged), 0o600))
	if _, err := openStore(path); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v, want an error that names line 2", err)
	}
	if data, err := os.ReadFile(path); string(data) != damaged {
		t.Errorf("the file now holds %q (%v)", data, err)
	}
}

func TestAStoreThatIsOpenCannotBeOpenedAgain(t *testing.T) {
	path := newPath(t)
	store, err := openStore(path)
	must(t, err)
	defer store.Close()
	if _, err := openStore(path); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("got %v, want an error that says it is in use", err)
	}
}

func TestAWriteThatFailsIsNeitherAcknowledgedNorSeen(t *testing.T) {
	store, err := openStore(newPath(t))
	must(t, err)
	defer store.Close()
	empty := dump(t, store)
	must(t, store.file.Close())
	err = store.Update(t.Context(), func(tx orderqueue.Tx) error { return tx.PutPauses([]orderqueue.Pause{{Account: "a"}}) })
	if got := dump(t, store); err == nil || got != empty {
		t.Errorf("got %v and %s, want an error and an empty store", err, got)
	}
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "queue.jsonl") }

func dump(t *testing.T, store *fileStore) string {
	t.Helper()
	s := store.committed.Load()
	data, err := json.Marshal([]any{s.tasks, s.workers, s.alerts, s.events, s.pauses})
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
