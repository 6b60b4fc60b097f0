package journal_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/orderonce/orderonce/trading/journal"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "journal")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "trading.db")

	j, err := journal.Open(ctx, path) // this is trading.Config.Journal
	if err != nil {
		log.Panic(err)
	}
	defer j.Close()

	_, err = journal.Open(ctx, path)
	fmt.Println("a second worker is kept out:", errors.Is(err, journal.ErrLocked))

	reader, err := journal.OpenReadOnly(ctx, path)
	if err != nil {
		log.Panic(err)
	}
	defer reader.Close()
	outbox, err := reader.Outbox(ctx)
	fmt.Println("unsent reports:", len(outbox), err)
	// Output:
	// a second worker is kept out: true
	// unsent reports: 0 <nil>
}
