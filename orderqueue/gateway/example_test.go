package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/access"
	"github.com/orderonce/orderonce/orderqueue/gateway"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

func Example() {
	if err := serveAndSubmit(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: po-1 is queued
}

func serveAndSubmit(ctx context.Context) (err error) {
	const token = "an-example-and-no-secret"
	dir, err := os.MkdirTemp("", "gateway")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	store, err := ordersql.Open(ctx, filepath.Join(dir, "gateway.db"))
	if err != nil {
		return err
	}
	defer store.Close()

	g, err := gateway.New(ctx, store, gateway.Config{Tokens: access.Tokens{API: token}})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- g.Run(ctx) }()
	defer func() { stop(); err = errors.Join(err, <-stopped) }()
	server := httptest.NewServer(g) // A program would call orderhttp.Serve.
	defer server.Close()

	client, err := orderhttp.NewClient(orderhttp.ClientConfig{URL: server.URL, Token: token})
	if err != nil {
		return err
	}
	receipt, err := client.Submit(ctx, orderqueue.Request{ID: "po-1", Site: "bank", Intent: []byte(`{"yen": 5000}`)})
	fmt.Println(receipt.ID, "is", receipt.Status)
	return err
}
