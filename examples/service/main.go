// Command service embeds the queue in an HTTP service that keeps wallets. It mounts the
// gateway under /queue, and submits each payout in the transaction that debits
// the wallet, so a rollback leaves no task.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "orderonce-service-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s, err := openService(ctx, filepath.Join(dir, "app.db"))
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.openWallet(ctx, "wallet-1", 5000); err != nil {
		return err
	}

	// The handler starts no goroutine, so the sweeps are the program's to run.
	ctx, stop := context.WithCancel(ctx)
	var sweeps sync.WaitGroup
	defer sweeps.Wait()
	defer stop()
	sweeps.Go(func() { _ = s.queue.Run(ctx) })

	token := rand.Text()
	handler, err := s.handler(token)
	if err != nil {
		return err
	}
	server := httptest.NewServer(handler)
	defer server.Close()
	gateway, err := orderhttp.NewClient(orderhttp.ClientConfig{URL: server.URL + "/queue", Token: token})
	if err != nil {
		return err
	}
	defer gateway.Close()

	for _, id := range []string{"w1", "w1", "w2"} {
		status, err := put(ctx, server.URL+"/wallets/wallet-1/withdrawals/"+id, `{"yen": 3000}`)
		if err != nil {
			return err
		}
		left, err := s.balance(ctx, "wallet-1")
		if err != nil {
			return err
		}
		task, err := gateway.Get(ctx, id)
		state := "the task is " + string(task.Status)
		if errors.Is(err, orderqueue.ErrTaskNotFound) {
			state = "there is no task"
		} else if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s withdraws 3000 yen: HTTP %d, %d yen are left, and %s\n", id, status, left, state)
	}
	return nil
}

func put(ctx context.Context, url, body string) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, url, strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}
