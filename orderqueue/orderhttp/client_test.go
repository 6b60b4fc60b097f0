package orderhttp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

// step is a method's name and its arguments after the context.
type step []any

// on calls the method, and returns its results with the error as a code.
func (s step) on(ctx context.Context, receiver any) (results []any, code orderqueue.Code) {
	args := []reflect.Value{reflect.ValueOf(ctx)}
	for _, arg := range s[1:] {
		args = append(args, reflect.ValueOf(arg))
	}
	out := reflect.ValueOf(receiver).MethodByName(s[0].(string)).Call(args)
	if err, _ := out[len(out)-1].Interface().(error); err != nil {
		if refusal, ok := errors.AsType[*orderqueue.Error](err); ok {
			return nil, refusal.Code
		}
		return []any{err.Error()}, -1
	}
	return []any{out[0].Interface()}, 0
}

func TestTheClientAnswersAsTheQueueDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		direct, remote := newRig(t, orderqueue.Config{}), newRig(t, orderqueue.Config{})
		tokyo := time.Now().Add(time.Hour + time.Microsecond).In(time.FixedZone("", 9*3600))
		full := orderqueue.Request{
			ID: "a:1", Site: "楽天", Intent: json.RawMessage(`{"n":9007199254740993,"s":"<&>"}`), Priority: -2, Mode: orderqueue.ModeLive,
			Account: "a&b, c", AssignedWorker: "w1", ExpiresAt: tokyo, Metadata: map[string]string{"k": "\"v\"\n"},
		}
		claim := orderqueue.Claim{TaskID: "a:1", WorkerID: "w1", ClaimID: "c1"}
		lease := orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: "c1", Site: "楽天", Account: "a&b, c", Mode: orderqueue.ModeLive}
		facts := orderqueue.Facts{SiteOrderID: "o+1", PayableYen: new(int64(0)), OrderedAt: tokyo, Detail: "x\x00\xff" + strings.Repeat("長", 1<<22)}
		dollars := orderqueue.Money{Minor: 1250, Currency: "USD"}
		third, fourth := orderqueue.Claim{TaskID: "h", WorkerID: "w3", ClaimID: "c3"}, orderqueue.Claim{TaskID: "h", WorkerID: "w3", ClaimID: "c4"}
		const wait = "time passes"
		called := map[string]bool{}
		for i, c := range []struct {
			code orderqueue.Code
			step step
		}{
			{0, step{"Health"}},
			{0, step{"Submit", full}},
			{0, step{"Submit", full}},
			{6007, step{"Submit", order("a:1")}},
			{1002, step{"Submit", orderqueue.Request{ID: "x", Site: "s\xff", Intent: []byte("{}")}}},
			{1002, step{"Submit", orderqueue.Request{ID: "x", Site: "s", Intent: []byte("{")}}},
			{1005, step{"Submit", orderqueue.Request{ID: "x", Site: "s", Intent: fmt.Appendf(nil, `{"a":"%070000d"}`, 0)}}},
			{0, step{"Submit", order("b")}},
			{0, step{"Get", "b"}},
			{6001, step{"Get", "c"}},
			{1002, step{"Get", ""}},
			{1002, step{"Get", "lease"}},
			{0, step{"Register", orderqueue.Registration{WorkerID: "w1", Sites: []string{"楽天"}, Account: "a&b, c", NotReady: "signed out"}}},
			{0, step{"Pause", "other"}},
			{0, step{"Lease", lease}},
			{0, step{"Lease", orderqueue.LeaseRequest{WorkerID: "w2"}}},
			{0, step{"Renew", claim}},
			{0, step{"Permit", orderqueue.PermitRequest{Claim: claim, RequestID: "r1"}}},
			{6008, step{"Permit", orderqueue.PermitRequest{Claim: claim, RequestID: "r2"}}},
			{0, step{"Health"}},
			{0, step{"Report", orderqueue.Report{Claim: claim, State: orderqueue.StateOrdered, Facts: facts, Result: []byte(`[null]`)}}},
			{0, step{"Report", orderqueue.Report{
				Claim: claim, State: orderqueue.StateShipped, Facts: orderqueue.Facts{Payable: dollars}, Accepted: true,
				SuspectOrders: []string{"o2"}, SuspectDetails: []orderqueue.Suspect{{Number: "o2", PlacedAt: tokyo, Total: dollars, Lines: []string{"1 x tea"}}},
				Shipments: []orderqueue.Shipment{{Carrier: "ヤマト", TrackingNumber: "1-2"}},
			}}},
			{0, step{"Report", orderqueue.Report{Claim: claim, State: orderqueue.StateShipped}}},
			{0, step{"Get", "a:1"}}, // no list keeps the suspects, and an empty one ends them
			{0, step{"Report", orderqueue.Report{Claim: claim, State: orderqueue.StateShipped, SuspectOrders: []string{}, Facts: orderqueue.Facts{Payable: orderqueue.Yen(5)}}}},
			{0, step{"Get", "a:1"}},
			{1002, step{"Report", orderqueue.Report{Claim: claim, State: orderqueue.StateShipped, Facts: orderqueue.Facts{Payable: dollars, PayableYen: new(int64(1250))}}}},
			{6003, step{"Cancel", "a:1"}},
			{6003, step{"CancelWith", orderqueue.Cancellation{TaskID: "b", Revision: 9}}},
			{0, step{"Cancel", "b"}},
			{0, step{wait}},
			{6002, step{"Renew", claim}},
			{0, step{"Wait", "a:1"}},
			{0, step{"Reclaim", orderqueue.Claim{TaskID: "a:1", WorkerID: "w1"}}},
			{0, step{wait}},
			{0, step{"Resolve", orderqueue.Resolution{TaskID: "a:1", Decision: orderqueue.DecisionOrdered, LeaseCount: 2, Actor: "ops", Note: "seen"}}},
			{0, step{"Resume", "other"}},
			{0, step{"List", orderqueue.Filter{Paging: orderqueue.Paging{Limit: 1, Offset: 1}}}},
			{0, step{"List", orderqueue.Filter{Statuses: []orderqueue.Status{"succeeded", "stale"}, Account: "a&b, c", SiteOrderID: "o+1", OrderedSince: tokyo}}},
			{0, step{"List", orderqueue.Filter{OrderedUntil: tokyo}}},
			{0, step{"WorkerTasks", orderqueue.WorkerTaskFilter{WorkerID: "w1", Leased: true}}},
			{1004, step{"WorkerTasks", orderqueue.WorkerTaskFilter{WorkerID: "w9"}}},
			{0, step{"Raise", orderqueue.Notice{Kind: orderqueue.AlertOrphanOrder, Subject: "o2", Message: "m"}}},
			{0, step{"Raise", orderqueue.Notice{Kind: orderqueue.AlertOrderDrift, Subject: "none", Ended: true}}},
			{0, step{"Acknowledge", int64(1)}},
			{1004, step{"Acknowledge", int64(99)}},
			{0, step{"Alerts", orderqueue.AlertFilter{All: true}}},
			{0, step{"Submit", orderqueue.Request{
				ID: "h", Site: "bank", Intent: []byte("{}"), Kind: "payout", NotBefore: time.Now(), Hold: &orderqueue.Hold{RequestedBy: "one", Reason: "large"},
			}}},
			{1002, step{"Submit", orderqueue.Request{ID: "x", Site: "bank", Intent: []byte("{}"), Hold: &orderqueue.Hold{}}}},
			{6003, step{"Approve", orderqueue.Approval{TaskID: "h", Actor: "One"}}},
			{0, step{"Approve", orderqueue.Approval{TaskID: "h", Actor: "two", Note: "fine", Revision: 2}}},
			{0, step{"Lease", orderqueue.LeaseRequest{WorkerID: "w3", ClaimID: "c3", DueLooks: true}}},
			{0, step{"Report", orderqueue.Report{Claim: third, Outcome: "failed", NoOrder: true, Retry: true, AfterSeconds: 1.5, MaxAttempts: 2}}},
			{0, step{wait}},
			{0, step{"Lease", orderqueue.LeaseRequest{WorkerID: "w3", ClaimID: "c4"}}},
			{6008, step{"Permit", orderqueue.PermitRequest{Claim: fourth, RequestID: "r1"}}},
			{0, step{"Permit", orderqueue.PermitRequest{Claim: fourth, RequestID: "r1", Kind: "payout"}}},
			{0, step{"Report", orderqueue.Report{Claim: fourth, Outcome: "needs_human", Look: orderqueue.LookAbsent, ReleaseAbsent: true, StepTaken: true, StepSkipped: true}}},
			{0, step{"Get", "h"}},
			{6003, step{"Redact", orderqueue.Redaction{TaskID: "h"}}},
			{0, step{"Redact", orderqueue.Redaction{TaskID: "b", Actor: "ops"}}},
			{0, step{"Redact", orderqueue.Redaction{Account: "a&b, c", UpdatedBefore: tokyo, Limit: 1}}},
			{0, step{"Get", "b"}},
			{0, step{"SignOff", "w3"}},
			{0, step{"Workers"}},
			{0, step{"Events", orderqueue.EventFilter{After: 1, Limit: 500}}},
		} {
			if c.step[0] == wait {
				time.Sleep(leaseTTL)
				continue
			}
			called[c.step[0].(string)] = true
			want, wantCode := c.step.on(t.Context(), direct.queue)
			got, code := c.step.on(t.Context(), remote.client)
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || code != c.code || wantCode != c.code {
				t.Errorf("step %d, %s: the queue's code is %d and the client's %d, want %d\n%.2000s", i, c.step[0], wantCode, code, c.code, diff)
			}
		}
		for method := range reflect.TypeFor[*orderhttp.Client]().Methods() {
			if !called[method.Name] && !slices.Contains([]string{"Close", "Follow", "Status"}, method.Name) {
				t.Errorf("%s is not compared", method.Name)
			}
		}
	})
}

func TestALostAnswerToASubmitMakesNoSecondTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, orderqueue.Config{})
		r.lose.Store(2)
		if receipt := must(r.client.Submit(t.Context(), order(""))); !receipt.Created || r.tasks() != 1 {
			t.Errorf("created %v, with %d tasks", receipt.Created, r.tasks())
		}

		r.lose.Store(5)
		receipt, err := r.client.Submit(t.Context(), order(""))
		if _, refused := errors.AsType[*orderqueue.Error](err); err == nil || refused {
			t.Fatalf("got %v, want an error that leaves the outcome open", err)
		}
		if again := must(r.client.Submit(t.Context(), order(receipt.ID))); again.Created || r.tasks() != 2 {
			t.Errorf("under the id that came with the error: created %v, with %d tasks", again.Created, r.tasks())
		}
	})
}

func TestALostAnswerToALeaseOrAPermitGetsTheSameOneAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, orderqueue.Config{})
		must(r.client.Submit(t.Context(), order("t")))
		r.lose.Store(1)
		if lease := must(r.client.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w", ClaimID: "c"})); lease == nil || lease.LeaseCount != 1 {
			t.Fatalf("got %+v", lease)
		}
		r.lose.Store(1)
		asked := time.Now()
		grant := must(r.client.Permit(t.Context(), orderqueue.PermitRequest{Claim: orderqueue.Claim{TaskID: "t", WorkerID: "w", ClaimID: "c"}, RequestID: "r"}))
		if !grant.GrantedAt.Equal(asked.Truncate(time.Microsecond)) {
			t.Errorf("granted at %v, first asked at %v", grant.GrantedAt, asked)
		}
		if health := must(r.client.Health(t.Context())); health.OpenAlerts != 0 {
			t.Errorf("somebody was called: %+v", health.Alerts)
		}
	})
}

func TestWhatIsUnsafeToRepeatIsSentOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, s := range []step{
			{"Lease", orderqueue.LeaseRequest{WorkerID: "w"}},
			{"Reclaim", orderqueue.Claim{TaskID: "t", WorkerID: "w"}},
			{"Resolve", orderqueue.Resolution{TaskID: "t", Decision: orderqueue.DecisionRetry, Actor: "ops", Note: "n"}},
			{"Resume", ""},
		} {
			r := newRig(t, orderqueue.Config{})
			r.lose.Store(1)
			if _, code := s.on(t.Context(), r.client); code != -1 || r.calls.Load() != 1 {
				t.Errorf("%s: code %d after %d calls", s[0], code, r.calls.Load())
			}
		}
	})
}

func TestWaitOutlastsAnOutageAndReturnsWhenTheTaskEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, orderqueue.Config{})
		must(r.queue.Submit(t.Context(), order("t")))
		var ended time.Time
		go func() {
			time.Sleep(time.Second)
			r.down.Store(true)
			time.Sleep(10 * time.Minute)
			r.down.Store(false)
			time.Sleep(10 * time.Second)
			ended = time.Now()
			must(r.queue.Cancel(t.Context(), "t"))
		}()
		if task := must(r.client.Wait(t.Context(), "t")); task.Status != orderqueue.StatusCancelled || time.Since(ended) != 0 {
			t.Errorf("%s, %v after it ended", task.Status, time.Since(ended))
		}

		must(r.queue.Submit(t.Context(), order("u")))
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := r.client.Wait(ctx, "u"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestFollowYieldsEachEventOnceFromASavedCursor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, orderqueue.Config{})
		const total = 60
		go func() {
			for i := range total {
				must(r.queue.Submit(t.Context(), order(fmt.Sprint("t", i))))
				r.down.Store(i%20 > 14 && i < total-1)
				r.lose.Store(int32(i % 2))
				time.Sleep(time.Duration(i%3) * time.Second)
			}
		}()
		var cursor int64
		for seen := 0; seen < total; {
			for event, err := range r.client.Follow(t.Context(), orderqueue.EventFilter{After: cursor, Limit: 3}) {
				if err != nil || event.TaskID != fmt.Sprint("t", seen) {
					t.Fatalf("event %d is %+v: %v", seen, event, err)
				}
				if cursor, seen = event.Seq, seen+1; seen%10 == 0 {
					break // in the middle of a page, as a crash would
				}
			}
		}
		time.Sleep(time.Minute)
	})
}

func TestFollowEndsWithAnErrorThatARepeatCannotMend(t *testing.T) {
	client := must(orderhttp.NewClient(orderhttp.ClientConfig{URL: "http://127.0.0.1", Token: "wrong", Transport: newRig(t, orderqueue.Config{})}))
	var errs []error
	for _, err := range client.Follow(t.Context(), orderqueue.EventFilter{}) {
		errs = append(errs, err)
	}
	if len(errs) != 1 || !errors.Is(errs[0], orderqueue.ErrUnauthorized) {
		t.Errorf("got %v", errs)
	}
}
