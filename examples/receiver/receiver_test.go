package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

const (
	secret = "whsec_YW4gZXhhbXBsZSwgbm90IGEgcmVhbCBzZWNyZXQhISE="
	forged = "whsec_bm90IHRoZSBzZWNyZXQgb2YgdGhlIHJlY2VpdmVyISE="
	token  = "a-token-for-the-tests"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start runs work until the returned function is called.
func start(t *testing.T, work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	return func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw that %s", what)
		}
	}
}

func TestTheReceiverVerifiesIgnoresRepeatsAndCatchesUp(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	store := must(ordersql.Open(ctx, filepath.Join(dir, "gateway.db")))
	defer store.Close()
	queue := must(orderqueue.New(store, orderqueue.Config{}))
	submit := func(id string) {
		must(queue.Submit(ctx, orderqueue.Request{ID: id, Site: "shop", Intent: json.RawMessage(`{}`)}))
	}
	var feedUp atomic.Bool
	routes := must(orderhttp.NewHandler(queue, orderhttp.Config{Tokens: orderhttp.Tokens{API: token}}))
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if feedUp.Load() {
			routes.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer gateway.Close()
	var printed strings.Builder
	receiver := func() (url string, stop func()) {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		return "http://" + listener.Addr().String(), start(t, func(ctx context.Context) error {
			return run(ctx, listener, options{secret: secret, gatewayURL: gateway.URL, token: token, dir: dir}, &printed)
		})
	}

	// With the feed away, only the webhook can bring po-1. It comes twice.
	url, stopReceiver := receiver()
	tasks := []orderqueue.EventType{"task.*"}
	dispatcher := must(webhook.New(ctx, queue, store.DB(), webhook.Config{Endpoints: []webhook.Endpoint{
		{Name: "true", URL: url, Secrets: []string{secret}, Types: tasks},
		{Name: "forged", URL: url, Secrets: []string{forged}, Types: tasks},
	}}))
	stopWebhooks := start(t, dispatcher.Run)
	answered := func(endpoint string, status int) func() bool {
		return func() bool {
			all := must(dispatcher.List(ctx, webhook.Filter{Endpoint: endpoint})).Items
			return len(all) == 1 && all[0].Attempts > 0 && all[0].LastStatus == status
		}
	}
	submit("po-1")
	eventually(t, "the forged one is refused", answered("forged", http.StatusUnauthorized))
	eventually(t, "the true one is taken", answered("true", http.StatusOK))
	must(dispatcher.Replay(ctx, must(dispatcher.List(ctx, webhook.Filter{Endpoint: "true"})).Items[0].ID))
	eventually(t, "its repeat is taken", answered("true", http.StatusOK))
	stopWebhooks()
	stopReceiver()

	// No webhook tells of po-2. After a restart the feed does, and repeats po-1.
	submit("po-2")
	feedUp.Store(true)
	_, stopReceiver = receiver()
	eventually(t, "the cursor is saved", func() bool { return (&inbox{cursorPath: filepath.Join(dir, "cursor")}).cursor() == 2 })
	stopReceiver()
	if want := "1 task.submitted po-1 (webhook)\n2 task.submitted po-2 (feed)\n"; printed.String() != want {
		t.Errorf("printed:\n%swant:\n%s", &printed, want)
	}
}
