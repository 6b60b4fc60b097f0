package orderhttp_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

const token = "test-token-0123456789"

// rig is a queue behind its handler, with no socket in between, so that it
// runs under synctest. It is also the client's transport.
type rig struct {
	t       testing.TB
	store   *flakyStore
	queue   *orderqueue.Queue
	handler http.Handler
	client  *orderhttp.Client

	// lose is how many answers are lost after the handler has done its work, and
	// down makes every call fail before it.
	lose  atomic.Int32
	down  atomic.Bool
	calls atomic.Int32
}

type flakyStore struct {
	orderqueue.Store
	broken atomic.Bool
}

func (s *flakyStore) View(ctx context.Context, fn func(orderqueue.Reader) error) error {
	if s.broken.Load() {
		return errors.New("disk on fire")
	}
	return s.Store.View(ctx, fn)
}

func newRig(t testing.TB, cfg orderqueue.Config) *rig {
	t.Helper()
	r := &rig{t: t, store: &flakyStore{Store: orderqueue.NewMemoryStore()}}
	r.queue = must(orderqueue.New(r.store, cfg))
	r.handler = must(orderhttp.NewHandler(r.queue, orderhttp.Config{Tokens: orderhttp.Tokens{API: token}}))
	r.client = must(orderhttp.NewClient(orderhttp.ClientConfig{URL: "http://127.0.0.1", Token: token, Transport: r}))
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) RoundTrip(req *http.Request) (*http.Response, error) {
	r.calls.Add(1)
	if r.down.Load() {
		return nil, errors.New("connection reset")
	}
	answer := httptest.NewRecorder()
	r.handler.ServeHTTP(answer, req.Clone(req.Context()))
	if r.lose.Load() > 0 {
		r.lose.Add(-1)
		answer = httptest.NewRecorder()
		http.Error(answer, "<html>Gateway Timeout</html>", http.StatusGatewayTimeout)
	}
	return answer.Result(), nil
}

// reply is an answer as a client in another language sees it.
type reply struct {
	status int
	header http.Header
	text   string

	Success bool
	Msg     string
	Code    int
	Data    map[string]json.RawMessage
}

// call sends "METHOD /path" with a body, the token, and headers as name and value.
func (r *rig) call(line, body string, headers ...string) reply {
	r.t.Helper()
	method, target, _ := strings.Cut(line, " ")
	req, answer := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	r.handler.ServeHTTP(answer, req)
	got := reply{status: answer.Code, header: answer.Header(), text: answer.Body.String()}
	if err := json.Unmarshal(answer.Body.Bytes(), &got); err != nil {
		r.t.Fatalf("%s: %v in %s", line, err, got.text)
	}
	return got
}

// want calls, and checks that the answer's data has each of the fields.
func (r *rig) want(line, body, fields string) reply {
	r.t.Helper()
	got := r.call(line, body)
	if got.status != http.StatusOK || !got.Success || got.Code != 0 {
		r.t.Fatalf("%s: %s", line, got.text)
	}
	var want map[string]json.RawMessage
	if err := json.Unmarshal([]byte(fields), &want); err != nil {
		r.t.Fatal(err)
	}
	for name, value := range want {
		if string(got.Data[name]) != string(value) {
			r.t.Errorf("%s: %s is %s, want %s", line, name, got.Data[name], value)
		}
	}
	return got
}

func (r *rig) refused(line, body string, status, code int, mention string) {
	r.t.Helper()
	if got := r.call(line, body); got.status != status || got.Code != code || got.Success || !strings.Contains(got.Msg, mention) {
		r.t.Errorf("%s %.80s: got %d %.200s, want %d, code %d and %q", line, body, got.status, got.text, status, code, mention)
	}
}

func (r *rig) tasks() int {
	return must(r.queue.List(context.Background(), orderqueue.Filter{})).Total
}

func order(id string) orderqueue.Request {
	return orderqueue.Request{ID: id, Site: "shop", Intent: json.RawMessage(`{"item":1}`)}
}

func orderText(id string) string { return string(must(json.Marshal(order(id)))) }

const leaseTTL = 5 * time.Minute
