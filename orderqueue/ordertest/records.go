package ordertest

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// at returns a time some microseconds after the checks' start.
func at(micros int) time.Time {
	return time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(micros) * time.Microsecond)
}

// hostile must stay text, whatever the store's query language.
const hostile = `'); DROP TABLE tasks; -- ? $1 %_\ "<注文>" 🛒`

func queued(id string) orderqueue.Record {
	return orderqueue.Record{Open: true, Task: orderqueue.Task{
		ID: id, Site: "shop", Intent: json.RawMessage(`{"n":1}`), Mode: orderqueue.ModeLive,
		Status: orderqueue.StatusQueued, CreatedAt: at(0), UpdatedAt: at(0),
	}}
}

// lease makes r active in a lane.
func lease(r *orderqueue.Record, lane string) {
	r.Status, r.Lane, r.LeaseOwner, r.LeaseExpiresAt = orderqueue.StatusLeased, lane, "w1", at(1e6)
	r.LeaseCount++
}

// custody returns the rules' memory of a task that had a lease for each claim.
func custody(handover bool, claims ...string) (c orderqueue.Custody) {
	var holders []json.RawMessage
	for _, claim := range claims {
		holders = append(holders, fmt.Appendf(nil, `{"worker":"w1","claim":%q,"handover":%t}`, claim, handover))
	}
	succeed(json.Unmarshal(fmt.Appendf(nil, `{"content":"digest","holders":%s}`, must(json.Marshal(holders))), &c))
	return c
}

// full returns a record with every stored field set.
func full(id string) orderqueue.Record {
	facts := orderqueue.Facts{
		SiteOrderID: "A-1", PayableYen: new(int64(9007199254740993)), PayDeadline: at(5), OrderedAt: at(6),
		EvidenceRef: id + "/03-confirm", EvidenceSHA256: "ab", ErrorCode: orderqueue.ReasonChallenge, Detail: hostile,
	}
	return orderqueue.Record{
		Lane: "lane", DueAt: at(7), Open: true, Custody: custody(true, "c1", "c2"),
		Task: orderqueue.Task{
			ID: id, Site: hostile, Intent: json.RawMessage(`{"z":9007199254740993,"a":[1.10,"\u0000"]}`), Priority: -3,
			Mode: orderqueue.ModeDryRun, Account: "山田", AssignedWorker: "w1", ExpiresAt: at(1), Metadata: map[string]string{hostile: hostile},
			Settlement: &orderqueue.Settlement{Currency: "USD", Decimals: 2, Rate: "0.0067", QuotedAt: at(8), AmountMinor: new(int64(0))},
			CreatedAt:  at(2), UpdatedAt: at(999_999), Status: orderqueue.StatusRunning, Round: 1, Releases: 2,
			LeaseOwner: "w1", LeaseExpiresAt: at(3), LeaseCount: 2, MayHaveSubmitted: true, PermitGrantedAt: at(4),
			CancelRequested: true, ApprovedTotalYen: new(int64(0)), KnownState: orderqueue.StatePaid, Facts: facts,
			OtherOrderIDs: []string{"A-2"}, Result: json.RawMessage(`[9007199254740993]`),
			Reports: []orderqueue.ReportRow{
				{State: orderqueue.StatePaid, Facts: facts, Round: 1, ReportedAt: at(9)},
				{State: orderqueue.StateInCart, ReportedAt: at(9)},
			},
		},
	}
}

func add(tx orderqueue.Tx, records ...orderqueue.Record) {
	for _, r := range records {
		must(tx.PutTask(&r, nil))
	}
}

func get(r orderqueue.Reader, id string) orderqueue.Record {
	record, found, err := r.Task(id)
	succeed(err)
	require(found, "task %s is missing", id)
	require(record.Damage == "", "task %s is damaged: %s", id, record.Damage)
	return record
}

func edit(tx orderqueue.Tx, id string, change func(*orderqueue.Record)) error {
	before := get(tx, id)
	after := before
	change(&after)
	seq, err := tx.PutTask(&after, &before)
	require(err != nil || seq == before.Seq, "a change moved Seq from %d to %d", before.Seq, seq)
	return err
}

func ids(records []orderqueue.Record) (ids []string) {
	for _, r := range records {
		ids = append(ids, r.ID)
	}
	return ids
}

func heads(r orderqueue.Reader, accounts []string) (heads []orderqueue.Head) {
	for head, err := range r.Heads(accounts) {
		heads = append(heads, must(head, err))
	}
	return heads
}

func headIDs(r orderqueue.Reader, accounts []string) (ids []string) {
	for _, head := range heads(r, accounts) {
		ids = append(ids, head.TaskID)
	}
	return ids
}
