package querytest_test

import (
	"fmt"
	"testing"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/querytest"
)

func TestTheMemoryStoreConforms(t *testing.T) {
	querytest.Run(t, func(*testing.T) accountquery.Store { return accountquery.NewMemoryStore() })
}

// A store's own tests need one function like this.
func ExampleRun() {
	testMyStore := func(t *testing.T) {
		querytest.Run(t, func(*testing.T) accountquery.Store {
			return accountquery.NewMemoryStore() // open a new, empty store of yours here
		})
	}
	fmt.Printf("%T\n", testMyStore)
	// Output: func(*testing.T)
}
