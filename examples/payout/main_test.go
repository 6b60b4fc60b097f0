package main

import (
	"path/filepath"
	"testing"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/worktest"
)

func TestNoCrashPaysTwice(t *testing.T) {
	req, err := payouts.Request(orderqueue.Request{}, payout{Payee: "payee-7", Amount: orderqueue.Yen(5000)})
	must(t, err)
	for _, crash := range worktest.Crashes() {
		b := &bank{ledger: filepath.Join(t.TempDir(), "ledger")}
		task := worktest.Run(t, worktest.Scenario{Request: req, Worker: worker(b, true), Crash: crash})
		if paid, _ := b.statement(); task.Status != orderqueue.StatusSucceeded || len(paid) != 1 {
			t.Errorf("after a crash %s, the task is %s and the bank made %d transfers", crash, task.Status, len(paid))
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
