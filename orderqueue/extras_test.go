package orderqueue_test

import (
	"context"
	"slices"
	"testing"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
	"github.com/orderonce/orderonce/orderqueue/ordertest"
)

// firstFieldsStore keeps only the fields that a task had in v0.1.0, as a store
// with a column for each does.
type firstFieldsStore struct{ Store }

type firstFieldsTx struct{ Tx }

func (s firstFieldsStore) Update(ctx context.Context, fn func(Tx) error) error {
	return s.Store.Update(ctx, func(tx Tx) error { return fn(firstFieldsTx{tx}) })
}

func (tx firstFieldsTx) PutTask(r, before *Record) (int64, error) {
	firstFacts := func(f Facts) Facts { f.Payable = Money{}; return f }
	kept := *r
	kept.Task = Task{
		ID: r.ID, Seq: r.Seq, Site: r.Site, Intent: r.Intent, Priority: r.Priority, Mode: r.Mode, Account: r.Account,
		AssignedWorker: r.AssignedWorker, ExpiresAt: r.ExpiresAt, Metadata: r.Metadata, Settlement: r.Settlement,
		CreatedAt: r.CreatedAt, UpdatedAt: r.UpdatedAt, Status: r.Status, Round: r.Round, Releases: r.Releases,
		LeaseOwner: r.LeaseOwner, LeaseExpiresAt: r.LeaseExpiresAt, LeaseCount: r.LeaseCount, MayHaveSubmitted: r.MayHaveSubmitted,
		PermitGrantedAt: r.PermitGrantedAt, CancelRequested: r.CancelRequested, ApprovedTotalYen: r.ApprovedTotalYen,
		KnownState: r.KnownState, Facts: firstFacts(r.Facts), OtherOrderIDs: r.OtherOrderIDs, Result: r.Result, Reports: slices.Clone(r.Reports),
	}
	for i, row := range kept.Reports {
		kept.Reports[i].Facts = firstFacts(row.Facts)
	}
	return tx.Tx.PutTask(&kept, before)
}

func TestAStoreThatKnowsOnlyTheFirstFieldsLosesNothing(t *testing.T) {
	if err := ordertest.TestStore(t.Context(), func() (Store, error) { return firstFieldsStore{NewMemoryStore()}, nil }); err != nil {
		t.Fatal(err)
	}
}
