package orderhttp_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

func (r *rig) cancelled(id string) {
	must(r.queue.Submit(r.t.Context(), order(id)))
	must(r.queue.Cancel(r.t.Context(), id))
}

func TestARedactionTakesAsManyRequestsAsItNeeds(t *testing.T) {
	r := newRig(t, orderqueue.Config{})
	must(r.queue.Submit(t.Context(), order("open")))
	for i := range 250 {
		r.cancelled(fmt.Sprint("t-", i))
	}
	r.refused("POST /api/redact", `{}`, http.StatusUnprocessableEntity, 1002, "task_id")
	r.refused("POST /api/redact", `{"account":"","updated_before":"2999-01-01T00:00:00Z"}`, http.StatusUnprocessableEntity, 1002, "account")
	r.refused("POST /api/redact", `{"acount":"a","updated_before":"2999-01-01T00:00:00Z"}`, http.StatusUnprocessableEntity, 1002, "acount")
	r.refused("POST /api/redact", `{"task_id":"open"}`, http.StatusConflict, 6003, "is queued")

	done := must(r.client.Redact(t.Context(), orderqueue.Redaction{UpdatedBefore: time.Now().Add(time.Hour)}))
	if got := fmt.Sprint(done, r.calls.Load()); got != "{250 1 [{open task open is queued}] 0} 2" {
		t.Errorf("the outcome and the count of requests are %s", got)
	}
	if task := must(r.client.Get(t.Context(), "t-0")); task.RedactedAt.IsZero() {
		t.Errorf("the task is %+v", task)
	}
}

func TestAFollowerWhoseEventsWerePrunedIsToldSo(t *testing.T) {
	now := time.Now()
	r := newRig(t, orderqueue.Config{Now: func() time.Time { return now }, Retention: orderqueue.Retention{Events: time.Hour}})
	r.cancelled("old")
	now = now.Add(2 * time.Hour)
	if err := r.queue.Prune(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.refused("GET /api/events?after=1", "", http.StatusGone, 6009, "pruned")
	for _, err := range r.client.Follow(t.Context(), orderqueue.EventFilter{After: 1}) {
		if !errors.Is(err, orderqueue.ErrEventsPruned) {
			t.Fatalf("got %v", err)
		}
	}
	page := must(r.client.Events(t.Context(), orderqueue.EventFilter{SkipPruned: true, Wait: time.Minute}))
	if len(page.Items) != 0 || page.Next != 2 || page.PrunedThrough != 2 {
		t.Errorf("the page is %+v", page)
	}
}
