package orderhttp_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

// recordedActors cancels one task and abandons another in the name typed, and
// returns the names in the log.
func recordedActors(t *testing.T, cfg orderhttp.Config, bearer, typed string) (names []string, err error) {
	r, ctx := newRig(t, orderqueue.Config{}), t.Context()
	r.handler = must(orderhttp.NewHandler(r.queue, cfg))
	for _, id := range []string{"stuck", "waiting"} {
		must(r.queue.Submit(ctx, orderqueue.Request{ID: id, Site: "bank", Intent: json.RawMessage(`{}`)}))
	}
	must(r.queue.Lease(ctx, orderqueue.LeaseRequest{WorkerID: "w", ClaimID: "c"}))
	must(r.queue.Report(ctx, orderqueue.Report{Claim: orderqueue.Claim{TaskID: "stuck", WorkerID: "w", ClaimID: "c"}, Outcome: orderqueue.StatusNeedsHuman}))

	client := must(orderhttp.NewClient(orderhttp.ClientConfig{URL: "http://127.0.0.1", Token: bearer, Transport: r}))
	_, cancelErr := client.CancelWith(ctx, orderqueue.Cancellation{TaskID: "waiting", Actor: typed})
	_, resolveErr := client.Resolve(ctx, orderqueue.Resolution{TaskID: "stuck", Decision: orderqueue.DecisionAbandon, LeaseCount: 1, Actor: typed, Note: "n"})
	for _, e := range must(r.queue.Events(ctx, orderqueue.EventFilter{})).Items {
		if e.Data.Cancellation != nil {
			names = append(names, e.Data.Cancellation.Actor)
		}
		if e.Data.Resolution != nil {
			names = append(names, e.Data.Resolution.Actor)
		}
	}
	return names, errors.Join(cancelErr, resolveErr)
}

func TestTheLogHasTheNameOfTheTokenOrOfTheSignIn(t *testing.T) {
	const anns, shared = "anns-token-0123456789", "shared-token-0123456789"
	named := orderhttp.Config{Tokens: orderhttp.Tokens{API: token, Operator: shared}.WithOperator("ann lee", anns)}
	onlyNamed := orderhttp.Config{Tokens: orderhttp.Tokens{API: token}.WithOperator("ann", anns)}
	embedded := orderhttp.Config{Tokens: orderhttp.Tokens{Unchecked: true}, Actor: func(*http.Request) string { return "cho" }}
	for name, c := range map[string]struct {
		cfg                 orderhttp.Config
		bearer, typed, want string
		recorded            int
		refusal             error
	}{
		"a named token":                  {named, anns, "bob", "ann lee", 2, nil},
		"a named token, and no name":     {named, anns, "", "ann lee", 2, nil},
		"the shared token":               {named, shared, "bob", "bob", 2, nil},
		"the shared token, as ann":       {named, shared, " Ann  Lee", "", 0, orderqueue.ErrForbidden},
		"the API token only cancels":     {onlyNamed, token, "bob", "bob", 1, orderqueue.ErrForbidden},
		"the embedder's own signed name": {embedded, token, "bob", "cho", 2, nil},
	} {
		names, err := recordedActors(t, c.cfg, c.bearer, c.typed)
		if !errors.Is(err, c.refusal) || len(names) != c.recorded || c.recorded > 0 && (names[0] != c.want || names[len(names)-1] != c.want) {
			t.Errorf("%s: recorded %q, with the error %v", name, names, err)
		}
	}
}
