package main

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

// rig is a gateway in this process, behind TLS, for what a script cannot time.
type rig struct {
	queue   *orderqueue.Queue
	skipped *atomic.Int64
	environ []string
}

func newRig(t *testing.T, serve func(gateway http.Handler, w http.ResponseWriter, r *http.Request)) rig {
	skipped := new(atomic.Int64)
	now := func() time.Time { return time.Now().Add(time.Duration(skipped.Load())) }
	queue, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{Retention: orderqueue.Retention{Events: time.Hour}, Now: now})
	if err != nil {
		t.Fatal(err)
	}
	handler, err := orderhttp.NewHandler(queue, orderhttp.Config{Tokens: orderhttp.Tokens{API: testToken}})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(handler, w, r) }))
	t.Cleanup(server.Close)
	authority := writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return rig{queue, skipped, []string{"RAKUTEN_ORDER_GATEWAY_URL=" + server.URL, "RAKUTEN_API_TOKEN=" + testToken, "RAKUTEN_GATEWAY_CA_FILE=" + authority}}
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestASubmitThatWasInterruptedBeforeItsAnswerIsFinishedByRunningItAgain(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	var posts atomic.Int64
	r := newRig(t, func(gateway http.Handler, w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && posts.Add(1) == 2 {
			gateway.ServeHTTP(httptest.NewRecorder(), r)
			interrupt()
			panic(http.ErrAbortHandler)
		}
		gateway.ServeHTTP(w, r)
	})
	args := []string{"submit", writeFile(t, `{"site":"demo","intent":{"n":1}} {"site":"demo","intent":{"n":2}} {"site":"demo","intent":{}}`)}
	var notes strings.Builder
	if code := run(ctx, args, r.environ, io.Discard, &notes); code != exitGaveUp || !strings.Contains(notes.String(), "may exist") {
		t.Fatalf("exit code %d: %s", code, &notes)
	}
	if code := run(t.Context(), args, r.environ, io.Discard, &notes); code != 0 || !strings.Contains(notes.String(), "1 created, 2 existing") {
		t.Fatalf("exit code %d: %s", code, &notes)
	}
	if page, err := r.queue.List(t.Context(), orderqueue.Filter{}); page.Total != 3 {
		t.Errorf("%d tasks, %v", page.Total, err)
	}
}

type writerFunc func(text string) error

func (f writerFunc) Write(data []byte) (int, error) { return len(data), f(string(data)) }

func TestWatchStartsAtTheEndOfTheLogUnlessItIsGivenACursor(t *testing.T) {
	r := newRig(t, http.Handler.ServeHTTP)
	count := 0
	submit := func(string) error {
		count++
		_, err := r.queue.Submit(t.Context(), orderqueue.Request{ID: fmt.Sprint("t-", count), Site: "demo", Intent: []byte(`{}`)})
		return err
	}
	firstEvent := func(args ...string) (event string) {
		ctx, stop := context.WithCancel(t.Context())
		// The note that the watch has begun is what causes the next event.
		code := run(ctx, args, r.environ, writerFunc(func(line string) error { event = line; stop(); return nil }), writerFunc(submit))
		if code != 0 {
			t.Errorf("exit code %d", code)
		}
		return event
	}
	for range 12 {
		if event := firstEvent("watch"); !strings.HasSuffix(event, fmt.Sprintf("task.submitted  t-%d\n", count)) {
			t.Errorf("with %d tasks: %q", count, event)
		}
	}
	if event := firstEvent("watch", "--after", "4", "--json"); !strings.HasPrefix(event, `{"seq":5,`) {
		t.Errorf("after 4: %q", event)
	}
}

func TestOutputThatCannotBeWrittenIsAFailure(t *testing.T) {
	r, full := newRig(t, http.Handler.ServeHTTP), writerFunc(func(string) error { return errors.New("disk full") })
	for _, args := range [][]string{{"list"}, {"list", "--json"}, {"export"}} {
		if code := run(t.Context(), args, r.environ, full, io.Discard); code != cli.ExitFailure {
			t.Errorf("%v: exit code %d", args, code)
		}
	}
}

func TestWatchSaysThatEventsWerePrunedAndGoesOn(t *testing.T) {
	r := newRig(t, http.Handler.ServeHTTP)
	for _, args := range []string{"submit --id old --site demo --intent {}", "cancel old"} {
		run(t.Context(), strings.Fields(args), r.environ, io.Discard, io.Discard)
	}
	r.skipped.Store(int64(2 * time.Hour))
	_, err := r.queue.Submit(t.Context(), orderqueue.Request{ID: "new", Site: "demo", Intent: []byte(`{}`)})
	if err := errors.Join(err, r.queue.Prune(t.Context())); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var event, notes strings.Builder
	code := run(ctx, []string{"watch", "--after", "1"}, r.environ, writerFunc(func(line string) error { event.WriteString(line); stop(); return nil }), &notes)
	if code != 0 || !strings.Contains(notes.String(), "after 1 have been pruned") || !strings.Contains(event.String(), "task.submitted  new") {
		t.Errorf("exit code %d: %s%s", code, &notes, &event)
	}
}
