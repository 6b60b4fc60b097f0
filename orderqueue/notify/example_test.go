package notify_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/orderonce/orderonce/orderqueue/notify"
)

func ExampleSendTest() {
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(os.Stdout, r.Body)
	}))
	defer chat.Close()

	cfg := notify.Config{URLs: []string{"generic+" + chat.URL}, ConsoleURL: "https://orders.example/console/"}
	if err := notify.SendTest(context.Background(), cfg); err != nil {
		log.Print(err)
	}
	fmt.Println()
	// Output:
	// orderonce: a test message
	//
	// Alerts will reach you here.
	// https://orders.example/console/
}
