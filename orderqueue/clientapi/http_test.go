package clientapi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/access"
	"github.com/orderonce/orderonce/orderqueue/clientapi"
)

func TestEveryRefusalHasTheContractsForm(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.handOut("cg1", live)
		const good = `{"supported_types":["collect"]}`
		for _, c := range []struct{ request, body, header, value, want string }{
			{"PUT /registration", good, "Authorization", "", "401 UNAUTHORIZED"},
			{"PUT /registration", good, "Authorization", "Bearer wrong", "401 UNAUTHORIZED"},
			{"PUT /registration", good, "X-Client-Id", "", "400 MISSING_CLIENT_ID"},
			{"POST /tasks/claim", good, "X-Client-Id", "", "400 MISSING_CLIENT_ID"},
			{"POST /tasks/cg1/result", "{}", "X-Client-Id", "", "400 MISSING_CLIENT_ID"},
			{"PUT /registration", good, "X-Client-Id", "a b", "400 INVALID_CLIENT_ID"},
			{"PUT /registration", "", "", "", "400 INVALID_BODY"},
			{"PUT /registration", "null", "", "", "400 INVALID_BODY"},
			{"PUT /registration", good + "{", "", "", "400 INVALID_BODY"},
			{"PUT /registration", `{"supported_types":"collect"}`, "", "", "400 INVALID_BODY"},
			{"PUT /registration", "{}", "", "", "422 INVALID_CLIENT_PROFILE"},
			{"PUT /registration", strings.Repeat(" ", 256<<10) + good, "", "", "413 BODY_TOO_LARGE"},
			{"POST /tasks/cg1/result", "{}", "Idempotency-Key", "", "400 INVALID_IDEMPOTENCY_KEY"},
			{"POST /tasks/cg1/result", "{}", "Idempotency-Key", "\xff", "400 INVALID_IDEMPOTENCY_KEY"},
			{"POST /tasks/cg1/result", "{}", "Idempotency-Key", strings.Repeat("k", 513), "400 INVALID_IDEMPOTENCY_KEY"},
			{"POST /tasks/cg1/result", "{}", "", "", "400 INVALID_BODY"},
			{"POST /tasks/cg1/failure", "[]", "", "", "400 INVALID_BODY"},
			{"POST /tasks/cg1/result", strings.Repeat(" ", 4<<20) + "{}", "", "", "413 BODY_TOO_LARGE"},
			{"GET /tasks/claim", "", "", "", "405 NO_SUCH_ROUTE"},
			{"GET /tasks/cg1", "", "", "", "404 NO_SUCH_ROUTE"},
		} {
			method, path, _ := strings.Cut(c.request, " ")
			answer := r.send(method, path, c.body, c.header, c.value, "X-Request-Id", "7a5d")
			var body struct{ Error clientapi.Error }
			must(0, json.Unmarshal(answer.Body.Bytes(), &body))
			equal(t, fmt.Sprintf("%s %.20q %s", c.request, c.body, c.header), fmt.Sprint(answer.Code, " ", body.Error.Code), c.want)
			mentions(t, answer.Body.String(), `"retryable":false,"request_id":"7a5d","details":{}`)
		}
		equal(t, "the task", r.task("cg1").Status, orderqueue.StatusLeased)
	})
}

func TestAClaimShowsNoLeaseOrStatusAndNothingIsAnEmpty204(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		const body = `{"supported_types":["purchase"],"device":null,"newer":1,"capabilities":{"purchase_mode":"live","newer":1}}`
		must(r.queue.Submit(t.Context(), orderqueue.Request{ID: "cg1", Site: site, Priority: 10, Intent: json.RawMessage(payload)}))
		at := r.task("cg1").CreatedAt.Format(time.RFC3339Nano)
		task, _, _ := strings.Cut(r.send(http.MethodPost, "/tasks/claim", body).Body.String(), `,"updated_at"`)
		equal(t, "the answer", task,
			`{"task":{"id":"cg1","type":"purchase","execution_mode":"live","version":1,"priority":10,"payload":`+payload+`,"created_at":"`+at+`"`)

		nothing := r.send(http.MethodPost, "/tasks/claim", body)
		equal(t, "the status and length", fmt.Sprint(nothing.Code, nothing.Body.Len()), "204 0")
		equal(t, "the claims that are kept", must(r.store.DB().NewSelect().Table("client_claims").Count(t.Context())), 1)
	})
}

func TestKeyOrderAndSpacingAreNotOtherContent(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.handOut("cg1", live)
		r.accept("/tasks/cg1/failure", `{"status":"failed","error":{"message":"卡"}}`)
		r.another().accept("/tasks/cg1/failure", `{ "error": {"message": "\u5361"}, "status": "failed" }`)
		equal(t, "the number of submissions", len(r.submissions("cg1")), 1)
	})
}

func TestEveryCallUpdatesTheClientsOneRowInTheListOfWorkers(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		a, id, p := r.client("a"), r.addCollect("cj1"), named("办公室")
		for _, step := range []struct {
			call func()
			want string
		}{
			{func() { must(a.Register(t.Context(), p)) }, "live client API [1] [collect purchase]"},
			{func() {
				p = profile(dryRun, clientapi.TypeCollect)
				p.Device = clientapi.Device{Address: "phone:5555", Platform: "android", Package: "com.example"}
				claimAs(t, a, "", p, id)
			}, "dry_run client API [1] [collect] android phone:5555 com.example"},
			{func() { must(a.SubmitResult(t.Context(), id, "k", collected(`{}`))) }, "dry_run client API [1] [collect] android phone:5555 com.example"},
		} {
			r.skip(time.Minute)
			before := r.now().Truncate(time.Second)
			step.call()
			workers := must(r.queue.Workers(t.Context()))
			w := workers[0]
			equal(t, "the worker", fmt.Sprintf("%d %s %v %s %s", len(workers), w.Name, w.Sites, w.Mode, w.Version), "1 办公室 [pdd] "+step.want)
			equal(t, "whether it was seen", w.LastSeenAt.Before(before), false)
		}
	})
}

func TestTheGoClientRepeatsOnlyWhatMayPassAndWithTheSameHeaders(t *testing.T) {
	const task = `{"task":{"id":"cg1","type":"purchase","payload":%s}}`
	for name, c := range map[string]struct {
		answers []string
		want    string
	}{
		"a passing failure":    {[]string{"503 {}", "429 ", "200 " + fmt.Sprintf(task, payload)}, "dry_run"},
		"a lasting failure":    {[]string{"500 ", "502 ", `503 {"error":{"code":"UNAVAILABLE"}}`}, "UNAVAILABLE"},
		"a refusal":            {[]string{`401 {"error":{"code":"UNAUTHORIZED"}}`}, "UNAUTHORIZED"},
		"a proxy's page":       {[]string{"200 {}"}, "not a gateway's"},
		"an incomplete intent": {[]string{"200 " + fmt.Sprintf(task, "{}")}, "must not be run"},
	} {
		requestIDs := make(chan string, 3)
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			status, body, _ := strings.Cut(c.answers[len(requestIDs)], " ")
			requestIDs <- r.Header.Get("X-Request-Id")
			w.WriteHeader(must(strconv.Atoi(status)))
			_, _ = w.Write([]byte(body))
		}))
		client := must(clientapi.NewClient("a", access.ClientConfig{URL: web.URL, MaxAttempts: 3, MinBackoff: time.Millisecond}))
		got, err := client.Claim(t.Context(), "", profile(live))
		web.Close()
		mentions(t, fmt.Sprint(got, err), c.want)
		equal(t, "the tries after "+name, len(requestIDs), len(c.answers))
		for first := <-requestIDs; len(requestIDs) > 0; {
			equal(t, "a repeat's request id", <-requestIDs, first)
		}
	}
}

func TestTheMockFailsAsItIsTold(t *testing.T) {
	m := mockAdmin{new(clientapi.Mock)}
	a, id := m.Client("a"), m.addCollect("cj1")
	claim(t, a, id)
	submit := func() error { return errOf(a.SubmitResult(t.Context(), id, "k", collected(`{}`))) }
	m.FailNext(clientapi.FaultUnavailable, clientapi.FaultInvalidResult, clientapi.FaultTimeout, clientapi.FaultLostAnswer)
	refused(t, submit(), http.StatusServiceUnavailable, clientapi.CodeUnavailable)
	refused(t, submit(), http.StatusUnprocessableEntity, clientapi.CodeInvalidResult)
	for kept := range 2 {
		equal(t, "whether it timed out", errors.Is(submit(), os.ErrDeadlineExceeded), true)
		equal(t, "the number of submissions", len(m.Submissions(id)), kept)
	}
	equal(t, "the repeat's error", submit(), nil)
	equal(t, "the number of submissions", len(m.Submissions(id)), 1)

	refused(t, errOf(m.Client("").Register(t.Context(), profile(live))), http.StatusBadRequest, clientapi.CodeMissingClientID)
	mentions(t, fmt.Sprint(m.Add(clientapi.Task{ID: "cg1", Type: clientapi.TypePurchase}, "")), "goods_id")
}
