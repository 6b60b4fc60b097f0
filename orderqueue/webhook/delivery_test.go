package webhook_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

func TestADeliveryIsTheFeedsEventSignedWithBothSecrets(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		ctx, shop := t.Context(), endpoint("shop")
		shop.Secrets, shop.Types = []string{secret("b"), secret("a")}, []orderqueue.EventType{orderqueue.EventSucceeded}
		r.start(webhook.Config{Endpoints: []webhook.Endpoint{shop}}).submit("po.1")
		claim := orderqueue.Claim{TaskID: "po.1", WorkerID: "w1"}
		must(r.queue.Lease(ctx, orderqueue.LeaseRequest{WorkerID: "w1"}))
		must(r.queue.Report(ctx, orderqueue.Report{
			Claim: claim, State: orderqueue.StatePaid, Terminal: true,
			Facts: orderqueue.Facts{SiteOrderID: "A-1", Detail: `注文 '?0' \ <b>`}, Result: json.RawMessage(`{"n":9007199254740993}`),
		}))
		eventually(t, "it is delivered", func() bool { return r.list(webhook.StatusDelivered).Total == 1 })

		c, feed := r.got("shop", orderqueue.EventSucceeded)[0], must(r.queue.Events(ctx, orderqueue.EventFilter{})).Items
		event := feed[len(feed)-1]
		if !reflect.DeepEqual(c.Event(), event) || c.id() != webhook.MessageID(event) || strings.Contains(c.id(), ".") {
			t.Errorf("%s is %s\nwant %+v", c.id(), c.body, event)
		}
		if body := string(c.body); !strings.Contains(body, "9007199254740993") || strings.Contains(body, "private") {
			t.Errorf("the body lacks the digits, or has the intent: %s", body)
		}
		if c.verify(secret("b")) != nil || c.verify(secret("c")) == nil || r.list("").Total != 1 {
			t.Errorf("signature %q; %d deliveries", c.header.Get("webhook-signature"), r.list("").Total)
		}
	})
}

func TestARolledBackEventIsNeverSent(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		store := must(ordersql.New(t.Context(), r.db))
		t.Cleanup(func() { store.Close() })
		r.queue = must(orderqueue.New(store, orderqueue.Config{}))
		r.start(webhook.Config{})
		changedMind := errors.New("changed my mind")
		for id, ending := range map[string]error{"rolled-back": changedMind, "committed": nil} {
			err := r.db.RunInTx(t.Context(), nil, func(ctx context.Context, tx bun.Tx) error {
				must(r.queue.SubmitIn(ctx, store.In(tx.Tx), request(id)))
				return ending
			})
			if !errors.Is(err, ending) {
				t.Fatal(err)
			}
		}
		r.submit("last")
		eventually(t, "two are delivered", func() bool { return r.list(webhook.StatusDelivered).Total >= 2 })
		if all := r.list("").Items; len(all) != 2 || all[0].TaskID != "last" || all[1].TaskID != "committed" || len(r.submitted()) != 2 {
			t.Errorf("deliveries = %+v", all)
		}
	})
}

func TestReplaySendsUnderTheSameIDAndEndsTheAlert(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		shop := endpoint("shop")
		shop.Types = []orderqueue.EventType{"task.*"}
		r.answerWith(refuse)
		r.start(webhook.Config{Endpoints: []webhook.Endpoint{shop}, MaxAttempts: 2, BaseBackoff: time.Millisecond})
		for i := range 3 {
			r.submit(fmt.Sprint("t", i))
		}
		eventually(t, "each has its alert", func() bool { return len(r.deadAlerts()) == 3 })

		const api, operator = "api-token-0123456789", "operator-token-0123456789"
		server := httptest.NewServer(must(webhook.NewHandler(r.Dispatcher, webhook.HandlerConfig{Tokens: webhook.Tokens{API: api, Operator: operator}})))
		defer server.Close()
		ctx := t.Context()
		caller := must(webhook.NewClient(webhook.ClientConfig{URL: server.URL, Token: api}))
		client := must(webhook.NewClient(webhook.ClientConfig{URL: server.URL, Token: operator}))
		dead := must(caller.List(ctx, webhook.Filter{Status: webhook.StatusDead}))
		if want := r.list(webhook.StatusDead); !reflect.DeepEqual(dead, want) {
			t.Fatalf("over HTTP: %+v\nwant %+v", dead, want)
		}
		older := must(caller.List(ctx, webhook.Filter{Endpoint: "shop", Paging: orderqueue.Paging{Before: dead.Items[0].ID, Limit: 1}}))
		if len(older.Items) != 1 || older.Items[0].ID != dead.Items[1].ID || older.Total != 3 {
			t.Errorf("the next page = %+v", older)
		}
		for want, err := range map[error]error{
			orderqueue.ErrForbidden: second(caller.Replay(ctx, dead.Items[0].ID)),
			orderqueue.ErrNotFound:  second(client.Replay(ctx, 999)),
			orderqueue.ErrInvalid:   second(client.List(ctx, webhook.Filter{Status: "lost"})),
		} {
			if !errors.Is(err, want) {
				t.Errorf("error = %v, want %v", err, want)
			}
		}
		malformed := httptest.NewRequest(http.MethodPost, fmt.Sprintf("%s/%d/replay", webhook.Prefix, dead.Items[0].ID), strings.NewReader("{"))
		malformed.Header.Set("Authorization", "Bearer "+operator)
		answer := httptest.NewRecorder()
		server.Config.Handler.ServeHTTP(answer, malformed)
		if answer.Code != http.StatusUnprocessableEntity || r.list(webhook.StatusDead).Total != 3 {
			t.Errorf("a replay with a malformed body = %d %s", answer.Code, answer.Body)
		}

		r.answerWith(nil)
		if d := must(client.Replay(ctx, dead.Items[0].ID)); d.Status != webhook.StatusPending || d.Attempts != 0 {
			t.Errorf("Replay = %+v", d)
		}
		eventually(t, "one alert has ended", func() bool { return len(r.deadAlerts()) == 2 && r.list(webhook.StatusDelivered).Total == 1 })
		if calls := r.submitted(); len(calls) != 7 || calls[6].id() != dead.Items[0].MessageID {
			t.Errorf("%d calls, the last as %s", len(calls), calls[len(calls)-1].id())
		}
		if none, rest := must(client.ReplayDead(ctx, "other")), must(client.ReplayDead(ctx, "")); none != 0 || rest != 2 {
			t.Errorf("replayed %d and %d, want 0 and 2", none, rest)
		}
		eventually(t, "all have arrived", func() bool { return len(r.deadAlerts()) == 0 && r.list(webhook.StatusDelivered).Total == 3 })
	})
}

func second[T any](_ T, err error) error { return err }

func TestGatewaysThatShareADatabaseSendEachEventOnce(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		for range 3 {
			r.start(webhook.Config{})
		}
		for i := range 300 {
			r.submit(fmt.Sprint("t", i))
		}
		eventually(t, "all are delivered", func() bool { return r.list(webhook.StatusDelivered).Total >= 300 })
		if rows, calls := r.list("").Total, len(r.submitted()); rows != 300 || calls != 300 {
			t.Errorf("%d rows and %d calls, want 300 of each", rows, calls)
		}
	})
}

func TestAnotherGatewayTakesOverAnAttemptWhoseSenderFroze(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		thaw := make(chan struct{})
		r.answerWith(func(w http.ResponseWriter, req *http.Request) { <-thaw; refuse(w, req) })
		r.start(webhook.Config{MaxAttempts: 1, Timeout: time.Minute}).submit("t1")
		stopFrozen := r.stop
		eventually(t, "the attempt began", func() bool { return len(r.submitted()) == 1 })
		r.answerWith(nil)
		r.start(webhook.Config{Now: func() time.Time { return time.Now().Add(2 * time.Minute) }})
		eventually(t, "it is delivered", func() bool { return r.list(webhook.StatusDelivered).Total == 1 })

		close(thaw)
		stopFrozen()
		if d := r.list("").Items[0]; d.Status != webhook.StatusDelivered || d.Attempts != 1 {
			t.Errorf("the old attempt overwrote the new: %+v", d)
		}
	})
}

func TestAnEndpointsAnswerIsBoundedAndItsRedirectNotFollowed(t *testing.T) {
	r := newRig(t, openSQLite(t))
	r.answerWith(func(w http.ResponseWriter, req *http.Request) {
		switch user, password, _ := req.BasicAuth(); {
		case user != "hook" || password != "hidden" || req.URL.RawQuery != "token=hidden":
			t.Errorf("%s came as %s:%s", req.URL, user, password)
		case req.URL.Path == "/moved":
			http.Redirect(w, req, "/elsewhere", http.StatusTemporaryRedirect)
		case req.URL.Path == "/dropped":
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(http.StatusBadGateway)
			for err := error(nil); err == nil; {
				_, err = w.Write([]byte(strings.Repeat("\x00\xff\x1b[2J\n注", 100)))
			}
		}
	})
	server := httptest.NewServer(r.receiver)
	t.Cleanup(server.Close)
	var logged strings.Builder
	cfg := webhook.Config{MaxAttempts: 1, Timeout: time.Hour, Transport: server.Client().Transport, Logger: slog.New(slog.NewTextHandler(&logged, nil))}
	want := map[string]string{"moved": "HTTP 307: redirects are not followed", "dropped": "no answer: ", "endless": "HTTP 502: [2J 注"}
	for name := range want {
		e := endpoint(name)
		e.URL, e.Types = "http://hook:hidden@"+server.Listener.Addr().String()+"/"+name+"?token=hidden", []orderqueue.EventType{"task.*"}
		cfg.Endpoints = append(cfg.Endpoints, e)
	}
	r.start(cfg).submit("t1")
	eventually(t, "all are dead", func() bool { return len(r.deadAlerts()) == 3 })
	r.stop()

	for _, d := range r.list("").Items {
		if !strings.HasPrefix(strings.Join(strings.Fields(d.LastError), " "), want[d.Endpoint]) || len(d.LastError) > 300 {
			t.Errorf("%s: %q", d.Endpoint, d.LastError)
		}
	}
	if shown := fmt.Sprint(logged.String(), r.list(""), r.deadAlerts(), cfg.Endpoints); strings.Contains(shown, "hidden") || strings.Contains(shown, "whsec_") {
		t.Errorf("a secret shows: %s", shown)
	}
	if followed := r.got("elsewhere", orderqueue.EventSubmitted); len(followed) != 0 {
		t.Error("the redirect was followed")
	}
}

func TestNewNamesTheBadFieldAndShowsNoSecret(t *testing.T) {
	r := newRig(t, openSQLite(t))
	for want, change := range map[string]func(*webhook.Config, *webhook.Endpoint){
		"Endpoints[1].Name: another":     func(_ *webhook.Config, e *webhook.Endpoint) { e.Name = "first" },
		"Endpoints[1].URL":               func(_ *webhook.Config, e *webhook.Endpoint) { e.URL = "localhost/hidden" },
		"Secrets: a secret is required":  func(_ *webhook.Config, e *webhook.Endpoint) { e.Secrets = nil },
		"Secrets: a secret must be whse": func(_ *webhook.Config, e *webhook.Endpoint) { e.Secrets[0] = "whsec_hidden!" },
		"this one holds 6":               func(_ *webhook.Config, e *webhook.Endpoint) { e.Secrets[0] = "whsec_hiddenAA" },
		"this one holds 21":              func(_ *webhook.Config, e *webhook.Endpoint) { e.Secrets[0] = "whsec_" + strings.Repeat("AAAA", 7) },
		`Types: "task.done"`:             func(_ *webhook.Config, e *webhook.Endpoint) { e.Types = []orderqueue.EventType{"task.done"} },
		"Config.Timeout":                 func(c *webhook.Config, _ *webhook.Endpoint) { c.Timeout = -1 },
		"Config.MaxBackoff":              func(c *webhook.Config, _ *webhook.Endpoint) { c.BaseBackoff, c.MaxBackoff = 2, 1 },
	} {
		cfg := webhook.Config{Endpoints: []webhook.Endpoint{endpoint("first"), endpoint("second")}}
		change(&cfg, &cfg.Endpoints[1])
		if _, err := webhook.New(t.Context(), r.queue, r.db, cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("New: %v, want %q", err, want)
		}
	}
}
