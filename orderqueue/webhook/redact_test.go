package webhook_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

func (r *rig) cancelled(id string) {
	req := request(id)
	req.Metadata = map[string]string{"for": "Hanako"}
	must(r.queue.Submit(r.t.Context(), req))
	must(r.queue.Cancel(r.t.Context(), id))
}

func (r *rig) bodiesWithText() (taskIDs []string) {
	err := r.db.NewRaw("SELECT DISTINCT task_id FROM webhook_deliveries WHERE body LIKE '%Hanako%'").Scan(r.t.Context(), &taskIDs)
	return must(taskIDs, err)
}

// distantQueue is a queue in another process, which calls no OnRedact here.
type distantQueue struct{ webhook.Queue }

func TestBodiesLoseTheirTextWhenAnotherGatewayRedacts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, openSQLite(t))
		d := must(webhook.New(t.Context(), distantQueue{r.queue}, r.db, webhook.Config{Endpoints: []webhook.Endpoint{endpoint("shop")}, Transport: r.receiver}))
		ctx, stop := context.WithCancel(t.Context())
		defer synctest.Wait()
		defer stop()
		go func() { _ = d.Run(ctx) }()
		r.cancelled("gone")
		r.cancelled("kept")
		time.Sleep(time.Minute)

		must(r.queue.Redact(ctx, orderqueue.Redaction{TaskID: "gone"}))
		time.Sleep(time.Minute)
		if left, told := r.bodiesWithText(), r.got("shop", orderqueue.EventRedacted); len(left) != 1 || left[0] != "kept" || len(told) != 1 {
			t.Errorf("the text is in the bodies of %v, and the receiver was told %d times", left, len(told))
		}
	})
}

func TestTextThatAReceiverQuotedInItsRefusalIsRedactedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, openSQLite(t))
		r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
			r.mu.Lock()
			defer r.mu.Unlock()
			var name string
			if task := r.calls[len(r.calls)-1].Data.Task; task != nil {
				name = task.Metadata["for"]
			}
			http.Error(w, "unknown customer "+name, http.StatusUnprocessableEntity)
		})
		r.start(webhook.Config{MaxAttempts: 1}).cancelled("gone")
		time.Sleep(time.Minute)

		must(r.queue.Redact(t.Context(), orderqueue.Redaction{TaskID: "gone"}))
		for place, kept := range map[string]any{
			"deliveries": r.list(webhook.StatusDead), "alerts": r.deadAlerts(),
			"events": must(r.queue.Events(t.Context(), orderqueue.EventFilter{})),
		} {
			if text := string(must(json.Marshal(kept))); strings.Contains(text, "Hanako") || !strings.Contains(text, "HTTP 422") {
				t.Errorf("the %s must have the status and not the text: %.600s", place, text)
			}
		}
		if left := r.bodiesWithText(); len(left) > 0 {
			t.Errorf("the text is in the bodies of %q", left)
		}
	})
}

func TestAnEndpointWhoseEventsWerePrunedIsToldSoAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, openSQLite(t))
		r.queue = must(orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{Retention: orderqueue.Retention{Events: time.Hour}}))
		r.start(webhook.Config{}).stop()
		r.cancelled("missed")
		time.Sleep(2 * time.Hour)
		if err := r.queue.Prune(t.Context()); err != nil {
			t.Fatal(err)
		}

		r.start(webhook.Config{Endpoints: []webhook.Endpoint{endpoint("shop"), endpoint("new")}})
		time.Sleep(time.Minute)
		r.submit("next")
		time.Sleep(time.Minute)
		alerts := r.got("shop", orderqueue.EventAlertRaised)
		if len(alerts) != 1 || alerts[0].Data.Alert.Kind != orderqueue.AlertEventsMissed || alerts[0].Data.Alert.Subject != "shop" {
			t.Errorf("the alerts are %+v", alerts)
		}
		if got := r.submitted(); len(got) != 1 || got[0].TaskID != "next" {
			t.Errorf("the submits are %+v", got)
		}
	})
}
