package journal_test

import (
	"slices"
	"testing"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

func TestTheEvidenceIndexFollowsPruning(t *testing.T) {
	j, pruned := open(t, newPath(t)), time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	gone, kept := evidence.Record{Ref: "t/01-cart", SHA256: "a"}, evidence.Record{Ref: "t/01-verify", SHA256: "b"}
	check(t, j.Commit(t.Context(), trading.Change{
		Entries: []trading.Entry{
			{TaskID: "ran-again", EvidencePrunedAt: pruned},
			{TaskID: "no-history", PrunedAt: pruned, Facts: orderqueue.Facts{EvidenceRef: kept.Ref, EvidenceSHA256: kept.SHA256}},
		},
		Transitions: []trading.Transition{
			{TaskID: "ran-again", Seq: 1, At: pruned.Add(-time.Hour), Evidence: gone},
			{TaskID: "ran-again", Seq: 2, At: pruned.Add(time.Hour), Evidence: kept},
		},
	}))
	for _, id := range []string{"ran-again", "no-history"} {
		if got, err := j.Evidence(t.Context(), id); !slices.Equal(got, []evidence.Record{kept}) {
			t.Errorf("%s has %v, %v", id, got, err)
		}
	}
}
