package queryhttp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/queryhttp"
)

const (
	apiToken    = "api-token-0123456789"
	workerToken = "worker-token-0123456789"
)

// gateway is a channel behind its handler. As a transport it needs no socket, so
// it also works on a fake clock.
type gateway struct {
	*accountquery.Channel
	t       *testing.T
	handler http.Handler
	// lose drops an answer after the handler has run.
	lose func() bool
}

func newGateway(t *testing.T, cfg accountquery.Config) *gateway {
	t.Helper()
	channel, err := accountquery.New(accountquery.NewMemoryStore(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	handler, err := queryhttp.NewHandler(channel, queryhttp.Config{Tokens: queryhttp.Tokens{API: apiToken, Worker: workerToken}})
	if err != nil {
		t.Fatal(err)
	}
	return &gateway{Channel: channel, t: t, handler: handler, lose: func() bool { return false }}
}

func (g *gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	g.handler.ServeHTTP(recorder, r)
	if g.lose() {
		return nil, io.ErrUnexpectedEOF
	}
	return recorder.Result(), nil
}

func (g *gateway) client(token string) *queryhttp.Client {
	g.t.Helper()
	client, err := queryhttp.NewClient(queryhttp.ClientConfig{URL: "http://127.0.0.1", Token: token, Transport: g})
	if err != nil {
		g.t.Fatal(err)
	}
	return client
}

// want makes a call as any HTTP client would, and checks the answer's status and text.
func (g *gateway) want(token, call, body string, status int, parts ...string) {
	g.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	r, recorder := httptest.NewRequest(method, queryhttp.Prefix+path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+token)
	g.handler.ServeHTTP(recorder, r)
	for _, part := range parts {
		if recorder.Code != status || !strings.Contains(recorder.Body.String(), part) {
			g.t.Errorf("%s = %d %.400s\nwant %d with %s", call, recorder.Code, recorder.Body, status, part)
		}
	}
}

const submitBody = `{"query_id":"aq-1","site":"shop","kind":"order_list","params":{"n":9007199254740993}}`

func TestAQueryGoesThroughTheFiveRoutesWithItsDigits(t *testing.T) {
	g := newGateway(t, accountquery.Config{})
	g.want(apiToken, "POST ", submitBody, 200, `"query_id":"aq-1"`, `"status":"queued"`, `"created":true`)
	g.want(apiToken, "POST ", submitBody, 200, `"created":false`)
	g.want(workerToken, "GET /lease?worker_id=w1&site=shop", "", 200, `"attempt":1`, `"params":{"n":9007199254740993}`)
	g.want(workerToken, "GET /lease?worker_id=w1&wait=0", "", 200, `"data":null`)
	g.want(apiToken, "GET /aq-1", "", 200, `"status":"leased"`, `"result":null`, `"error_code":null`, `"error_message":null`)
	result := `{"worker_id":"w1","success":true,"result":{"id":9007199254740993},"error_code":null,"extra":1}`
	g.want(workerToken, "POST /aq-1/result", result, 200, `"status":"succeeded"`)
	g.want(workerToken, "POST /aq-1/result", result, 409, `"code":6006`)
	g.want(apiToken, "GET /aq-1", "", 200, `"attempts":1`, `"result":{"id":9007199254740993}`)
	g.want(apiToken, "GET ?status=succeeded&kind=order_list&limit=1&offset=0", "", 200, `"total":1`)
}

func TestEachRefusalHasItsStatusItsCodeAndItsCause(t *testing.T) {
	g := newGateway(t, accountquery.Config{})
	g.want(apiToken, "POST ", submitBody, 200, `"code":0`)
	g.want(apiToken, "POST ", `{"site":"shop","kind":"refund"}`, 422, `"code":1002`, "kind:")
	g.want(apiToken, "POST ", `{"site":"shop","kind":"order_list","queryId":"a"}`, 422, "queryId: unknown field")
	g.want(apiToken, "POST ", strings.Replace(submitBody, "993", "992", 1), 409, `"code":6007`)
	g.want(apiToken, "POST ", strings.Replace(submitBody, "aq-1", "", 1), 422, "query_id: is empty")
	g.want(apiToken, "GET /none", "", 404, `"code":6005`)
	g.want(apiToken, "GET /a%00b", "", 404, `"code":6005`)
	g.want(apiToken, "GET ?status=done", "", 422, "status:")
	g.want("", "GET /aq-1", "", 401, `"code":1001`)
	g.want(apiToken, "GET /lease?worker_id=w1", "", 403, `"code":1003`)
	g.want(apiToken, "POST /aq-1/result", `{}`, 403, `"code":1003`)
	g.want(workerToken, "GET /aq-1", "", 403, `"code":1003`)
	g.want(workerToken, "GET /lease", "", 422, "worker_id: is required")
	g.want(workerToken, "POST /aq-1/result", `{"worker_id":"w1","result":{}}`, 422, "success: is required")
	g.want(workerToken, "POST /none/result?worker_id=w1", `{"success":false}`, 404, `"code":6005`)
}

func TestAResultMayFillItsOwnLimitAndNoMore(t *testing.T) {
	g := newGateway(t, accountquery.Config{})
	g.want(apiToken, "POST ", submitBody, 200, `"code":0`)
	worker := g.client(workerToken)
	lease, err := worker.Lease(t.Context(), accountquery.LeaseRequest{WorkerID: "w1"})
	if lease == nil {
		t.Fatal("no lease: ", err)
	}
	answer := func(size int) error {
		result := json.RawMessage(`"` + strings.Repeat("<", size-2) + `"`)
		return worker.Answer(t.Context(), accountquery.Answer{QueryID: "aq-1", WorkerID: "w1", Success: true, Result: result})
	}
	for _, size := range []int{lease.MaxResultBytes + 1, 2 * lease.MaxResultBytes} {
		if err := answer(size); !errors.Is(err, accountquery.ErrTooLarge) {
			t.Errorf("a result of %d bytes: %v, want ErrTooLarge", size, err)
		}
	}
	if err := answer(1 << 20); err != nil {
		t.Error(err)
	}
}

func TestTheClientReturnsWhatTheChannelDoes(t *testing.T) {
	g, ctx := newGateway(t, accountquery.Config{}), t.Context()
	caller, worker := g.client(apiToken), g.client(workerToken)
	if _, err := caller.Submit(ctx, accountquery.Request{ID: "aq:1", Site: "shop", Kind: accountquery.KindItemDetail, Account: "本店"}); err != nil {
		t.Fatal(err)
	}
	req := accountquery.LeaseRequest{WorkerID: "w1", Account: "本店", Kinds: []accountquery.Kind{accountquery.KindOrderList}}
	if lease, err := worker.Lease(ctx, req); lease != nil || err != nil {
		t.Fatalf("Lease of another kind = %v, %v", lease, err)
	}
	req.Kinds = accountquery.DefaultKinds()
	if lease, err := worker.Lease(ctx, req); lease == nil {
		t.Fatal("no lease: ", err)
	}
	if err := worker.Answer(ctx, accountquery.Answer{QueryID: "aq:1", WorkerID: "w1", Attempt: 1, ErrorCode: 5001, ErrorMessage: "signed out"}); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"aq:1", "none", "", "lease", "a/result"} {
		want, wantErr := g.Get(ctx, id)
		if got, err := caller.Get(ctx, id); !errors.Is(err, wantErr) || !reflect.DeepEqual(got, want) {
			t.Errorf("Get(%q) = %+v, %v\nwant %+v, %v", id, got, err, want, wantErr)
		}
	}
	for _, f := range []accountquery.Filter{{Account: "本店"}, {Site: "other"}} {
		want, _ := g.List(ctx, f)
		if got, err := caller.List(ctx, f); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("List = %+v, %v\nwant %+v", got, err, want)
		}
	}
}

func TestALostAnswerToASubmitMakesNoSecondQueryAndWaitOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := newGateway(t, accountquery.Config{}), time.Now()
		g.lose = func() bool {
			elapsed := time.Since(began)
			return elapsed == 0 || elapsed > time.Minute && elapsed < 10*time.Minute
		}
		caller := g.client(apiToken)
		receipt, err := caller.Submit(t.Context(), accountquery.Request{Site: "shop", Kind: accountquery.KindOrderList})
		if page, _ := g.List(t.Context(), accountquery.Filter{}); err != nil || !receipt.Created || page.Total != 1 {
			t.Fatalf("Submit = %+v, %v, and made %d queries", receipt, err, page.Total)
		}
		if q, err := caller.Wait(t.Context(), receipt.ID); err != nil || q.Status != accountquery.StatusExpired {
			t.Errorf("Wait = %s, %v", q.Status, err)
		}
	})
}

func TestALeaseWaitsThirtySecondsByDefaultAndOneTooManyIsTold429(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := newGateway(t, accountquery.Config{MaxWaiting: 1}), time.Now()
		time.AfterFunc(time.Second, func() { g.want(workerToken, "GET /lease?worker_id=w2", "", 429, `"code":1006`) })
		g.want(workerToken, "GET /lease?worker_id=w1", "", 200, `"data":null`)
		if waited := time.Since(began); waited != 30*time.Second {
			t.Errorf("waited %s", waited)
		}
	})
}

func Example() {
	ctx := context.Background()
	channel, err := accountquery.New(accountquery.NewMemoryStore(), accountquery.Config{})
	if err != nil {
		log.Panic(err)
	}
	handler, err := queryhttp.NewHandler(channel, queryhttp.Config{Tokens: queryhttp.Tokens{API: "a-long-random-token"}})
	if err != nil {
		log.Panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle(queryhttp.Prefix, handler)
	mux.Handle(queryhttp.Prefix+"/", handler)
	server := httptest.NewServer(mux)
	defer server.Close()

	client, err := queryhttp.NewClient(queryhttp.ClientConfig{URL: server.URL, Token: "a-long-random-token"})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()
	receipt, err := client.Submit(ctx, accountquery.Request{Site: "shop", Kind: accountquery.KindOrderList})
	fmt.Println(receipt.Status, err)
	_, err = client.Get(ctx, "unknown")
	fmt.Println(errors.Is(err, accountquery.ErrNotFound))
	// Output:
	// queued <nil>
	// true
}
