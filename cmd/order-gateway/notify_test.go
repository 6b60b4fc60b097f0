package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/orderqueue"
)

func TestTheTestMessageAndAnAlertReachTheChat(t *testing.T) {
	t.Parallel()
	dir, messages := t.TempDir(), make(chan string, 10)
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/hook" {
			http.NotFound(w, r)
			return
		}
		messages <- string(must(io.ReadAll(r.Body)))
	}))
	defer chat.Close()
	want := func(text string) {
		t.Helper()
		select {
		case got := <-messages:
			if !strings.Contains(got, text) {
				t.Errorf("the message lacks %q:\n%s", text, got)
			}
		case <-time.After(time.Minute):
			t.Fatalf("no message with %q came", text)
		}
	}
	setting := "RAKUTEN_NOTIFY_URL=generic+" + chat.URL + "/hook"

	runOnce(t, command(dir, nil, "test-notify"), cli.ExitUsage, "RAKUTEN_NOTIFY_URL: is required")
	runOnce(t, command(dir, []string{setting + "ed"}, "test-notify"), cli.ExitFailure, "404")
	runOnce(t, command(dir, []string{setting}, "test-notify"), 0, "Sent a test message")
	want("http://127.0.0.1:31109/console/")

	p := start(t, dir, setting, "RAKUTEN_NOTIFY_GATHER_SECONDS=0.02", "RAKUTEN_CONSOLE_URL=https://orders.example/desk")
	client := p.client(t, testToken)
	must(client.Submit(t.Context(), order("t-1")))
	must(client.Raise(t.Context(), orderqueue.Notice{Kind: orderqueue.AlertOrderDrift, Subject: "t-1"}))
	want("https://orders.example/desk/task?id=t-1")
}
