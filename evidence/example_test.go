package evidence_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/orderonce/orderonce/evidence"
)

func Example() {
	dir, err := os.MkdirTemp("", "evidence")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	store, err := evidence.Open(dir)
	if err != nil {
		log.Panic(err)
	}

	record, err := store.Save("order-7", evidence.Step{
		Name: "order-confirm", At: time.Now(), State: "in_cart",
		Page: evidence.Page{URL: "https://shop.example/confirm", Method: "GET", Status: 200, HTML: []byte("Total: 1,000 yen")},
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(record.Ref)

	if err := os.WriteFile(filepath.Join(dir, record.Ref+".html"), []byte("Total: 100 yen"), 0o600); err != nil {
		log.Panic(err)
	}
	fmt.Println(store.Verify("order-7", record))
	// Output:
	// order-7/01-order-confirm
	// [order-7/01-order-confirm.html has changed] <nil>
}
