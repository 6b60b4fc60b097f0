//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

const webhookSecret = "whsec_YW4gZXhhbXBsZSwgbm90IGEgcmVhbCBzZWNyZXQhISE="

// hooked is a gateway process that can be restarted, and the receiver of its webhooks.
type hooked struct {
	*testing.T
	dir        string
	env        []string
	gateway    *process
	orders     *orderhttp.Client
	deliveries *webhook.Client

	mu sync.Mutex
	// taken counts the 200s by webhook-id, and ids holds the id that each Seq came under.
	taken map[string]int
	ids   map[int64]string
}

// newHooked verifies each call, and then lets answer choose its status. It calls
// answer under h.mu.
func newHooked(t *testing.T, answer func(w http.ResponseWriter) int) *hooked {
	h := &hooked{T: t, dir: t.TempDir(), taken: map[string]int{}, ids: map[int64]string{}}
	verifier, err := standardwebhooks.NewWebhook(webhookSecret)
	must(t, err)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the gateway died while sending
		}
		var payload webhook.Payload
		if err := verifier.Verify(body, r.Header); err != nil || json.Unmarshal(body, &payload) != nil {
			t.Errorf("%s does not verify: %v", body, err)
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		id := r.Header.Get("webhook-id")
		if earlier, seen := h.ids[payload.Seq]; seen && earlier != id {
			t.Errorf("event %d came as %s and as %s", payload.Seq, earlier, id)
		}
		h.ids[payload.Seq] = id
		if status := answer(w); status == http.StatusOK {
			h.taken[id]++
		} else {
			w.WriteHeader(status)
		}
	}))
	t.Cleanup(receiver.Close)
	h.env = []string{
		"RAKUTEN_API_TOKEN=" + token, "RAKUTEN_GATEWAY_PORT=0", "RAKUTEN_WEBHOOK_URL=" + receiver.URL, "RAKUTEN_WEBHOOK_SECRET=" + webhookSecret,
		"RAKUTEN_WEBHOOK_BASE_BACKOFF_SECONDS=0.01", "RAKUTEN_WEBHOOK_MAX_BACKOFF_SECONDS=0.05", "RAKUTEN_WEBHOOK_MAX_ATTEMPTS=100",
	}
	return h
}

func (h *hooked) start() {
	h.Helper()
	h.gateway = spawn(h.T, h.dir, h.env, "order-gateway")
	cfg := orderhttp.ClientConfig{URL: h.gateway.awaitURL(), Token: token, MaxAttempts: 1}
	var err error
	h.orders, err = orderhttp.NewClient(cfg)
	must(h.T, err)
	h.deliveries, err = webhook.NewClient(cfg)
	must(h.T, err)
}

func (h *hooked) submit(n int) error {
	_, err := h.orders.Submit(h.Context(), orderqueue.Request{ID: fmt.Sprint("po-", n), Site: "shop", Intent: json.RawMessage(`{}`)})
	return err
}

// awaitAll waits until the log's events are all delivered, checks that they and no
// others arrived, and returns how many were taken more than once.
func (h *hooked) awaitAll(events int) (repeated int) {
	h.Helper()
	eventually(h.T, "every delivery", func() bool {
		page, err := h.deliveries.List(h.Context(), webhook.Filter{Status: webhook.StatusDelivered, Paging: orderqueue.Paging{Limit: 1}})
		return err == nil && page.Total >= events
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	logged := 0
	for event, err := range h.orders.Follow(h.Context(), orderqueue.EventFilter{}) {
		must(h.T, err)
		if times := h.taken[webhook.MessageID(event)]; times == 0 {
			h.Errorf("event %d never arrived", event.Seq)
		} else if times > 1 {
			repeated++
		}
		if logged++; logged == events {
			break
		}
	}
	if len(h.ids) != events {
		h.Errorf("%d events arrived, and the log has %d", len(h.ids), events)
	}
	return repeated
}

func TestAThousandWebhooksArriveThoughHalfTheCallsFailAndTheGatewayIsKilled(t *testing.T) {
	t.Parallel()
	const events = 1000
	coin, dice := rand.New(rand.NewPCG(6, 1)), rand.New(rand.NewPCG(6, 2))
	h := newHooked(t, func(http.ResponseWriter) int {
		return []int{http.StatusOK, http.StatusInternalServerError}[coin.IntN(2)]
	})
	kills := 0
	for next := 0; next < events; kills++ {
		h.start()
		// The kill lands a moment after some submit, while later ones and deliveries are under way.
		gateway, last, delay := h.gateway, next+20+dice.IntN(160), time.Duration(dice.IntN(10_000))*time.Microsecond
		for ; next < events; next++ {
			if next == last {
				time.AfterFunc(delay, gateway.kill)
			}
			if err := h.submit(next); err != nil {
				if next < last {
					t.Fatal(err)
				}
				break
			}
		}
		gateway.kill()
	}
	h.start()
	repeated := h.awaitAll(events)
	t.Logf("%d kills; %d events were taken more than once", kills, repeated)
}

func TestAWebhookSurvivesAKillAfterItsCommitAndOneAfterIts200(t *testing.T) {
	t.Parallel()
	answer := func(http.ResponseWriter) int { return http.StatusServiceUnavailable }
	h := newHooked(t, func(w http.ResponseWriter) int { return answer(w) })
	h.start()
	must(t, h.submit(1))
	h.gateway.kill()

	// The gateway reads the answer's body before it records the attempt, so it is
	// killed with the 200 in hand and not yet in its database.
	answered, killed := make(chan struct{}), make(chan struct{})
	h.mu.Lock()
	answer = func(w http.ResponseWriter) int {
		if http.NewResponseController(w).Flush() == nil {
			answer = func(http.ResponseWriter) int { return http.StatusOK }
			close(answered)
			<-killed
		}
		return http.StatusOK
	}
	h.mu.Unlock()
	h.start()
	<-answered
	h.gateway.kill()
	close(killed)

	h.start()
	if repeated := h.awaitAll(1); repeated != 1 {
		t.Error("the event was not sent again, although its 200 was never recorded")
	}
}
