package orderhttp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

// A program mounts the queue under a prefix of its own, and another calls it.
func Example() {
	const token = "use-a-long-random-token"
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	if err != nil {
		log.Fatal(err)
	}
	handler, err := orderhttp.NewHandler(queue, orderhttp.Config{Tokens: orderhttp.Tokens{API: token}})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/gateway/", http.StripPrefix("/gateway", handler))
	server := httptest.NewServer(mux)
	defer server.Close()

	client, err := orderhttp.NewClient(orderhttp.ClientConfig{URL: server.URL + "/gateway", Token: token})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer client.Close()

	ctx := context.Background()
	request := orderqueue.Request{ID: "po-1", Site: "demo", Intent: json.RawMessage(`{"quantity":1}`)}
	for range 2 {
		receipt, err := client.Submit(ctx, request)
		fmt.Println(receipt.Status, receipt.Created, err)
	}
	request.Intent = json.RawMessage(`{"quantity":2}`)
	_, err = client.Submit(ctx, request)
	fmt.Println("conflict:", errors.Is(err, orderqueue.ErrConflict))

	for event, err := range client.Follow(ctx, orderqueue.EventFilter{After: 0}) {
		fmt.Println(event.Seq, event.Type, event.TaskID, err)
		break // a real reader saves event.Seq, and goes on
	}
	// Output:
	// queued true <nil>
	// queued false <nil>
	// conflict: true
	// 1 task.submitted po-1 <nil>
}
