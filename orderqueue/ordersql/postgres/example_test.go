package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
)

// Each gateway runs this. It has no checked output, as it needs a server.
func Example() {
	ctx := context.Background()
	store, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()

	// The queue takes the database's clock from the store.
	queue, err := orderqueue.New(store, orderqueue.Config{Scope: orderqueue.ScopeAccount})
	if err != nil {
		log.Panic(err)
	}
	// Run is what lets a submit on another gateway wake a poll on this one.
	log.Print(queue.Run(ctx))
}

// Open's error is safe to log: it does not quote a URL that it cannot read.
func ExampleOpen_malformedURL() {
	_, err := postgres.Open(context.Background(), "postgres://gateway:secret@127.0.0.1:no-port/orders")
	fmt.Println(err)
	// Output: the PostgreSQL URL is not valid: write it as postgres://user:password@host:5432/database
}
