package webhook_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

func Example() {
	const secret = "whsec_YW4gZXhhbXBsZSwgbm90IGEgcmVhbCBzZWNyZXQhISE="
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	// The receiver, which is usually another program.
	verifier, err := standardwebhooks.NewWebhook(secret)
	check(err)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var payload webhook.Payload
		body, err := io.ReadAll(r.Body)
		if err != nil || verifier.Verify(body, r.Header) != nil || json.Unmarshal(body, &payload) != nil {
			http.Error(w, "not from the gateway", http.StatusUnauthorized)
			return
		}
		fmt.Println(payload.Seq, payload.Type, payload.TaskID, payload.Data.Task.Status)
		stop()
	}))
	defer receiver.Close()

	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	store, err := ordersql.Open(ctx, filepath.Join(dir, "gateway.db"))
	check(err)
	defer store.Close()
	queue, err := orderqueue.New(store, orderqueue.Config{})
	check(err)
	dispatcher, err := webhook.New(ctx, queue, store.DB(), webhook.Config{
		Endpoints: []webhook.Endpoint{{URL: receiver.URL, Secrets: []string{secret}}},
	})
	check(err)

	_, err = queue.Submit(ctx, orderqueue.Request{ID: "po-1", Site: "shop", Intent: json.RawMessage(`{}`)})
	check(err)
	check(dispatcher.Run(ctx))
	// Output: 1 task.submitted po-1 queued
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
