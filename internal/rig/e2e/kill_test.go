//go:build unix

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
)

var (
	killSeed   = flag.Uint64("kill.seed", 1, "the seed that picks the moments of the kills")
	killOrders = flag.Int("kill.orders", 50, "the number of orders in the kill test")
)

// fuse burns down with each thing that the worker does, so that the kills spread
// over its steps however fast the machine is.
type fuse struct {
	left atomic.Int64
	// aimed makes only the moments from the permit to the shop's answer count.
	aimed atomic.Bool
	// burnt gets whether the last moment was one of those.
	burnt chan bool
}

func (f *fuse) burn(r *http.Request) {
	critical := strings.HasSuffix(r.URL.Path, "/permit") || r.URL.Path == "/checkout/place" || strings.HasPrefix(r.URL.Path, "/checkout/done")
	if (critical || !f.aimed.Load()) && f.left.Add(-1) == 0 {
		select {
		case f.burnt <- critical:
		default: // nobody waits any more
		}
	}
}

func TestSIGKILLAtRandomMomentsAndACutLinkNeverBuyTwiceNorLoseAnOrder(t *testing.T) {
	t.Parallel()
	dice := rand.New(rand.NewPCG(*killSeed, 0))
	f := &fuse{burnt: make(chan bool, 1)}
	s := newSystem(t, demoshop.Config{
		ListLag: 200 * time.Millisecond, StepDelay: 4 * time.Millisecond, PageSize: 25,
		OnRequest: f.burn, OnAnswer: f.burn,
	}, "RAKUTEN_LEASE_TTL_SECONDS=2", "RAKUTEN_SYNC_SECONDS=1")

	var cutUntil, dropped atomic.Int64
	dropIfCut := func() {
		if time.Now().UnixNano() < cutUntil.Load() {
			dropped.Add(1)
			dropConnection()
		}
	}
	s.interpose(func(w http.ResponseWriter, r *http.Request, gateway http.Handler) {
		dropIfCut()
		answer := passOn(gateway, r)
		f.burn(r)
		dropIfCut()
		deliver(w, answer)
	})

	for i := range *killOrders {
		item, quantity := fmt.Sprintf("item-%d", i), 1
		if i%10 == 5 && i < 300 {
			item, quantity = []string{demoshop.ItemBadGateway, demoshop.ItemReset, demoshop.ItemNoNumber}[i/10%3], 1+i/10
		}
		s.submit(fmt.Sprintf("order-%02d", i), item, quantity)
	}

	allBought := func() bool { return len(s.shop.Ledger()) >= *killOrders }
	// strike lets worker and operator get on, and returns at a moment that the dice choose.
	strike := func() (critical bool) {
		aimed, length := dice.IntN(2) == 0, int64(80)
		if aimed {
			length = 16
		}
		f.aimed.Store(aimed)
		f.left.Store(1 + dice.Int64N(length))
		for deadline := time.Now().Add(patience); !allBought(); s.operate() {
			select {
			case critical = <-f.burnt:
				time.Sleep(time.Duration(dice.Int64N(int64(3 * time.Millisecond))))
				return critical
			case <-time.After(300 * time.Millisecond):
			}
			if time.Now().After(deadline) {
				t.Fatalf("the worker has stalled at %d orders", len(s.shop.Ledger()))
			}
		}
		return false
	}
	var kills, killsAtPress int
	for ; !allBought(); kills++ {
		if kills > 10**killOrders {
			t.Fatalf("only %d orders after %d kills", len(s.shop.Ledger()), kills)
		}
		worker := s.worker()
		critical := strike()
		if kills%4 == 1 {
			cutUntil.Store(time.Now().Add(time.Duration(20+dice.IntN(300)) * time.Millisecond).UnixNano())
			critical = strike()
		}
		if !worker.running() {
			t.Fatal("the worker ended by itself")
		}
		worker.kill()
		if critical {
			killsAtPress++
		}
	}
	s.worker()
	eventually(t, "every task to succeed", s.operate)

	s.checkLedger()
	t.Logf("%d orders, %d kills (%d aimed between permit and answer), %d messages dropped", *killOrders, kills, killsAtPress, dropped.Load())
	if killsAtPress == 0 || dropped.Load() == 0 {
		t.Error("the faults missed what they were meant to test")
	}
}

// trap holds the first request that it is shown for a path, until it is released.
type trap struct {
	path             string
	once             sync.Once
	caught, released chan struct{}
	release          func()
}

func newTrap(t *testing.T, path string) *trap {
	tr := &trap{path: path, caught: make(chan struct{}), released: make(chan struct{})}
	tr.release = sync.OnceFunc(func() { close(tr.released) })
	context.AfterFunc(t.Context(), tr.release) // before the servers wait for their handlers
	return tr
}

func (tr *trap) hold(r *http.Request) {
	first := false
	if strings.Contains(r.URL.Path, tr.path) {
		tr.once.Do(func() { first = true })
	}
	if first {
		close(tr.caught)
		<-tr.released
	}
}

func (tr *trap) await(t *testing.T) {
	t.Helper()
	select {
	case <-tr.caught:
	case <-time.After(patience):
		t.Fatalf("the worker never asked for %s", tr.path)
	}
}

func TestATaskWhoseWorkerDiedAfterThePressIsReclaimedAndItsOrderAdopted(t *testing.T) {
	t.Parallel()
	press := newTrap(t, "/checkout/place")
	s := newSystem(t, demoshop.Config{OnAnswer: press.hold}, "RAKUTEN_LEASE_TTL_SECONDS=2")
	worker := s.worker()
	s.submit("tea", "tea", 1)
	press.await(t)
	worker.kill()
	press.release()
	s.await("tea", orderqueue.StatusStale)

	// The machine is replaced, so the new worker has no journal to go by.
	s.env = append(s.env, "RAKUTEN_TRADING_DB_PATH=data/replacement.db")
	s.worker("reclaim", "tea").succeeds()
	s.worker()
	eventually(t, "the task to succeed", s.operate)
	s.checkLedger()
	if again := s.worker("reclaim", "tea"); again.exitCode() != 1 || !strings.Contains(again.output(), "6003") {
		t.Error("a task that has succeeded was reclaimed")
	}
}

func TestSIGTERMAtEachStepEndsCleanlyAndARestartBuysOnce(t *testing.T) {
	t.Parallel()
	for step, path := range map[string]string{
		"item page": "/item/", "add to cart": "/cart/add", "history": "/orders", "confirmation": "/checkout/confirm",
		"permit": "/permit", "press": "/checkout/place", "thank-you page": "/checkout/done", "payment": "/pay", "report": "/report",
	} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			tr, item := newTrap(t, path), "tea"
			if step == "payment" {
				item = demoshop.ItemPayAfter
			}
			s := newSystem(t, demoshop.Config{OnAnswer: tr.hold}, "RAKUTEN_LEASE_TTL_SECONDS=2", "RAKUTEN_ORPHAN_SCAN_SECONDS=0")
			var renewals atomic.Int64
			s.interpose(func(w http.ResponseWriter, r *http.Request, gateway http.Handler) {
				answer := passOn(gateway, r)
				if strings.HasSuffix(r.URL.Path, "/renew") {
					renewals.Add(1)
				}
				if step == "permit" || step == "report" {
					tr.hold(r)
				}
				deliver(w, answer)
			})
			s.submit("tea", item, 1)
			worker := s.worker()
			tr.await(t)
			worker.terminate()
			worker.awaitOutput("stopping")
			if step == "press" {
				before := renewals.Load()
				eventually(t, "renewals while the worker drains", func() bool { return renewals.Load() >= before+2 })
			}
			tr.release()
			worker.succeeds()
			if task := s.task("tea"); step == "press" && task.Status != orderqueue.StatusSucceeded {
				t.Errorf("the worker left with the task %s, its order unreported", task.Status)
			}

			s.worker()
			eventually(t, "the task to succeed", s.operate)
			s.checkLedger()
			if presses := s.shop.Presses(); presses != 1 {
				t.Errorf("%d presses", presses)
			}
		})
	}
}
