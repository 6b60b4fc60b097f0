package accountquery_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/orderonce/orderonce/accountquery"
)

// A channel with a kind of its own, and a worker that answers it.
func Example() {
	ctx := context.Background()
	channel, err := accountquery.New(accountquery.NewMemoryStore(), accountquery.Config{
		Kinds: append(accountquery.DefaultKinds(), "balance"),
	})
	if err != nil {
		log.Fatal(err)
	}

	go func() {
		lease, err := channel.Lease(ctx, accountquery.LeaseRequest{
			WorkerID: "w1", Kinds: []accountquery.Kind{"balance"}, Wait: time.Minute,
		})
		if lease == nil {
			log.Fatal("no query came: ", err)
		}
		err = channel.Answer(ctx, accountquery.Answer{
			QueryID: lease.ID, WorkerID: "w1", Attempt: lease.Attempt,
			Success: true, Result: json.RawMessage(`{"yen": 12000}`),
		})
		if err != nil {
			log.Fatal(err)
		}
	}()

	receipt, err := channel.Submit(ctx, accountquery.Request{Site: "bank", Kind: "balance"})
	if err != nil {
		log.Fatal(err)
	}
	query, err := channel.Wait(ctx, receipt.ID)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(query.Status, string(query.Result))
	// Output: succeeded {"yen":12000}
}
