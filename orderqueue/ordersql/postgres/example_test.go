package postgres_test

import (
	"context"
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
