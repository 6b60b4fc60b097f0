package querytest

import (
	"encoding/json"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/accountquery"
)

func (s *suite) roundTrip() {
	q := queued("aq-1")
	q.Account = `注文'"; ? %_\`
	q.Params = json.RawMessage(`{"z":9007199254740993,"a":"<?0 \\ \u00e9 '>","n":1.50}`)
	q.CreatedAt = epoch().Add(time.Microsecond)
	q = s.add(q)
	s.wantStored(q)

	q = s.swap(q, leased(q, epoch().Add(1500*time.Millisecond)), true)
	s.wantStored(q)

	failed := ended(q, accountquery.StatusFailed, epoch().Add(time.Second))
	failed.ErrorCode, failed.ErrorMessage = 5001, "ログイン'?\n"
	failed.Result = json.RawMessage(`{"z":9007199254740993,"a":"\u0000","a":"` + strings.Repeat("出荷", 50_000) + `"}`)
	s.wantStored(s.swap(q, failed, true))

	if _, found, err := s.store.Get(s.ctx, "AQ-1"); found || err != nil {
		s.errorf("Get of an id in another letter case = %t, %v; want false, nil", found, err)
	}
}

func (s *suite) idInUse() {
	first, second := s.add(queued("aq-1")), queued("aq-1")
	second.Site = "other"
	if seq, err := s.store.Add(s.ctx, second); seq != 0 || err != nil {
		s.errorf("Add of an id in use = %d, %v; want 0, nil", seq, err)
	}
	s.wantStored(first)
}

func (s *suite) ownership() {
	given := s.add(queued("aq-1"))
	got, _, err := s.store.Get(s.ctx, "aq-1")
	s.must(err)
	found, err := s.store.Find(s.ctx, accountquery.Search{})
	s.must(err)
	for _, q := range append(found, given, got) {
		clear(q.Params)
	}
	want := queued("aq-1")
	want.Seq = given.Seq
	s.wantStored(want)
}

func (s *suite) staleSwap() {
	q := s.add(queued("aq-1"))
	first := s.swap(q, leased(q, epoch()), true)
	s.swap(q, leased(q, epoch()), false)

	again := s.swap(first, ended(first, accountquery.StatusQueued, epoch()), true)
	s.swap(first, ended(first, accountquery.StatusSucceeded, epoch()), false) // only the status differs
	s.swap(q, leased(q, epoch()), false)                                      // only the attempts differ
	s.wantStored(again)

	missing := queued("aq-2")
	s.swap(missing, leased(missing, epoch()), false)
}

func (s *suite) searches() {
	a, b, c, d := queued("a"), queued("b"), queued("c"), queued("d")
	b.Site, b.Account, c.Kind, c.Account = "other", "main", accountquery.KindOrderDetail, "ma_n"
	_, b, c, d = s.add(a), s.add(b), s.add(c), s.add(d)
	s.swap(b, leased(b, epoch().Add(time.Second)), true)
	s.swap(c, leased(c, epoch().Add(1500*time.Millisecond)), true)
	done := ended(d, accountquery.StatusSucceeded, epoch())
	done.Result = json.RawMessage(`{"orders":[]}`)
	s.swap(d, done, true)

	tokyo := epoch().In(time.FixedZone("JST", 9*60*60))
	for _, c := range []struct {
		search accountquery.Search
		ids    string
		count  int
	}{
		{accountquery.Search{}, "dcba", 4},
		{accountquery.Search{OldestFirst: true, Limit: 3}, "abc", 4},
		{accountquery.Search{Limit: 2, Offset: 1}, "cb", 4},
		{accountquery.Search{Limit: 2, Offset: math.MaxInt}, "", 4},
		{accountquery.Search{Status: accountquery.StatusLeased}, "cb", 2},
		{accountquery.Search{Status: accountquery.StatusLeased, Site: "shop"}, "c", 1},
		{accountquery.Search{IDs: []string{"a", "d", "none"}}, "da", 2},
		{accountquery.Search{Kinds: []accountquery.Kind{accountquery.KindOrderDetail, "none"}}, "c", 1},
		{accountquery.Search{Accounts: []string{"", "main"}}, "dba", 3},
		{accountquery.Search{Accounts: []string{"ma_n"}}, "c", 1},
		{accountquery.Search{Site: "x' OR ''='"}, "", 0},
		{accountquery.Search{DueBy: tokyo.Add(time.Second - time.Microsecond)}, "", 0},
		{accountquery.Search{DueBy: tokyo.Add(time.Second)}, "b", 1},
		{accountquery.Search{DueBy: tokyo.Add(2 * time.Second), OldestFirst: true}, "bc", 2},
		{accountquery.Search{DueBy: tokyo.Add(time.Hour)}, "cba", 3},
	} {
		count, err := s.store.Count(s.ctx, c.search)
		s.must(err)
		if ids := s.find(c.search); ids != c.ids || count != c.count {
			s.errorf("%+v finds %q and counts %d; want %q and %d", c.search, ids, count, c.ids, c.count)
		}
	}
}

// find returns the ids that match, joined.
func (s *suite) find(search accountquery.Search) string {
	found, err := s.store.Find(s.ctx, search)
	s.must(err)
	var ids strings.Builder
	for _, q := range found {
		if q.Result != nil || q.Params == nil {
			s.errorf("Find gives %q with result %s and params %s; want the params alone", q.ID, q.Result, q.Params)
		}
		ids.WriteString(q.ID)
	}
	return ids.String()
}

func (s *suite) purge() {
	cutoff := epoch().Add(time.Minute)
	for id, status := range map[string]accountquery.Status{
		"s": accountquery.StatusSucceeded, "f": accountquery.StatusFailed, "e": accountquery.StatusExpired,
	} {
		q := s.add(queued(id))
		s.swap(q, ended(q, status, cutoff), true)
	}
	s.add(queued("a"))
	b, c := s.add(queued("b")), s.add(queued("c"))
	s.swap(b, leased(b, epoch()), true)
	s.swap(c, ended(c, accountquery.StatusSucceeded, cutoff.Add(time.Microsecond)), true)

	s.must(s.store.Purge(s.ctx, cutoff))
	if left := s.find(accountquery.Search{}); left != "cba" {
		s.errorf("Purge left %q, want %q", left, "cba")
	}
}

func (s *suite) seqAfterPurge() {
	old := s.add(queued("aq-1"))
	s.swap(old, ended(old, accountquery.StatusExpired, epoch()), true)
	s.must(s.store.Purge(s.ctx, epoch()))
	if renewed := s.add(queued("aq-1")); renewed.Seq <= old.Seq {
		s.errorf("Seq %d follows %d", renewed.Seq, old.Seq)
	}
	s.swap(old, leased(old, epoch()), false)
}

func (s *suite) races() {
	race := func(method string, write func() (bool, error)) {
		var wins atomic.Int32
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				if won, err := write(); err != nil {
					s.errorf("%s: %v", method, err)
				} else if won {
					wins.Add(1)
				}
			})
		}
		wg.Wait()
		if wins.Load() != 1 {
			s.errorf("%d calls of %s won, want 1", wins.Load(), method)
		}
	}
	race("Add", func() (bool, error) {
		seq, err := s.store.Add(s.ctx, queued("aq-1"))
		return seq != 0, err
	})
	q := s.add(queued("aq-2"))
	race("Swap", func() (bool, error) { return s.store.Swap(s.ctx, q, leased(q, epoch())) })
}
