package orderqueue_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

func withIntent(text string) func(*Request) {
	return func(r *Request) { r.Intent = json.RawMessage(text) }
}

func TestSubmittingOneIDTwiceMakesOneTask(t *testing.T) {
	s := newScene(t, Config{})
	first := s.submit("a", withIntent(`{"item":"tea","n":2}`))
	again := s.submit("a", withIntent(" {\n\"n\" : 2.0, \"item\":\"t\\u0065a\"}"), func(r *Request) {
		r.Mode, r.Metadata = ModeLive, map[string]string{"try": "2"}
	})
	equal(s, "first.Created", first.Created, true)
	equal(s, "again.Created", again.Created, false)
	equal(s, "the intent", string(again.Intent), `{"item":"tea","n":2}`)
	equal(s, "the metadata's size", len(again.Metadata), 0)
	s.logged("a", EventSubmitted)
}

func TestATaskAndItsIDAreKeptForGood(t *testing.T) {
	s := newScene(t, Config{})
	s.report(s.pressed("a"), bought("N-1"))
	s.pass(10 * 365 * 24 * time.Hour)
	s.ok(s.q.Sweep(t.Context()))
	equal(s, "created", s.submit("a").Created, false)
	s.lease("w1", "")
	s.logged("a", EventSubmitted, EventLeased, EventPermitted, EventSucceeded)
}

func TestOtherContentUnderOneIDIsAConflict(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a", withIntent(`{"n":9007199254740993}`))
	for name, edit := range map[string]func(*Request){
		"a number that a float would round": withIntent(`{"n":9007199254740992}`),
		"site":                              onSite("other"),
		"account":                           onAccount("x"),
		"mode":                              asDryRun,
		"expiry":                            s.expiringIn(time.Hour),
		"priority":                          func(r *Request) { r.Priority = 1 },
		"worker":                            func(r *Request) { r.AssignedWorker = "w1" },
		"currency":                          func(r *Request) { r.SettleCurrency = "USD" },
	} {
		req := request("a")
		req.Intent = json.RawMessage(`{"n":9007199254740993}`)
		edit(&req)
		if _, err := s.q.Submit(t.Context(), req); !errors.Is(err, ErrConflict) {
			t.Errorf("%s: got %v, want a conflict", name, err)
		}
	}
	equal(s, "the intent", string(s.get("a").Intent), `{"n":9007199254740993}`)
}

func TestASubmitCanBeRepeatedAfterADecisionChangedTheTask(t *testing.T) {
	s := newScene(t, Config{OrderTTL: time.Hour})
	s.submit("a", onAccount("x"))
	s.report(s.leaseFor("x", "w1", "a"), noOrder())
	s.ok(s.decide("a", DecisionRetry, func(r *Resolution) { r.Account, r.ExpiresAt = "y", s.now.Add(2*time.Hour) }))
	s.pass(time.Minute)
	equal(s, "Created", s.submit("a", onAccount("x")).Created, false)
}

func TestASubmitWithoutAnIDGetsANewOne(t *testing.T) {
	s := newScene(t, Config{})
	if a, b := s.submit("").ID, s.submit("").ID; a == "" || a == b {
		t.Fatalf("the ids are %q and %q", a, b)
	}
}

func TestABadSubmitNamesItsFieldAndStoresNothing(t *testing.T) {
	s := newScene(t, Config{})
	for _, c := range []struct {
		edit func(*Request)
		kind error
		says string
	}{
		{func(r *Request) { r.ID = "a/b" }, ErrInvalid, "task_id: may hold only"},
		{func(r *Request) { r.ID = ".." }, ErrInvalid, "task_id: must start"},
		{func(r *Request) { r.ID = "lease" }, ErrInvalid, "reserved"},
		{func(r *Request) { r.ID = strings.Repeat("a", 129) }, ErrInvalid, "task_id: is longer"},
		{onSite(""), ErrInvalid, "site: is required"},
		{onSite("shop "), ErrInvalid, "site: starts or ends"},
		{onAccount("*"), ErrInvalid, "account:"},
		{onAccount("a\x00"), ErrInvalid, "account: holds a NUL"},
		{func(r *Request) { r.Mode = "dryrun" }, ErrInvalid, "mode:"},
		{func(r *Request) { r.Metadata = map[string]string{"k": "\xff"} }, ErrInvalid, "metadata:"},
		{func(r *Request) { r.SettleCurrency = "US" }, ErrInvalid, "three letters"},
		{func(r *Request) { r.SettleCurrency = "usd" }, ErrInvalid, "no exchange rates"},
		{func(r *Request) { r.ExpiresAt = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC) }, ErrInvalid, "expires_at:"},
		{withIntent(``), ErrInvalid, "intent: is required"},
		{withIntent(`[1]`), ErrInvalid, "intent: must be a JSON object"},
		{withIntent(`{"a":`), ErrInvalid, "intent: malformed"},
		{withIntent(`{"a":1,"a":2}`), ErrInvalid, "a: is repeated"},
		{withIntent(`{"a":"\u0000"}`), ErrInvalid, "a: holds a NUL"},
		{withIntent(`{"a":"` + strings.Repeat("x", 64<<10) + `"}`), ErrTooLarge, "intent: is larger"},
	} {
		req := request("a")
		c.edit(&req)
		if _, err := s.q.Submit(t.Context(), req); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %v that says %q", err, c.kind, c.says)
		}
	}
	equal(s, "the number of events", len(s.events("")), 0)
}

func TestCallersCannotChangeAStoredTask(t *testing.T) {
	s := newScene(t, Config{})
	req := request("a")
	req.Metadata = map[string]string{"k": "v"}
	receipt, err := s.q.Submit(t.Context(), req)
	s.ok(err)
	req.Intent[2], req.Metadata["k"] = 'X', "changed"
	receipt.Intent[3], receipt.Metadata["k"] = 'X', "changed"
	equal(s, "the intent", string(s.get("a").Intent), `{"item":"tea"}`)
	equal(s, "the metadata", s.get("a").Metadata["k"], "v")
}

func TestTheRateIsLockedByTheFirstSubmitAndPricesThePayableYen(t *testing.T) {
	rate, down := "0.0067", false
	s := newScene(t, Config{Quote: func(currency string) (Settlement, error) {
		if down {
			return Settlement{}, errors.New("no rate")
		}
		return Settlement{Currency: currency, Decimals: 2, Rate: rate}, nil
	}})
	inDollars := func(r *Request) { r.SettleCurrency = "usd" }
	s.submit("a", inDollars)
	rate, down = "1", true
	equal(s, "the rate", s.submit("a", inDollars).Settlement.Rate, "0.0067")
	equal(s, "the amount", s.get("a").Settlement.AmountMinor, nil)

	req := request("b")
	inDollars(&req)
	_, err := s.q.Submit(t.Context(), req)
	s.refused(err, ErrInvalid)
	_, err = s.q.Get(t.Context(), "b")
	s.refused(err, ErrTaskNotFound)

	s.report(s.lease("w1", "a"), Report{State: StatePaid, Facts: Facts{PayableYen: new(int64(1001))}})
	equal(s, "670.67 cents rounded up", *s.get("a").Settlement.AmountMinor, 671)
	equal(s, "the same in dollars", s.get("a").Settlement.Amount(), "6.71")
}

func TestListsAreNewestFirstFilteredAndPaged(t *testing.T) {
	s := newScene(t, Config{})
	start := s.now
	for _, id := range []string{"a", "b", "c", "d"} {
		s.submit(id)
		s.pass(time.Second)
	}
	s.report(s.lease("w1", "a"), bought("N-1"))
	for _, c := range []struct {
		filter Filter
		want   string
		total  int
	}{
		{Filter{}, "dcba", 4},
		{Filter{Paging: Paging{Limit: 2, Offset: 1}}, "cb", 4},
		{Filter{Paging: Paging{Before: s.get("c").Seq}}, "ba", 4},
		{Filter{Statuses: []Status{StatusQueued, StatusQueued}}, "dcb", 3},
		{Filter{SiteOrderID: "N-1"}, "a", 1},
		{Filter{OrderedSince: start}, "a", 1},
		{Filter{CreatedSince: start.Add(time.Second), CreatedUntil: start.Add(3 * time.Second)}, "cb", 2},
		{Filter{Site: "other"}, "", 0},
	} {
		page, err := s.q.List(t.Context(), c.filter)
		s.ok(err)
		got := ""
		for _, task := range page.Items {
			got += task.ID
		}
		if got != c.want || page.Total != c.total {
			t.Errorf("%+v: got %q of %d, want %q of %d", c.filter, got, page.Total, c.want, c.total)
		}
	}
	_, err := s.q.List(t.Context(), Filter{Statuses: []Status{"done"}})
	s.refused(err, ErrInvalid)
}
