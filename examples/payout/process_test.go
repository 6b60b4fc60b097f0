//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

const (
	asService = "PAYOUT_TEST_AS_SERVICE"
	total     = 1000
)

func TestMain(m *testing.M) {
	if os.Getenv(asService) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestTenDeploysAndTenKillsPayEveryoneOnceAndCallNobody(t *testing.T) {
	t.Parallel()
	s := storm(t, true)
	if waiting := s.check(); len(waiting) > 0 {
		t.Errorf("these wait for a person: %v", waiting)
	}
	if s.released == 0 {
		t.Error("no kill came between a permit and its payment, so the policy was not tried")
	}
}

func TestWithoutReleaseAbsentOnlyAPermitWithNoPaymentWaitsForAPerson(t *testing.T) {
	t.Parallel()
	s := storm(t, false)
	if waiting := s.check(); len(waiting) == 0 || s.released > 0 {
		t.Errorf("%d wait for a person and %d were released, want some and none", len(waiting), s.released)
	}
}

// service is one folder, and the processes that have run on it.
type service struct {
	*testing.T
	dir           string
	bank          bank
	releaseAbsent bool
	// killed says of each worker id whether it got kill -9.
	killed   map[string]bool
	released int
}

// storm stops the service twenty times in mid-work, and then lets it finish. It
// goes by the bank's progress and not by the clock, so a slow machine changes nothing.
func storm(t *testing.T, releaseAbsent bool) *service {
	dir := t.TempDir()
	s := &service{T: t, dir: dir, bank: bank{ledger: filepath.Join(dir, "ledger.jsonl")}, releaseAbsent: releaseAbsent, killed: map[string]bool{}}
	for life := range 20 {
		submits, enough := 0, max(30*(life+1), s.transfers()+10)
		if life == 0 {
			submits = total
		}
		process, exited := s.start(submits)
		for s.transfers() < enough {
			select {
			case err := <-exited:
				t.Fatalf("life %d ended by itself: %v", life, err)
			case <-time.After(5 * time.Millisecond):
			}
		}
		kill := life%2 == 1
		s.killed[fmt.Sprint("payer-", process.Pid)] = kill
		must(t, process.Signal(map[bool]os.Signal{false: syscall.SIGTERM, true: syscall.SIGKILL}[kill]))
		if err := <-exited; !kill {
			must(t, err)
		}
	}
	_, exited := s.start(total)
	must(t, <-exited)
	return s
}

func (s *service) start(submits int) (*os.Process, <-chan error) {
	ctx, cancel := context.WithTimeout(s.Context(), 5*time.Minute)
	cmd := exec.CommandContext(ctx, os.Args[0], "-dir", s.dir, fmt.Sprint("-payouts=", submits), fmt.Sprint("-release-absent=", s.releaseAbsent))
	cmd.Env, cmd.Stderr = append(os.Environ(), asService+"=1", "GORACE=atexit_sleep_ms=0"), os.Stderr
	must(s.T, cmd.Start())
	exited := make(chan error, 1)
	go func() { defer cancel(); exited <- cmd.Wait() }()
	return cmd.Process, exited
}

func (s *service) transfers() int {
	text, _ := os.ReadFile(s.bank.ledger) // there is none at first
	return bytes.Count(text, []byte("\n"))
}

// check compares the queue with the bank, and returns the tasks that wait for a person.
func (s *service) check() (waiting map[string]bool) {
	store, err := ordersql.Open(s.Context(), filepath.Join(s.dir, "payouts.db"))
	must(s.T, err)
	defer store.Close()
	queue, err := orderqueue.New(store, orderqueue.Config{Scope: orderqueue.ScopeAccount})
	must(s.T, err)
	statement, err := s.bank.statement()
	must(s.T, err)
	paid := map[string][]transfer{}
	for _, t := range statement {
		paid[t.Memo] = append(paid[t.Memo], t)
	}

	waiting = map[string]bool{}
	for i := range total {
		task, err := queue.Get(s.Context(), fmt.Sprint("payout-", i))
		must(s.T, err)
		switch got := paid[task.ID]; {
		case task.Status == orderqueue.StatusSucceeded && len(got) == 1 && got[0].Ref == task.SiteOrderID && got[0].Amount == task.Payable:
		case task.Status == orderqueue.StatusNeedsHuman && len(got) == 0 && !task.PermitGrantedAt.IsZero():
			waiting[task.ID] = true
		default:
			s.Errorf("%s is %s (%s), and the bank has %v", task.ID, task.Status, task.Detail, got)
		}
	}
	s.checkLog(queue, waiting)
	workers, err := queue.Workers(s.Context())
	must(s.T, err)
	for _, w := range workers {
		if w.SignedOff == s.killed[w.WorkerID] {
			s.Errorf("worker %s: signed off is %t, and killed is too", w.WorkerID, w.SignedOff)
		}
	}
	return waiting
}

// checkLog makes sure that no person was called, even for a moment, about any other task.
func (s *service) checkLog(queue *orderqueue.Queue, waiting map[string]bool) {
	actors, recovered := map[string]int{}, 0
	for filter := (orderqueue.EventFilter{Limit: 500}); ; {
		page, err := queue.Events(s.Context(), filter)
		must(s.T, err)
		if len(page.Items) == 0 {
			break
		}
		filter.After = page.Next
		for _, e := range page.Items {
			switch alert := e.Data.Alert; {
			case e.Data.Resolution != nil:
				actors[e.Data.Resolution.Actor]++
			case e.Type == orderqueue.EventReclaimed:
				recovered++
			case alert != nil && alert.Kind == orderqueue.AlertWorkerOffline && s.killed[alert.Subject]: // if the test took five minutes
			case (alert != nil || e.Type == orderqueue.EventNeedsHuman) && !waiting[e.TaskID]:
				s.Errorf("a person was called: %s %s %+v", e.Type, e.TaskID, alert)
			}
		}
	}
	s.released = actors[orderqueue.ActorReleaseAbsent]
	if actors[orderqueue.ActorHandler] == 0 {
		s.Error("the bank was never busy")
	}
	s.Logf("%d retried, %d recoveries and second looks, %d released as absent, %d wait for a person",
		actors[orderqueue.ActorHandler], recovered, s.released, len(waiting))
}
