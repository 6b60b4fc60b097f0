// Command receiver shows how a shop system hears back from the gateway: it
// verifies each webhook, ignores repeats, and reads the event feed for whatever
// the webhooks missed.
//
// Give it the gateway's RAKUTEN_WEBHOOK_SECRET and RAKUTEN_API_TOKEN in the
// environment, and give the gateway RAKUTEN_WEBHOOK_URL=http://127.0.0.1:31111/.
//
//	go run ./examples/receiver -gateway http://127.0.0.1:31109
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

type options struct {
	secret, gatewayURL, token, dir string
}

func main() {
	opts := options{secret: os.Getenv("RAKUTEN_WEBHOOK_SECRET"), token: os.Getenv("RAKUTEN_API_TOKEN")}
	addr := flag.String("addr", "127.0.0.1:31111", "the address to listen on")
	flag.StringVar(&opts.gatewayURL, "gateway", "http://127.0.0.1:31109", "the gateway's address")
	flag.StringVar(&opts.dir, "dir", "data/receiver", "the folder that remembers what was handled")
	flag.Parse()

	listener, err := net.Listen("tcp", *addr)
	if err == nil {
		log.Printf("listening on http://%s/", listener.Addr())
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, listener, opts, os.Stdout)
		stop()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, listener net.Listener, opts options, out io.Writer) error {
	verifier, err := standardwebhooks.NewWebhook(opts.secret)
	if err != nil {
		return fmt.Errorf("RAKUTEN_WEBHOOK_SECRET: %w", err)
	}
	client, err := orderhttp.NewClient(orderhttp.ClientConfig{URL: opts.gatewayURL, Token: opts.token})
	if err != nil {
		return err
	}
	defer client.Close()
	box, err := openInbox(opts.dir, out)
	if err != nil {
		return err
	}
	defer box.close()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return orderhttp.Serve(ctx, listener, receive(verifier, box), nil) })
	group.Go(func() error { return catchUp(ctx, client, box) })
	return group.Wait()
}

// receive answers 2xx only once the event is safe. After any other answer, the gateway
// sends it again.
func receive(verifier *standardwebhooks.Webhook, box *inbox) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The signature covers the bytes as they came, so verify before parsing.
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 4<<20))
		if err == nil {
			err = verifier.Verify(body, r.Header)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		var payload webhook.Payload
		if err := json.Unmarshal(body, &payload); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if err := box.handle(payload.Event(), "webhook"); err != nil {
			log.Print(err)
			http.Error(w, "cannot store the event", http.StatusInternalServerError)
		}
	}
}

// catchUp reads the event feed. Only it moves the cursor, because webhooks come in any
// order: one does not prove that the earlier ones have arrived.
func catchUp(ctx context.Context, client *orderhttp.Client, box *inbox) error {
	for event, err := range client.Follow(ctx, orderqueue.EventFilter{After: box.cursor()}) {
		if errors.Is(err, context.Canceled) {
			break
		}
		if err != nil {
			return fmt.Errorf("reading the feed: %w", err)
		}
		if err := box.handle(event, "feed"); err != nil {
			return err
		}
		if err := box.saveCursor(event.Seq); err != nil {
			return err
		}
	}
	return nil
}
