package orderqueue_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

// countingStore counts the tasks and workers that are read, in all and under the write lock.
type countingStore struct {
	Store
	read, locked int
}

func counted(s *scene, cfg Config) *countingStore {
	store := &countingStore{Store: s.store}
	s.store = store
	s.restart(cfg)
	return store
}

func (c *countingStore) View(ctx context.Context, fn func(Reader) error) error {
	return c.Store.View(ctx, func(r Reader) error { return fn(countingReader{r, func(n int) { c.read += n }}) })
}

func (c *countingStore) Update(ctx context.Context, fn func(Tx) error) error {
	return c.Store.Update(ctx, func(tx Tx) error {
		return fn(countingTx{tx, countingReader{tx, func(n int) { c.read, c.locked = c.read+n, c.locked+n }}})
	})
}

type countingReader struct {
	Reader
	add func(int)
}

func (r countingReader) Tasks(q TaskQuery) ([]Record, error) {
	records, err := r.Reader.Tasks(q)
	r.add(len(records))
	return records, err
}

func (r countingReader) Workers(id string) ([]Worker, error) {
	workers, err := r.Reader.Workers(id)
	r.add(len(workers))
	return workers, err
}

type countingTx struct {
	Tx
	reader countingReader
}

func (t countingTx) Tasks(q TaskQuery) ([]Record, error) { return t.reader.Tasks(q) }
func (t countingTx) Workers(id string) ([]Worker, error) { return t.reader.Workers(id) }

// retryMany leaves n tasks that were submitted long ago, and sent back just now.
func (s *scene) retryMany(n int, meanwhile func()) {
	for i := range n {
		id := fmt.Sprint("old", i)
		s.submit(id)
		s.report(s.lease("w1", id), noOrder())
	}
	meanwhile()
	s.pass(2 * time.Hour)
	for i := range n {
		s.ok(s.decide(fmt.Sprint("old", i), DecisionRetry))
	}
}

func TestSweepsReadOldRetriedTasksOnceAndNotUnderTheWriteLock(t *testing.T) {
	s := newScene(t, Config{})
	store := counted(s, Config{UnclaimedAfter: time.Hour})
	s.retryMany(200, func() {})
	store.read, store.locked = 0, 0
	for range 10 {
		s.pass(time.Minute)
		s.ok(s.q.Sweep(t.Context()))
	}
	if store.read > 220 || store.locked > 5 {
		t.Errorf("ten sweeps read %d rows, %d of them under the lock", store.read, store.locked)
	}
	s.alerted("queue")
	s.pass(50*time.Minute + time.Second)
	s.alerted("queue", AlertTaskUnclaimed)
}

func TestAnUnclaimedTaskBehindManyRetriedOnesIsSearchedForOnce(t *testing.T) {
	s := newScene(t, Config{})
	store := counted(s, Config{UnclaimedAfter: time.Hour})
	s.retryMany(200, func() { s.submit("forgotten") })
	store.read = 0
	for range 10 {
		s.ok(s.q.Sweep(t.Context()))
	}
	if store.read > 240 {
		t.Errorf("ten sweeps read %d rows", store.read)
	}
	equal(s, "whether the alert names it", strings.Contains(s.alerts("queue")[0].Message, "task forgotten"), true)
	s.ok(s.cancel("forgotten"))
	s.ok(s.q.Sweep(t.Context()))
	s.alerted("queue")
}

func TestASweepReadsNoGoneWorkerUnderTheWriteLock(t *testing.T) {
	s := newScene(t, Config{})
	store := counted(s, Config{})
	for i := range 100 {
		s.poll(LeaseRequest{WorkerID: fmt.Sprint("w", i)}, "")
	}
	s.pass(time.Hour)
	s.ok(s.q.Sweep(t.Context()))
	store.locked = 0
	s.ok(s.q.Sweep(t.Context()))
	equal(s, "rows read under the lock", store.locked, 0)
	s.alerted("w99", AlertWorkerOffline)
}

func TestABookmarkLeavesOutOnlyWhatTheLogShowsToBeUnchanged(t *testing.T) {
	s := newScene(t, Config{})
	leases := map[string]*Lease{}
	claims := map[string]Claim{}
	for _, id := range []string{"a", "b", "c", "d"} {
		s.submit(id)
		claims[id] = Claim{TaskID: id, WorkerID: "w1", ClaimID: s.newClaim()}
		leases[id] = s.poll(LeaseRequest{WorkerID: "w1", ClaimID: claims[id].ClaimID, Account: "main"}, id)
		s.report(claims[id], bought("order-"+id))
	}
	s.report(claims["a"], order(StateShipped, "order-a"))
	s.submit("other", onAccount("second"))
	lost := *leases["c"]
	lost.UpdatedAt = lost.UpdatedAt.Add(time.Microsecond)

	for _, c := range []struct {
		filter WorkerTaskFilter
		want   string
	}{
		{WorkerTaskFilter{ChangedAfter: leases["c"].Bookmark()}, "dca of 3"},
		{WorkerTaskFilter{ChangedAfter: leases["c"].Bookmark(), Paging: Paging{Before: leases["d"].Seq, Limit: 1}}, "c of 3"},
		{WorkerTaskFilter{ChangedAfter: leases["d"].Bookmark()}, "da of 2"},
		{WorkerTaskFilter{ChangedAfter: lost.Bookmark()}, "dcba of 4"},
		{WorkerTaskFilter{ChangedAfter: "\x00/nonsense"}, "dcba of 4"},
	} {
		c.filter.WorkerID = "w1"
		page, err := s.q.WorkerTasks(t.Context(), c.filter)
		s.ok(err)
		var got strings.Builder
		for _, task := range page.Items {
			got.WriteString(task.ID)
		}
		equal(s, c.filter.ChangedAfter, fmt.Sprint(&got, " of ", page.Total), c.want)
	}
}

func TestTheHealthListsEveryOnlineWorkerAndOnlyTheLatestOfTheGone(t *testing.T) {
	s := newScene(t, Config{})
	for i := range 180 {
		if i == 120 {
			s.pass(time.Hour)
		}
		s.pass(time.Millisecond)
		s.poll(LeaseRequest{WorkerID: fmt.Sprintf("w%03d", i)}, "")
	}
	h := s.health()
	equal(s, "the workers", fmt.Sprintf("%d from %s, and %d more", len(h.Workers), h.Workers[0].WorkerID, h.WorkersLeftOut), "110 from w070, and 70 more")
}
