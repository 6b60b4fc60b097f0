package main

import (
	"testing"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/queryhttp"
	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

func wantRestored(t *testing.T, client *orderhttp.Client, id string) {
	t.Helper()
	if task := must(client.Get(t.Context(), id)); task.Status != orderqueue.StatusNeedsHuman || !task.MayHaveSubmitted {
		t.Errorf("task %s is %s, may have submitted: %v", id, task.Status, task.MayHaveSubmitted)
	}
	if pauses := must(client.Health(t.Context())).Pauses; len(pauses) != 1 {
		t.Errorf("the pauses are %v", pauses)
	}
}

func TestABackupTakenWhileServingComesBackPausedAndNamesTheLaterTasks(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runOnce(t, command(dir, nil, "mark-restored"), cli.ExitFailure, "RAKUTEN_GATEWAY_DB_PATH")
	p := start(t, dir)
	must(p.client(t, testToken).Submit(t.Context(), order("before-backup")))
	runOnce(t, command(dir, nil, "backup", "copy.db"), 0, "copy.db")
	runOnce(t, command(dir, nil, "backup", "copy.db"), cli.ExitFailure, "exists")
	must(p.client(t, testToken).Submit(t.Context(), order("after-backup")))
	runOnce(t, command(dir, nil, "restore", "copy.db"), cli.ExitFailure, "in use")
	p.kill()

	runOnce(t, command(dir, nil, "restore", "copy.db"), 0, "paused", "after-backup")
	wantRestored(t, start(t, dir).client(t, testToken), "before-backup")
}

func TestAGatewayMovesToPostgreSQLWithItsTasksAndQueries(t *testing.T) {
	t.Parallel()
	dir, postgres := t.TempDir(), []string{"RAKUTEN_GATEWAY_DB_URL=" + pgtest.URL(t)}
	queries := func(p *process) *queryhttp.Client {
		return must(queryhttp.NewClient(queryhttp.ClientConfig{URL: p.url, Token: testToken}))
	}
	p := start(t, dir)
	must(p.client(t, testToken).Submit(t.Context(), order("t")))
	must(queries(p).Submit(t.Context(), accountquery.Request{ID: "q", Site: "demo", Kind: accountquery.KindOrderList}))
	runOnce(t, command(dir, postgres, "copy-to-postgres"), cli.ExitFailure, "in use")
	p.kill()
	runOnce(t, command(dir, nil, "copy-to-postgres"), cli.ExitUsage, "RAKUTEN_GATEWAY_DB_URL")
	runOnce(t, command(dir, postgres, "copy-to-postgres"), 0, "1  tasks")
	runOnce(t, command(dir, postgres, "backup", "copy.db"), cli.ExitUsage, "pg_dump")

	p = start(t, t.TempDir(), postgres...)
	must(queries(p).Get(t.Context(), "q"))
	if lease := must(p.client(t, testToken).Lease(t.Context(), orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: "c1"})); lease == nil || lease.ID != "t" {
		t.Fatalf("the lease is %+v", lease)
	}
	p.kill()
	runOnce(t, command(dir, postgres, "mark-restored"), 0, "PostgreSQL")
	wantRestored(t, start(t, dir, postgres...).client(t, testToken), "t")
}

func TestMarkingADatabaseWithoutTasksFailsEachTime(t *testing.T) {
	t.Parallel()
	dir, postgres := t.TempDir(), []string{"RAKUTEN_GATEWAY_DB_URL=" + pgtest.URL(t)}
	for range 2 {
		runOnce(t, command(dir, postgres, "mark-restored"), cli.ExitFailure, "holds no task")
	}
}
