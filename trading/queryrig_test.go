package trading_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// queryRig is a running worker on a fake clock, with both channels and a shop
// whose history has two orders on a page.
type queryRig struct {
	*testing.T
	cfg     trading.Config
	shop    *tradingtest.Shop
	site    *querySite
	process *tradingtest.Process
	queue   *orderqueue.Queue
	channel *accountquery.Channel
	gateway *queryTap
	stop    func()
}

// querySite adds raw data to the shop's pages, and counts the reads of a query.
type querySite struct {
	*tradingtest.Shop
	raw   string
	reads atomic.Int32
}

func (s *querySite) Orders(ctx context.Context, n int) (trading.OrderPage, error) {
	s.reads.Add(1)
	page, err := s.Shop.Orders(ctx, n)
	if s.raw != "" {
		page.Raw = fmt.Appendf(nil, `{"page": %d, "data": %s}`, n, s.raw)
	}
	return page, err
}

func (s *querySite) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	s.reads.Add(1)
	detail, err := s.Shop.Order(ctx, number)
	detail.Raw = json.RawMessage(s.raw)
	return detail, err
}

func (s *querySite) Item(ctx context.Context, itemURL string) (trading.Item, error) {
	s.reads.Add(1)
	return s.Shop.Item(ctx, itemURL)
}

// queryTap counts answers. Its hooks run first, and an error from one is the call's.
type queryTap struct {
	*accountquery.Channel
	answers  atomic.Int32
	onLease  func() error
	onAnswer func(accountquery.Answer) error
}

func (g *queryTap) Lease(ctx context.Context, req accountquery.LeaseRequest) (*accountquery.Lease, error) {
	if err := g.onLease(); err != nil {
		return nil, err
	}
	return g.Channel.Lease(ctx, req)
}

func (g *queryTap) Answer(ctx context.Context, a accountquery.Answer) error {
	g.answers.Add(1)
	if err := errors.Join(ctx.Err(), g.onAnswer(a)); err != nil {
		return err
	}
	return g.Channel.Answer(ctx, a)
}

// withQueries gives test a rig that it may change before it calls start.
func withQueries(t *testing.T, cfg accountquery.Config, test func(*queryRig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &queryRig{T: t, shop: tradingtest.NewShop(tradingtest.ShopConfig{PageSize: 2}), process: tradingtest.NewProcess(t.Context())}
		var queueErr, channelErr error
		r.queue, queueErr = orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
		r.channel, channelErr = accountquery.New(accountquery.NewMemoryStore(), cfg)
		r.must(errors.Join(queueErr, channelErr))
		r.site = &querySite{Shop: r.shop}
		r.gateway = &queryTap{Channel: r.channel, onLease: func() error { return nil }, onAnswer: func(accountquery.Answer) error { return nil }}
		r.cfg = trading.Config{
			Site: r.process.Site(r.site), Journal: tradingtest.NewJournal(), Evidence: tradingtest.NewEvidence(), Gateway: r.queue,
			WorkerID: "w1", SiteName: "shop", Account: "main", Mode: orderqueue.ModeLive, MaxTotalYen: 30_000,
			OrphanScanEvery: trading.Off, SpotCheckEvery: trading.Off, StepTimeout: time.Hour,
			Queries: trading.QueryConfig{Gateway: r.gateway},
		}
		test(r)
	})
}

func (r *queryRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *queryRig) start() *queryRig {
	r.Helper()
	worker, err := trading.New(r.cfg)
	r.must(err)
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan error)
	go func() { done <- worker.Run(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.Errorf("Run: %v", err)
		}
	})
	r.Cleanup(r.stop)
	time.Sleep(10 * time.Second) // past the reads that a start makes
	r.site.reads.Store(0)
	return r
}

// history places n orders by hand, a day apart, and returns their numbers, newest first.
// The fake clock starts on 1 January 2000 at 09:00 in Japan.
func (r *queryRig) history(n int) (numbers []string) {
	for range n {
		numbers = append([]string{r.shop.OrderByHand(trading.Line{ItemURL: tradingtest.ItemURL("tea"), Quantity: 1})}, numbers...)
		time.Sleep(24 * time.Hour)
	}
	return numbers
}

func (r *queryRig) submit(kind accountquery.Kind, params string) (id string) {
	r.Helper()
	receipt, err := r.channel.Submit(r.Context(), accountquery.Request{Site: "shop", Account: "main", Kind: kind, Params: json.RawMessage(params)})
	r.must(err)
	return receipt.ID
}

func (r *queryRig) wait(id string) accountquery.Query {
	r.Helper()
	q, err := r.channel.Wait(r.Context(), id)
	r.must(err)
	return q
}

// result asks, wants a success whose JSON has each of parts, and decodes it into out.
func (r *queryRig) result(kind accountquery.Kind, params string, out any, parts ...string) {
	r.Helper()
	q := r.wait(r.submit(kind, params))
	if q.Status != accountquery.StatusSucceeded || q.Attempts != 1 {
		r.Fatalf("%s %s is %s in attempt %d: %s", kind, params, q.Status, q.Attempts, q.ErrorMessage)
	}
	r.must(json.Unmarshal(q.Result, out))
	for _, part := range parts {
		if !strings.Contains(string(q.Result), part) {
			r.Errorf("%s %s lacks %s: %.2000s", kind, params, part, q.Result)
		}
	}
}

func (r *queryRig) list(params string, parts ...string) (list trading.OrderListResult) {
	r.Helper()
	r.result(accountquery.KindOrderList, params, &list, parts...)
	return list
}

func (r *queryRig) detail(number string, parts ...string) (detail trading.OrderDetailResult) {
	r.Helper()
	r.result(accountquery.KindOrderDetail, fmt.Sprintf(`{"order_number":%q}`, number), &detail, parts...)
	return detail
}

// wantFailure wants the worker's own failure, in the query's first attempt.
func (r *queryRig) wantFailure(id string, code accountquery.Reason, cause string) accountquery.Query {
	r.Helper()
	q := r.wait(id)
	if q.Status != accountquery.StatusFailed || q.Attempts != 1 || q.ErrorCode != code || !strings.Contains(q.ErrorMessage, cause) {
		r.Errorf("%s %s is %s in attempt %d with %d %q; want %d with %q", q.Kind, q.Params, q.Status, q.Attempts, q.ErrorCode, q.ErrorMessage, code, cause)
	}
	return q
}

func (r *queryRig) buy(id string) {
	r.Helper()
	intent := fmt.Appendf(nil, `{"item_url":%q}`, tradingtest.ItemURL("cup"))
	_, err := r.queue.Submit(r.Context(), orderqueue.Request{ID: id, Site: "shop", Intent: intent})
	r.must(err)
}

func (r *queryRig) bought(id string) orderqueue.Task {
	r.Helper()
	task, err := r.queue.Wait(r.Context(), id)
	if err != nil || task.Status != orderqueue.StatusSucceeded || len(r.shop.Ledger()) != 1 {
		r.Fatalf("task %s is %s (%s), %v; the shop has %d orders", id, task.Status, task.Detail, err, len(r.shop.Ledger()))
	}
	return task
}
