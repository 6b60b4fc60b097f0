package clientapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/clientapi"
)

// admin is a gateway, with what its owner can do and see.
type admin interface {
	client(id string) clientapi.Gateway
	addPurchase(id string, mode orderqueue.Mode, assignedTo string)
	addCollect(id string) (taskID string)
	cancel(id string)
	release(id string)
	name(clientID string) string
	submissions(taskID string) []clientapi.Submission
}

type mockAdmin struct{ *clientapi.Mock }

func (m mockAdmin) client(id string) clientapi.Gateway               { return m.Client(id) }
func (m mockAdmin) cancel(id string)                                 { must(id, m.Cancel(id)) }
func (m mockAdmin) release(id string)                                { must(id, m.Release(id)) }
func (m mockAdmin) name(clientID string) string                      { return m.ClientName(clientID) }
func (m mockAdmin) submissions(taskID string) []clientapi.Submission { return m.Submissions(taskID) }

func (m mockAdmin) addPurchase(id string, mode orderqueue.Mode, assignedTo string) {
	must(id, m.Add(clientapi.Task{ID: id, Type: clientapi.TypePurchase, Mode: mode, Payload: json.RawMessage(payload)}, assignedTo))
}

func (m mockAdmin) addCollect(id string) string {
	return must(id, m.Add(clientapi.Task{ID: id, Type: clientapi.TypeCollect, Payload: json.RawMessage(`{"goods_id":"737"}`)}, ""))
}

// onEachGateway runs a test of the contract on the mock and on the real handler.
func onEachGateway(t *testing.T, test func(t *testing.T, g admin)) {
	t.Run("Mock", func(t *testing.T) { test(t, mockAdmin{new(clientapi.Mock)}) })
	onEachDatabase(t, func(t *testing.T, r *rig) { test(t, r) })
}

func named(name string) clientapi.Profile {
	p := profile(live)
	p.Client.Name = name
	return p
}

func TestOnlyARegistrationWithANameReplacesTheName(t *testing.T) {
	onEachGateway(t, func(t *testing.T, g admin) {
		a, longest := g.client("a"), strings.Repeat("名", 50)
		for _, step := range [][2]string{{"", "a"}, {"办公室", "办公室"}, {"", "办公室"}, {" ", "办公室"}, {longest, longest}} {
			answer := must(a.Register(t.Context(), named(step[0])))
			equal(t, "the answer", answer.Registered && answer.ClientID == "a" && !answer.RegisteredAt.IsZero(), true)
			equal(t, "the name", g.name("a"), step[1])
		}
		claimAs(t, a, "", named("other"), "")
		equal(t, "the name after a claim", g.name("a"), longest)

		claimAs(t, g.client("b"), "", named("first"), "")
		claimAs(t, g.client("b"), "", named("second"), "")
		claimAs(t, g.client("c"), "", named(""), "")
		equal(t, "the names that claims gave", g.name("b")+" "+g.name("c"), "first c")
	})
}

func TestARegistrationTakesNoTask(t *testing.T) {
	onEachGateway(t, func(t *testing.T, g admin) {
		g.addPurchase("cg1", live, "")
		must(g.client("a").Register(t.Context(), profile(live)))
		equal(t, "the version", claim(t, g.client("b"), "cg1").Version, 1)
	})
}

func TestAProfileOutsideTheContractIsRefused(t *testing.T) {
	onEachGateway(t, func(t *testing.T, g admin) {
		g.addPurchase("cg1", dryRun, "")
		for field, spoil := range map[string]func(*clientapi.Profile){
			"client.name":     func(p *clientapi.Profile) { p.Client.Name = strings.Repeat("名", 51) },
			"supported_types": func(p *clientapi.Profile) { p.SupportedTypes = nil },
			"nothing else":    func(p *clientapi.Profile) { p.SupportedTypes = append(p.SupportedTypes, "pay") },
			"purchase_mode":   func(p *clientapi.Profile) { p.Capabilities.PurchaseMode = "LIVE" },
			"schema_versions": func(p *clientapi.Profile) { p.Capabilities.SchemaVersions = []int{1, 0} },
		} {
			p := profile(live)
			spoil(&p)
			for _, err := range []error{errOf(g.client("a").Register(t.Context(), p)), errOf(g.client("a").Claim(t.Context(), "", p))} {
				refused(t, err, http.StatusUnprocessableEntity, clientapi.CodeInvalidClientProfile)
				mentions(t, fmt.Sprint(err), field)
			}
		}
		equal(t, "the refused client's name", g.name("a"), "")
	})
}

func TestAssignedTasksComeFirstAndGoToNoOtherClient(t *testing.T) {
	onEachGateway(t, func(t *testing.T, g admin) {
		collect := g.addCollect("cj1")
		g.addPurchase("anyones", live, "")
		g.addPurchase("for-b", live, "b")
		g.addPurchase("for-a", live, "a")
		a := g.client("a")
		for _, id := range []string{"for-a", "anyones"} {
			task := claim(t, a, id)
			equal(t, "the task", fmt.Sprint(task.Type, " ", task.Mode, " ", string(task.Payload)), "purchase live "+payload)
			must(a.SubmitResult(t.Context(), id, id, bought(1, id)))
		}
		task := claim(t, a, collect)
		equal(t, "the task", fmt.Sprint(task.Type, " ", task.Mode, " ", string(task.Payload)), `collect dry_run {"goods_id":"737"}`)
		claim(t, a, "")
		claim(t, g.client("b"), "for-b")
	})
}

func TestCapabilitiesNarrowWhatAClientGetsAndNeverChangeATask(t *testing.T) {
	onEachGateway(t, func(t *testing.T, g admin) {
		a := g.client("a")
		g.addPurchase("real", live, "a")
		claimAs(t, a, "", profile(dryRun), "")
		claimAs(t, a, "", profile(""), "")
		claimAs(t, a, "", profile(live, clientapi.TypeCollect), "")
		claimAs(t, a, "r1", profile(live), "real")
		claimAs(t, a, "r1", profile(dryRun), "")
		must(a.SubmitResult(t.Context(), "real", "k", bought(1, "o1")))

		g.addCollect("cj1")
		claimAs(t, a, "", profile(live, clientapi.TypePurchase), "")
		for _, mode := range []orderqueue.Mode{live, dryRun} {
			g.addPurchase(string(mode), dryRun, "")
			equal(t, "the mode", claimAs(t, a, "", profile(mode), string(mode)).Mode, dryRun)
			must(a.SubmitFailure(t.Context(), string(mode), string(mode), failure(1, clientapi.FailureFailed)))
		}
	})
}

func TestARepeatedClaimGetsTheSameTaskAndNeverASecond(t *testing.T) {
	onEachGateway(t, func(t *testing.T, g admin) {
		a := g.client("a")
		g.addPurchase("cg1", live, "")
		first, second := g.addCollect("cj1"), g.addCollect("cj2")
		for range 2 {
			equal(t, "the version", claimAs(t, a, "r1", profile(live), "cg1").Version, 1)
			claimAs(t, a, "r2", profile(live), first)
		}
		must(a.SubmitResult(t.Context(), "cg1", "k1", bought(1, "o1")))
		must(a.SubmitResult(t.Context(), first, "k2", collected(`{}`)))
		claimAs(t, a, "r1", profile(live), "")
		claimAs(t, a, "r2", profile(live), "")
		claimAs(t, g.client("b"), "r1", profile(live), second)
	})
}

func TestARepeatedClaimDoesNotGetAPurchaseThatWentToAnotherClient(t *testing.T) {
	onEachGateway(t, func(t *testing.T, g admin) {
		g.addPurchase("cg1", live, "")
		claimAs(t, g.client("a"), "r1", profile(live), "cg1")
		g.release("cg1")
		claimAs(t, g.client("a"), "r1", profile(live), "")
		equal(t, "the version", claim(t, g.client("b"), "cg1").Version, 2)
		claimAs(t, g.client("a"), "r1", profile(live), "")
	})
}

func TestClientsThatClaimAtOnceNeverShareATask(t *testing.T) {
	onEachGateway(t, func(t *testing.T, g admin) {
		g.addPurchase("cg1", live, "")
		want := map[string]int{"cg1": 1, g.addCollect("cj1"): 1, g.addCollect("cj2"): 1}
		var clients []clientapi.Gateway
		for i := range 8 {
			clients = append(clients, g.client(fmt.Sprint("c", i)))
		}
		equal(t, "the tasks", fmt.Sprint(claimAtOnce(t, "", clients)), fmt.Sprint(want))
	})
}

// claimAtOnce counts how often each task was returned.
func claimAtOnce(t *testing.T, requestID string, clients []clientapi.Gateway) map[string]int {
	var (
		wg  sync.WaitGroup
		mu  sync.Mutex
		got = map[string]int{}
	)
	for _, c := range clients {
		wg.Go(func() {
			task, err := c.Claim(t.Context(), requestID, profile(live))
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				t.Error(err)
			} else if task != nil {
				got[task.ID]++
			}
		})
	}
	wg.Wait()
	return got
}

func TestAKeyGetsOneReceiptAndRefusesOtherContent(t *testing.T) {
	onEachGateway(t, func(t *testing.T, g admin) {
		a, ctx := g.client("a"), t.Context()
		g.addPurchase("cg1", live, "")
		collect := g.addCollect("cj1")
		claim(t, a, "cg1")
		claim(t, a, collect)

		doubt := must(a.SubmitFailure(ctx, "cg1", "k1", failure(1, clientapi.FailureManualReview)))
		result := must(a.SubmitResult(ctx, "cg1", "k2", bought(1, "o1")))
		equal(t, "the failure's task status", doubt.TaskStatus, "needs_human")
		equal(t, "the receipts", doubt.ResultID != "" && result.ResultID != doubt.ResultID && !result.AcceptedAt.IsZero(), true)
		equal(t, "the failure's second receipt", must(a.SubmitFailure(ctx, "cg1", "k1", failure(1, clientapi.FailureManualReview))), doubt)
		equal(t, "the result's second receipt", must(a.SubmitResult(ctx, "cg1", "k2", bought(1, "o1"))), result)

		for _, err := range []error{
			errOf(a.SubmitResult(ctx, "cg1", "k2", bought(1, "o2"))),
			errOf(a.SubmitResult(ctx, collect, "k2", bought(1, "o1"))),
			errOf(a.SubmitResult(ctx, "cg1", "k1", bought(1, "o1"))),
			errOf(a.SubmitFailure(ctx, "cg1", "k1", failure(1, clientapi.FailureFailed))),
		} {
			refused(t, err, http.StatusConflict, clientapi.CodeIdempotencyConflict)
		}
		refused(t, errOf(a.SubmitResult(ctx, "cg1", "", bought(1, "o1"))), http.StatusBadRequest, clientapi.CodeInvalidKey)
		equal(t, "the number of submissions", len(g.submissions("cg1")), 2)
	})
}

func TestEveryClientThatHadATaskIsHeardAndNoOther(t *testing.T) {
	onEachGateway(t, func(t *testing.T, g admin) {
		a, b, ctx := g.client("a"), g.client("b"), t.Context()
		g.addPurchase("cancelled", live, "")
		claim(t, a, "cancelled")
		g.cancel("cancelled")
		g.addPurchase("moved", live, "")
		claim(t, a, "moved")
		g.release("moved")
		claim(t, b, "moved")

		must(a.SubmitFailure(ctx, "cancelled", "k1", failure(1, clientapi.FailureCancelled)))
		must(a.SubmitResult(ctx, "cancelled", "k2", bought(1, "o1")))
		must(a.SubmitFailure(ctx, "moved", "k3", failure(1, clientapi.FailureRetryWait)))
		must(b.SubmitResult(ctx, "moved", "k4", bought(2, "o2")))
		must(a.SubmitResult(ctx, "moved", "k4", bought(1, "o3"))) // a key is one client's own
		kept := g.submissions("moved")
		equal(t, "the submissions", len(g.submissions("cancelled"))+len(kept), 5)
		mentions(t, kept[2].ClientID+" "+string(kept[2].Body), "a {", "o3")

		for _, id := range []string{"cancelled", g.addCollect("cj1")} {
			refused(t, errOf(b.SubmitResult(ctx, id, "k5", bought(1, "o4"))), http.StatusForbidden, clientapi.CodeTaskNotAssigned)
			refused(t, errOf(b.SubmitFailure(ctx, id, "k5", failure(1, clientapi.FailureFailed))), http.StatusForbidden, clientapi.CodeTaskNotAssigned)
		}
		for _, id := range []string{"nothing", "cj1~999", "a/b", "任务\x00"} {
			refused(t, errOf(b.SubmitResult(ctx, id, "k5", bought(1, "o4"))), http.StatusNotFound, clientapi.CodeTaskNotFound)
		}
	})
}

func TestNoFailureHandsALivePurchaseOutAgain(t *testing.T) {
	onEachGateway(t, func(t *testing.T, g admin) {
		a := g.client("a")
		for status, want := range map[clientapi.FailureStatus]string{
			clientapi.FailureRetryWait: "needs_human", clientapi.FailureManualReview: "needs_human",
			clientapi.FailureFailed: "failed", clientapi.FailureCancelled: "failed",
		} {
			id := string(status)
			g.addPurchase(id, live, "")
			claim(t, a, id)
			refused(t, errOf(a.SubmitFailure(t.Context(), id, id, failure(1, "done"))), http.StatusBadRequest, clientapi.CodeInvalidBody)
			equal(t, "the status after "+id, must(a.SubmitFailure(t.Context(), id, id, failure(1, status))).TaskStatus, want)
			claim(t, a, "")
			claim(t, g.client("b"), "")
		}
	})
}

func TestACollectMayLackPricesAndTheShopsNameButNotMisstateThem(t *testing.T) {
	onEachGateway(t, func(t *testing.T, g admin) {
		a, id := g.client("a"), g.addCollect("cj1")
		claim(t, a, id)
		for data, field := range map[string]string{
			`null`:                                   "pdd_data",
			`{"price_granularity":"size"}`:           "price_granularity",
			`{"skus":[{},{"price_cent":4.7}]}`:       "skus[1].price_cent",
			`{"skus":[{"list_price_cent":"19.90"}]}`: "list_price_cent",
		} {
			_, err := a.SubmitResult(t.Context(), id, "k", collected(data))
			refused(t, err, http.StatusUnprocessableEntity, clientapi.CodeInvalidResult)
			mentions(t, fmt.Sprint(err), field)
		}
		for _, data := range []string{
			`{"shop_name":"旗舰店","price_granularity":"sku","skus":[{"price_cent":470,"list_price_cent":1990}]}`,
			`{"shop_name":"","price_granularity":"color","skus":[{"price_cent":null,"raw_price":null,"list_price_cent":null,"price_observed_at":{}}]}`,
			`{"price_granularity":"color","skus":[]}`,
		} {
			must(a.SubmitResult(t.Context(), id, data, collected(data)))
		}
		equal(t, "the number of submissions", len(g.submissions(id)), 3)
		mentions(t, string(g.submissions(id)[0].Body), "旗舰店")
	})
}
