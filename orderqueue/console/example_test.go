package console_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/console"
)

func Example() {
	q, _ := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	pages, err := console.NewHandler(q, console.Config{Tokens: console.Tokens{API: "a-token-of-16-or-more"}})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/admin/orders/", http.StripPrefix("/admin/orders", pages))

	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/admin/orders/", nil))
	fmt.Println(answer.Code, answer.Header().Get("Location"))
	// Output: 303 ./sign-in
}

// The program's own authentication says who is signed in, so the console needs no token.
func ExampleConfig_identify() {
	q, _ := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	pages, err := console.NewHandler(q, console.Config{
		Identify: func(*http.Request) (console.Person, bool) {
			return console.Person{Name: "Vic", Role: console.RoleViewer}, true // from the request's session
		},
		ShowIntent: console.HideKeys("iban"),
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		answer := httptest.NewRecorder()
		pages.ServeHTTP(answer, httptest.NewRequest(method, "/workers", nil))
		fmt.Println(method, answer.Code)
	}
	// Output:
	// GET 200
	// POST 403
}
