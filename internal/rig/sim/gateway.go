package sim

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

// gateway is the queue's process and its database. Both can be replaced.
type gateway struct {
	w *world

	mu      sync.Mutex
	store   orderqueue.Store
	serving *orderqueue.Queue
	// life ends with the process, and with it the calls that wait there.
	life    context.Context
	end     context.CancelFunc
	backups int
}

// backup is a copy of the database: a file, or a store in memory.
type backup struct {
	file  string
	store orderqueue.Store
}

func newGateway(w *world) *gateway {
	g := &gateway{w: w, store: orderqueue.NewMemoryStore()}
	g.start()
	w.closeAtEnd(g)
	return g
}

func (g *gateway) path() string { return filepath.Join(g.w.dir, "gateway.db") }

func (g *gateway) start() {
	var err error
	if g.w.SQLite {
		g.store, err = ordersql.Open(context.Background(), g.path())
		must(err)
	}
	g.serving, err = orderqueue.New(g.store, orderqueue.Config{
		Scope: g.w.Scope, LeaseTTL: g.w.LeaseTTL, SettleTime: settleTime, MaxWait: longPoll, OfflineAfter: 2 * longPoll, Now: g.w.gatewayNow,
	})
	must(err)
	g.life, g.end = context.WithCancel(context.Background())
}

// Close ends the process.
func (g *gateway) Close() error {
	g.end()
	if file, ok := g.store.(*ordersql.Store); ok {
		return file.Close()
	}
	return nil
}

func (g *gateway) queue() *orderqueue.Queue {
	queue, _ := g.process()
	return queue
}

func (g *gateway) process() (*orderqueue.Queue, context.Context) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.serving, g.life
}

// restart loses all that the gateway holds in memory.
func (g *gateway) restart() {
	g.mu.Lock()
	defer g.mu.Unlock()
	must(g.Close())
	g.start()
}

func (g *gateway) backUp() backup {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.w.SQLite {
		return backup{store: copyOf(g.store)}
	}
	g.backups++
	file := fmt.Sprint(g.path(), ".", g.backups)
	must(ordersql.Backup(context.Background(), g.path(), file))
	return backup{file: file}
}

// rollBack serves from the backup. If it is not marked as restored, the gateway
// cannot know that it has lost anything.
func (g *gateway) rollBack(b backup, marked bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	must(g.Close())
	switch {
	case !g.w.SQLite:
		g.store = b.store
	case marked:
		_, err := ordersql.Restore(context.Background(), b.file, g.path())
		must(err)
	default:
		must(os.Rename(b.file, g.path()))
	}
	g.start()
	if marked && !g.w.SQLite {
		must(g.serving.MarkRestored(context.Background()))
	}
}

func copyOf(store orderqueue.Store) orderqueue.Store {
	ctx, copied := context.Background(), orderqueue.NewMemoryStore()
	must(store.View(ctx, func(from orderqueue.Reader) error {
		return copied.Update(ctx, func(to orderqueue.Tx) error {
			for _, record := range sure(from.Tasks(orderqueue.TaskQuery{OldestFirst: true})) {
				sure(to.PutTask(&record, nil))
			}
			for _, alert := range slices.Backward(sure(from.Alerts(orderqueue.AlertQuery{AlertFilter: orderqueue.AlertFilter{All: true}})).Items) {
				alert.ID = 0
				sure(to.PutAlert(alert))
			}
			for _, worker := range sure(from.Workers("")) {
				must(to.PutWorker(worker))
			}
			must(to.PutPauses(sure(from.Pauses())))
			return to.AppendEvents(sure(from.Events(orderqueue.EventFilter{})))
		})
	}))
	return copied
}

// watchedGateway sits behind the faults, and shows the judge what really arrives.
type watchedGateway struct{ w *world }

func (g watchedGateway) Lease(ctx context.Context, request orderqueue.LeaseRequest) (*orderqueue.Lease, error) {
	queue, life := g.w.gateway.process()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(life, cancel)()
	lease, err := queue.Lease(ctx, request)
	switch {
	case life.Err() != nil:
		return nil, tradingtest.ErrDropped
	case lease != nil:
		g.w.judge.lookAtLog()
	}
	return lease, err
}

func (g watchedGateway) Permit(ctx context.Context, request orderqueue.PermitRequest) (orderqueue.Grant, error) {
	defer g.w.judge.lookAtLog()
	grant, err := g.w.gateway.queue().Permit(ctx, request)
	if errors.Is(err, orderqueue.ErrPermitRefused) && g.w.judge.hasSpentItsPermit(request.TaskID) {
		g.w.count("second permit refused")
	}
	return grant, err
}

func (g watchedGateway) Report(ctx context.Context, report orderqueue.Report) (orderqueue.Ack, error) {
	defer g.w.judge.lookAtLog()
	return g.w.gateway.queue().Report(ctx, report)
}

func (g watchedGateway) Register(ctx context.Context, registration orderqueue.Registration) (orderqueue.Worker, error) {
	return g.w.gateway.queue().Register(ctx, registration)
}

func (g watchedGateway) Renew(ctx context.Context, claim orderqueue.Claim) (orderqueue.Renewal, error) {
	return g.w.gateway.queue().Renew(ctx, claim)
}

func (g watchedGateway) WorkerTasks(ctx context.Context, filter orderqueue.WorkerTaskFilter) (orderqueue.Page[orderqueue.Task], error) {
	return g.w.gateway.queue().WorkerTasks(ctx, filter)
}

func (g watchedGateway) Raise(ctx context.Context, notice orderqueue.Notice) (orderqueue.Alert, error) {
	return g.w.gateway.queue().Raise(ctx, notice)
}
