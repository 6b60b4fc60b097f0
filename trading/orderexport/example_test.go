package orderexport_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading/orderexport"
)

func Example() {
	ctx := context.Background()
	q := queueWithOneOrder(ctx)

	august := time.Date(2026, 8, 1, 0, 0, 0, 0, time.UTC)
	export, err := orderexport.Collect(ctx, q, orderexport.Config{Since: august, Until: august.AddDate(0, 1, 0), Format: orderexport.PlainCSV})
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	err = export.Save(&file)
	export.Close()
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println(export.OrderCount, "order in", export.Currencies)
	rows, err := csv.NewReader(&file).ReadAll()
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range rows {
		fmt.Println(row[0], row[2], row[5], row[9])
	}
	// Output:
	// 1 order in [JPY]
	// order_date task_id order_number payable_yen
	// 2026-08-14 po-1 A-100 1980
}

func queueWithOneOrder(ctx context.Context) *orderqueue.Queue {
	now := time.Date(2026, 8, 14, 3, 0, 0, 0, time.UTC)
	q, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{Now: func() time.Time { return now }})
	if err != nil {
		log.Fatal(err)
	}
	claim := orderqueue.Claim{TaskID: "po-1", WorkerID: "w1", ClaimID: "c1"}
	_, submitErr := q.Submit(ctx, orderqueue.Request{ID: claim.TaskID, Site: "demo", Intent: []byte(`{"item_url": "https://shop.example/tea"}`)})
	_, leaseErr := q.Lease(ctx, orderqueue.LeaseRequest{WorkerID: claim.WorkerID, ClaimID: claim.ClaimID})
	_, reportErr := q.Report(ctx, orderqueue.Report{
		Claim: claim, State: orderqueue.StatePaid, Facts: orderqueue.Facts{SiteOrderID: "A-100", Payable: orderqueue.Yen(1980), OrderedAt: now},
	})
	if err := errors.Join(submitErr, leaseErr, reportErr); err != nil {
		log.Fatal(err)
	}
	return q
}
