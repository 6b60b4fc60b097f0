package orderhttp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

// newRigOfLargeTasks has 40 tasks and as many events, each of 60 KB.
func newRigOfLargeTasks(t *testing.T) *rig {
	r := newRig(t, orderqueue.Config{})
	for i := range 40 {
		req := order(fmt.Sprint("t", i))
		req.Metadata = map[string]string{"note": strings.Repeat("x", 60_000)}
		must(r.queue.Submit(t.Context(), req))
	}
	must(r.queue.Register(t.Context(), orderqueue.Registration{WorkerID: "w1"}))
	return r
}

// watchedWriter calls wrote with the size of each write.
type watchedWriter struct {
	http.ResponseWriter
	wrote func(int)
}

func (w watchedWriter) Write(data []byte) (int, error) {
	w.wrote(len(data))
	return w.ResponseWriter.Write(data)
}

func TestACallerWhoGivesNoMaxBytesGetsAFullPageInSmallWrites(t *testing.T) {
	r := newRigOfLargeTasks(t)
	gateway, largest := r.handler, 0
	r.handler = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		gateway.ServeHTTP(watchedWriter{w, func(n int) { largest = max(largest, n) }}, req)
	})
	for _, c := range []struct {
		line, rest  string
		first, last int
	}{
		{"GET /api/orders?limit=37&offset=1", `{"total":40}`, 39, 3},
		{"GET /api/orders?limit=500&before=31", `{"total":40}`, 30, 1},
		{"GET /api/workers/w1/tasks?limit=39", `{"total":40}`, 40, 2},
		{"GET /api/events?limit=37&after=1", `{"next":38}`, 2, 38},
		{"GET /api/events?limit=500", `{"next":40}`, 1, 40},
	} {
		var items []struct{ Seq int }
		if err := json.Unmarshal(r.want(c.line, "", c.rest).Data["items"], &items); err != nil {
			t.Fatal(err)
		}
		if n := len(items); n != max(c.first-c.last, c.last-c.first)+1 || items[0].Seq != c.first || items[n-1].Seq != c.last {
			t.Errorf("%s gave %v, want %d to %d", c.line, items, c.first, c.last)
		}
	}
	if largest > 100_000 {
		t.Errorf("one write had %d bytes", largest)
	}
}

func TestMaxBytesEndsAPageEarly(t *testing.T) {
	r := newRigOfLargeTasks(t)
	tasks := must(r.client.List(t.Context(), orderqueue.Filter{MaxBytes: 150_000}))
	own := must(r.client.WorkerTasks(t.Context(), orderqueue.WorkerTaskFilter{WorkerID: "w1", MaxBytes: 1}))
	events := must(r.client.Events(t.Context(), orderqueue.EventFilter{MaxBytes: 150_000}))
	if len(tasks.Items) != 3 || tasks.Total != 40 || len(own.Items) != 1 || len(events.Items) != 3 || events.Next != 3 {
		t.Errorf("got %d tasks of %d, %d of the worker's, and %d events up to %d",
			len(tasks.Items), tasks.Total, len(own.Items), len(events.Items), events.Next)
	}
}

func TestAPageThatTheStoreCutsShortIsNeverTakenForTheWhole(t *testing.T) {
	r := newRigOfLargeTasks(t)
	tries := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		tries++
		r.store.broken.Store(false)
		r.handler.ServeHTTP(watchedWriter{w, func(int) { r.store.broken.Store(tries == 1) }}, req)
	}))
	client := must(orderhttp.NewClient(orderhttp.ClientConfig{URL: server.URL, Token: token, MinBackoff: 1}))
	page, err := client.List(t.Context(), orderqueue.Filter{})
	server.Close()
	if err != nil || len(page.Items) != 40 || tries != 2 {
		t.Errorf("try %d gave %d tasks and %v", tries, len(page.Items), err)
	}
}

func TestTheFarEndOfALongDetailTakesNoMemory(t *testing.T) {
	r := newRig(t, orderqueue.Config{})
	r.want("POST /api/orders", orderText("a"), `{}`)
	r.want("POST /api/orders/lease?worker_id=w1", "", `{}`)
	result := `{"detail":"` + strings.Repeat("r", 70_000) + `"}`
	for pad := range 10 { // so that the cut meets each place in an escape
		detail := strings.Repeat("x", pad) + strings.Repeat(`\u00e9\"\\`, 7_000)
		r.want("POST /api/orders/a/report", `{"result":`+result+`,"detail":"`+detail+`","worker_id":"w1","state":"in_cart"}`, `{}`)
	}
	if task := must(r.queue.Get(t.Context(), "a")); string(task.Result) != result || !strings.HasPrefix(task.Detail, `xxxxxxxxxé"\é`) {
		t.Errorf("the result has %d bytes, and the detail starts %.20q", len(task.Result), task.Detail)
	}

	body := `{"detail":"` + strings.Repeat("x", 8<<20) + `","worker_id":"w1","state":"in_cart"}`
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r.want("POST /api/orders/a/report", body, `{}`)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 {
		t.Errorf("a report of 8 MiB allocated %d bytes", allocated)
	}
	r.refused("POST /api/orders/a/report", strings.Replace(body, "detail", "other", 1), http.StatusRequestEntityTooLarge, 1005, "larger than")
}

func TestParseRequestJudgesABodyAsTheGatewayDoes(t *testing.T) {
	r := newRig(t, orderqueue.Config{})
	for _, rest := range []string{
		`"intent":{}`, `"intent":{},"task_id":"a","mode":"dry_run"`, `"intent":{},"task_id":""`, `"intent":{},"task_id":"a b"`,
		`"intent":{},"mode":""`, `"intent":{},"Site":"x"`, `"intent":{},"site":"again"`, `"intent":[]`, `"intent":{"a":1,"a":2}`,
		`"intent":{},"priority":"1"`, `"intent":{},"account":"*"`, `"intent":{},"hold":{}`, `"intent":{`,
		`"intent":{"a":"` + strings.Repeat("x", 70_000) + `"}`, `"intent":{"a":"` + strings.Repeat("x", 300_000) + `"}`,
	} {
		body := `{"site":"shop",` + rest + `}`
		answer := r.call("POST /api/orders", body)
		req, err := orderhttp.ParseRequest([]byte(body))
		switch {
		case answer.Success != (err == nil), err != nil && !strings.Contains(err.Error(), answer.Msg):
			t.Errorf("%.80s: the gateway says %q, and ParseRequest %v", body, answer.Msg, err)
		case err == nil && (req.Mode == "" || (req.ID != "") != strings.Contains(body, "task_id")):
			t.Errorf("%s gave %+v", body, req)
		}
	}
}
