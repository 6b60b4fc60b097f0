//go:build unix

package e2e

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
)

func (s *system) wantOneQuietLease(id string) {
	s.Helper()
	task := s.await(id, orderqueue.StatusSucceeded)
	if alerts := s.alerts(""); task.LeaseCount != 1 || len(alerts) > 0 {
		s.Errorf("lease_count is %d, with the alerts %+v; want 1, and nobody called", task.LeaseCount, alerts)
	}
	s.checkLedger()
}

func TestAnAnswerThatAProxyDropsAfterTheCommitCostsNothing(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"lease", "tea/permit", "tea/report"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			s := newSystem(t, demoshop.Config{})
			var dropped atomic.Bool
			s.interpose(func(w http.ResponseWriter, r *http.Request, gateway http.Handler) {
				answer := passOn(gateway, r)
				if r.URL.Path == "/api/orders/"+route && dropped.CompareAndSwap(false, true) {
					dropConnection()
				}
				deliver(w, answer)
			})
			s.submit("tea", "tea", 1)
			s.worker()
			s.wantOneQuietLease("tea")
			if !dropped.Load() {
				t.Error("no answer was dropped")
			}
		})
	}
}

func TestIdlePollsThatAProxyAnswersWithAnHTML504CostNothing(t *testing.T) {
	t.Parallel()
	s := newSystem(t, demoshop.Config{}, "RAKUTEN_LEASE_WAIT_SECONDS=0.2")
	var timeouts atomic.Int64
	s.interpose(func(w http.ResponseWriter, r *http.Request, gateway http.Handler) {
		answer := passOn(gateway, r)
		if r.URL.Path != "/api/orders/lease" || strings.Contains(answer.Body.String(), "task_id") {
			deliver(w, answer)
			return
		}
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusGatewayTimeout)
		_, _ = io.WriteString(w, "<html><body><h1>504 Gateway Time-out</h1></body></html>")
		timeouts.Add(1)
	})
	s.worker()
	eventually(t, "three idle polls", func() bool { return timeouts.Load() >= 3 })
	s.submit("tea", "tea", 1)
	s.wantOneQuietLease("tea")
}
