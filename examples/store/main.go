// Command store keeps a queue in an orderqueue.Store of its own: one file, with a line
// for each commit. A worker takes a permit, the program starts again from the
// file, and the permit is not granted a second time.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/orderonce/orderonce/orderqueue"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "orderonce-store-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, name := range []string{"first start", "second start"} {
		fmt.Fprintln(out, name)
		if err := start(ctx, out, filepath.Join(dir, "queue.jsonl")); err != nil {
			return err
		}
	}
	return nil
}

// start submits a task, leases it and asks for its permit, and stops there.
func start(ctx context.Context, out io.Writer, path string) error {
	store, err := openStore(path)
	if err != nil {
		return err
	}
	defer store.Close()
	queue, err := orderqueue.New(store, orderqueue.Config{})
	if err != nil {
		return err
	}

	receipt, err := queue.Submit(ctx, orderqueue.Request{ID: "payout-1", Site: "bank", Intent: []byte(`{"yen": 5000}`)})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "  submit: %s is %s (created: %t)\n", receipt.ID, receipt.Status, receipt.Created)

	claim := orderqueue.Claim{TaskID: receipt.ID, WorkerID: "payer-1", ClaimID: "claim-1"}
	if _, err := queue.Lease(ctx, orderqueue.LeaseRequest{WorkerID: claim.WorkerID, ClaimID: claim.ClaimID}); err != nil {
		return err
	}
	switch _, err := queue.Permit(ctx, orderqueue.PermitRequest{Claim: claim, RequestID: rand.Text()}); {
	case err == nil:
		fmt.Fprintln(out, "  permit: granted")
	case errors.Is(err, orderqueue.ErrPermitRefused):
		fmt.Fprintln(out, "  permit: refused")
	default:
		return err
	}
	return nil
}
