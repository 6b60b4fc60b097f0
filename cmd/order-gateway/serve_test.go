package main

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/orderonce/orderonce/internal/rig/testcert"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

func TestKillingTheGatewayUnderConcurrentSubmitsLosesNoAcknowledgedTask(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var (
		mu             sync.Mutex
		acked, unknown []string
	)
	for round := range 4 {
		p := start(t, dir)
		client, killAt := p.client(t, testToken), len(acked)+50+37*round
		var callers sync.WaitGroup
		for caller := range 16 {
			callers.Go(func() {
				for n, alive := 0, true; alive; n++ {
					id := fmt.Sprintf("r%d-c%d-%d", round, caller, n)
					_, err := client.Submit(t.Context(), order(id))
					mu.Lock()
					if alive = err == nil; !alive {
						unknown = append(unknown, id)
					} else if acked = append(acked, id); len(acked) == killAt {
						_ = p.cmd.Process.Kill()
					}
					mu.Unlock()
				}
			})
		}
		callers.Wait()
		if p.kill(); len(acked) < killAt {
			t.Fatalf("submits failed before the kill:\n%s", p.logged())
		}
	}

	client := start(t, dir).client(t, testToken)
	for _, id := range unknown {
		must(client.Submit(t.Context(), order(id)))
	}
	submitted := map[string]int{}
	for page := (orderqueue.EventPage{Items: make([]orderqueue.Event, 1)}); len(page.Items) > 0; {
		page = must(client.Events(t.Context(), orderqueue.EventFilter{After: page.Next, Limit: 500}))
		for _, event := range page.Items {
			submitted[event.TaskID]++
		}
	}
	for _, id := range slices.Concat(acked, unknown) {
		if _, err := client.Get(t.Context(), id); err != nil || submitted[id] != 1 {
			t.Errorf("task %s has %d events: %v", id, submitted[id], err)
		}
	}
	if total := must(client.List(t.Context(), orderqueue.Filter{})).Total; total != len(acked)+len(unknown) {
		t.Errorf("%d tasks, want %d acknowledged and %d sent again", total, len(acked), len(unknown))
	}
}

func TestASignalEndsTheLongPollsAndTheGatewayCleanly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send a signal to one process")
	}
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
		p := start(t, t.TempDir())
		client, polled := p.client(t, testToken), make(chan error)
		go func() {
			_, err := client.Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w1", Wait: time.Minute})
			polled <- err
		}()
		eventually(t, "the poll waits", func() bool { return len(must(client.Workers(t.Context()))) == 1 })
		if err := p.cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if err := <-polled; err != nil {
			t.Errorf("%v: the poll got %v", signal, err)
		}
		if <-p.exited; !p.cmd.ProcessState.Success() || strings.Contains(p.logged(), "level=ERROR") {
			t.Errorf("%v: %v\n%s", signal, p.cmd.ProcessState, p.logged())
		}
	}
}

func TestSettingsInAWindowsFileTakeEffectAndNoTokenIsLogged(t *testing.T) {
	t.Parallel()
	const workerToken = "worker-$HOME-#-0123456789"
	dir := t.TempDir()
	file := "\uFEFF" + strings.Join([]string{
		"export RAKUTEN_API_TOKEN=\"" + testToken + "\"", "RAKUTEN_WORKER_TOKEN='" + workerToken + "'", "RAKUTEN_GATEWAY_PORT=0",
		"RAKUTEN_LEASE_TTL_SECONDS = 0.2 # short", "RAKUTEN_LOG_LEVEL=debug", "RAKUTEN_PURCHASE_MODE=live", "RAKUTEN_SERIAL_SCOP=site",
	}, "\r\n")
	if err := os.WriteFile(filepath.Join(dir, ".env"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	p := launch(t, command(dir, nil))
	caller, lease := p.client(t, testToken), orderqueue.LeaseRequest{WorkerID: "w1"}
	must(caller.Submit(t.Context(), order("t")))
	if _, err := caller.Lease(t.Context(), lease); !errors.Is(err, orderqueue.ErrForbidden) {
		t.Errorf("a lease with the API token: %v", err)
	}
	must(p.client(t, workerToken).Lease(t.Context(), lease))
	if task := must(caller.Wait(t.Context(), "t")); task.Status != orderqueue.StatusStale {
		t.Errorf("the task is %s", task.Status)
	}
	eventually(t, "the health detail shows the periodic jobs", func() bool {
		jobs := must(caller.Status(t.Context())).Routines
		return !slices.ContainsFunc([]string{"order-sweep", "query-expiry"}, func(name string) bool {
			return !slices.ContainsFunc(jobs, func(job orderqueue.Routine) bool { return job.Name == name && !job.LastSuccessAt.IsZero() })
		})
	})
	p.kill()
	log := p.logged()
	if !strings.Contains(log, "did you mean RAKUTEN_SERIAL_SCOPE") || strings.Contains(log, "PURCHASE_MODE") || strings.Contains(log, "0123456789") {
		t.Error(log)
	}
}

func TestTheGatewayServesTLSAndWatchesItsCertificate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	roots := testcert.Write(t, filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"))
	trust := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	p := start(t, dir, "RAKUTEN_GATEWAY_TLS_CERT=cert.pem", "RAKUTEN_GATEWAY_TLS_KEY=key.pem")
	client := must(orderhttp.NewClient(orderhttp.ClientConfig{URL: p.url, Token: testToken, Transport: trust}))
	must(client.Submit(t.Context(), order("t")))
	eventually(t, "the files are watched", func() bool {
		req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, p.url+"/health", nil))
		req.Header.Set("Authorization", "Bearer "+testToken)
		resp, err := trust.RoundTrip(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		var health struct {
			Data struct{ Jobs []orderqueue.Routine }
		}
		return json.NewDecoder(resp.Body).Decode(&health) == nil &&
			slices.ContainsFunc(health.Data.Jobs, func(r orderqueue.Routine) bool { return r.Name == "tls-reload" && !r.NextAt.IsZero() })
	})
	_, err := p.client(t, testToken).Health(t.Context())
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); !untrusted {
		t.Errorf("a client that does not know the certificate got %v", err)
	}
}
