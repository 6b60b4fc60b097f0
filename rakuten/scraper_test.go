package rakuten

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheScrapersPurchaseBlockIsPassedOnUntouched(t *testing.T) {
	const block = `{"z":9007199254740993, "a":1.0}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := strings.Join([]string{r.Method, r.URL.Path, r.Header.Get("Authorization"), string(body)}, " ")
		if want := `POST /api/item_detail Bearer secret {"url":"` + mugURL + `"}`; got != want {
			t.Errorf("got the request %s, want %s", got, want)
		}
		fmt.Fprint(w, `{"success":true,"msg":"","code":0,"data":{"purchase":`+block+`}}`)
	}))
	defer server.Close()
	got, err := newScraper(server.URL, "secret").purchase(t.Context(), mugURL)
	if err != nil || string(got) != block {
		t.Fatalf("got %s, %v", got, err)
	}
}

func TestAScrapersFailureIsNamedAndItsRedirectNotFollowed(t *testing.T) {
	for _, c := range []struct {
		status      int
		body, words string
	}{
		{401, `{"success":false,"msg":"bad token","code":1001,"data":null}`, "code 1001: bad token"},
		{200, `{"success":false,"msg":"no item","code":4004}`, "code 4004: no item"},
		{200, `{"success":true,"data":{"purchase":null}}`, "no purchase block"},
		{200, `{"success":true,"data":null}`, "no purchase block"},
		{200, strings.Repeat(" ", maxScraperAnswer+1), "over 8 MiB"},
		{504, "<h1>Gateway Timeout</h1>", "HTTP 504"},
		{307, "", "HTTP 307"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}))
		_, err := newScraper(server.URL, "secret").purchase(t.Context(), mugURL)
		server.Close()
		if err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("got %v, want %q in it", err, c.words)
		}
	}
}
