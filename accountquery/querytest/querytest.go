// Package querytest checks an implementation of [accountquery.Store].
//
// It checks each method's contract, and that channels which share the store hand
// out each query once. It cannot check that a write survives a power cut.
package querytest

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/orderonce/orderonce/accountquery"
)

// Run runs the suite as subtests of t. open returns a new, empty store, and is
// called once for each subtest.
func Run(t *testing.T, open func(t *testing.T) accountquery.Store) {
	for _, c := range []struct {
		name  string
		check func(suite)
	}{
		{"EveryFieldComesBackAsItWasSaved", suite.roundTrip},
		{"AnIDInUseSavesNothing", suite.idInUse},
		{"CallersDoNotShareMemoryWithTheStore", suite.ownership},
		{"SwapRefusesAQueryThatHasChanged", suite.staleSwap},
		{"SearchesSelectOrderAndPage", suite.searches},
		{"PurgeDeletesOnlyWhatHadEnded", suite.purge},
		{"ADeletedQuerysSeqIsNotUsedAgain", suite.seqAfterPurge},
		{"OfRacingWritesExactlyOneWins", suite.races},
		{"AQueryLivesThroughTwoAttempts", suite.lifecycle},
		{"TwoChannelsHandOutEachQueryOnce", suite.twoChannels},
	} {
		t.Run(c.name, func(t *testing.T) { c.check(suite{t, open(t)}) })
	}
}

type suite struct {
	*testing.T
	store accountquery.Store
}

// epoch is on a whole second, whose text is shorter than its neighbours' in most formats.
func epoch() time.Time { return time.Date(2026, 8, 16, 15, 0, 0, 0, time.UTC) }

func queued(id string) accountquery.Query {
	return accountquery.Query{
		ID: id, Site: "shop", Kind: accountquery.KindOrderList, Params: json.RawMessage(`{}`),
		CreatedAt: epoch(), ExpiresAt: epoch().Add(time.Hour), Status: accountquery.StatusQueued, UpdatedAt: epoch(),
	}
}

func leased(q accountquery.Query, until time.Time) accountquery.Query {
	q.Status, q.LeaseOwner, q.LeaseExpiresAt = accountquery.StatusLeased, "w1", until
	q.Attempts++
	return q
}

func ended(q accountquery.Query, status accountquery.Status, at time.Time) accountquery.Query {
	q.Status, q.LeaseExpiresAt, q.UpdatedAt = status, time.Time{}, at
	return q
}

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) add(q accountquery.Query) accountquery.Query {
	s.Helper()
	var err error
	if q.Seq, err = s.store.Add(s.Context(), q); err != nil || q.Seq <= 0 {
		s.Fatalf("Add(%q) = %d, %v; want a Seq above 0", q.ID, q.Seq, err)
	}
	return q
}

func (s suite) swap(before, after accountquery.Query, want bool) accountquery.Query {
	s.Helper()
	if done, err := s.store.Swap(s.Context(), before, after); err != nil || done != want {
		s.Fatalf("Swap(%q, %s in attempt %d) = %t, %v; want %t", before.ID, before.Status, before.Attempts, done, err, want)
	}
	return after
}

func (s suite) wantStored(want accountquery.Query) {
	s.Helper()
	got, found, err := s.store.Get(s.Context(), want.ID)
	if err != nil || !found || !reflect.DeepEqual(got, want) {
		s.Fatalf("Get(%q) = %t, %v\n got %+v\nwant %+v", want.ID, found, err, got, want)
	}
}
