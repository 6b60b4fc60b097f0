package ordersql

import (
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
)

// Whatever a row holds, it can be written back, or it could never be quarantined.
func FuzzDecodeRecord(f *testing.F) {
	for _, text := range []string{"", "null", "[]", `{"status":"queued","result":[1`, `{"custody":{"holders":7}}`, `{"detail":"\u0000"}`, "\xff\x00", `{"reports":[{"detail":"\u0000"}]}`} {
		f.Add(uint8(colRecord), text)
		f.Add(uint8(colLeaseOwner), text)
		f.Add(uint8(colCreatedAt), text)
	}
	f.Fuzz(func(t *testing.T, column uint8, text string) {
		good := orderqueue.Record{Task: orderqueue.Task{ID: "t", Seq: 1, Mode: orderqueue.ModeLive, Status: orderqueue.StatusQueued}}
		var values row
		for _, value := range columns(&good) {
			values = append(values, value)
		}
		values[colIntent], values[colRecord] = "{}", `{"status":"queued"}`
		values[column%colHandover] = text

		before := decodeRecord(values)
		after := before
		after.Status = orderqueue.StatusNeedsHuman
		tx := &txn{reader: reader{&session{}}}
		if tx.updateTask(&after, &before); tx.failure != nil {
			t.Errorf("%+v: %v", before, tx.failure)
		}
	})
}
