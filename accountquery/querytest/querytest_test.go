package querytest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/querytest"
)

func ExampleTestStore() {
	err := querytest.TestStore(context.Background(), func() (accountquery.Store, error) {
		return accountquery.NewMemoryStore(), nil // open your own store here, empty each time
	})
	fmt.Println(err)
	// Output: <nil>
}

// The flawed stores are memory stores with one mistake each.
type (
	blindToAttempts struct{ accountquery.Store }
	roundsTimes     struct{ accountquery.Store }
	purgesEarly     struct{ accountquery.Store }
	ignoresAccounts struct{ accountquery.Store }
)

func (s blindToAttempts) Swap(ctx context.Context, before, after accountquery.Query) (bool, error) {
	stored, _, err := s.Get(ctx, before.ID)
	if err != nil {
		return false, err
	}
	before.Attempts = stored.Attempts
	return s.Store.Swap(ctx, before, after)
}

func (s roundsTimes) Add(ctx context.Context, q accountquery.Query) (int64, error) {
	q.CreatedAt = q.CreatedAt.Truncate(time.Millisecond)
	return s.Store.Add(ctx, q)
}

func (s purgesEarly) Purge(ctx context.Context, cutoff time.Time) error {
	return s.Store.Purge(ctx, cutoff.Add(time.Second))
}

func (s ignoresAccounts) Find(ctx context.Context, search accountquery.Search) ([]accountquery.Query, error) {
	search.Accounts = nil
	return s.Store.Find(ctx, search)
}

func TestTheSuiteCatchesAFlawedStore(t *testing.T) {
	for check, open := range map[string]func() accountquery.Store{
		"a swap refuses":  func() accountquery.Store { return blindToAttempts{accountquery.NewMemoryStore()} },
		"every field":     func() accountquery.Store { return roundsTimes{accountquery.NewMemoryStore()} },
		"a purge deletes": func() accountquery.Store { return purgesEarly{accountquery.NewMemoryStore()} },
		"searches select": func() accountquery.Store { return ignoresAccounts{accountquery.NewMemoryStore()} },
	} {
		err := querytest.TestStore(t.Context(), func() (accountquery.Store, error) { return open(), nil })
		if err == nil || !strings.HasPrefix(err.Error(), check) {
			t.Errorf("TestStore: %v, want a failure of %q", err, check)
		}
	}
}
