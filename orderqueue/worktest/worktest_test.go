package worktest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/worktest"
)

func ExampleCrashes() {
	for _, crash := range worktest.Crashes() {
		// In a test: task := worktest.Run(t, worktest.Scenario{Worker: cfg, Handle: handle, Crash: crash})
		fmt.Println("crash", crash)
	}
	// Output:
	// crash before Once
	// crash inside Once
	// crash after Once
}

func TestEachCrashLeavesWhatTheWorkersSettingsAllow(t *testing.T) {
	for settings, want := range map[string]string{
		"none":          "succeeded 1, stale 0, stale 0, stale 1",
		"Recover":       "succeeded 1, succeeded 1, stale 0, stale 1",
		"Verify":        "succeeded 1, succeeded 1, needs_human 0, succeeded 1",
		"ReleaseAbsent": "succeeded 1, succeeded 1, succeeded 1, succeeded 1",
	} {
		got := ""
		for _, crash := range append([]worktest.Crash{""}, worktest.Crashes()...) {
			payments := 0
			cfg := orderqueue.WorkConfig{Recover: settings != "none", ReleaseAbsent: settings == "ReleaseAbsent"}
			if settings == "Verify" || cfg.ReleaseAbsent {
				cfg.Verify = func(context.Context, *orderqueue.Job) (orderqueue.Result, error) {
					return orderqueue.Result{}, map[int]error{0: orderqueue.ErrNoEffect}[payments]
				}
			}
			task := worktest.Run(t, worktest.Scenario{Worker: cfg, Crash: crash, Handle: func(ctx context.Context, job *orderqueue.Job) error {
				return job.Once(ctx, func(context.Context) (orderqueue.Result, error) { payments++; return orderqueue.Result{}, nil })
			}})
			got += fmt.Sprintf(", %s %d", task.Status, payments)
		}
		if got[2:] != want {
			t.Errorf("with %s: got %s, want %s", settings, got[2:], want)
		}
	}
}

func TestAHoldAStartTimeAndRetriesPassAtOnce(t *testing.T) {
	req := orderqueue.Request{Account: "payee", Hold: &orderqueue.Hold{RequestedBy: "one"}, NotBefore: time.Now().Add(time.Hour)}
	task := worktest.Run(t, worktest.Scenario{Request: req, Handle: func(context.Context, *orderqueue.Job) error {
		return orderqueue.Retry(errors.New("busy"), 24*time.Hour)
	}})
	if task.Status != orderqueue.StatusFailed || task.Attempts != 10 {
		t.Errorf("got %s after %d attempts, want failed after 10", task.Status, task.Attempts)
	}
}
