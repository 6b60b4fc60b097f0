package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/queryhttp"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

const testToken = "test-token-0123456789"

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"orderctl": main}) }

// TestScripts runs testdata/*.txtar against the real order-gateway. Beside
// testscript's own commands, a script has:
//
//	gateway [NAME=VALUE]...   start one, with the script's orderctl pointed at it
//	exits CODE ARG...         run orderctl, which must end with that code
//	until REGEXP ARG...       run orderctl until its output matches
//	work [permit] [REPORT]    as worker w1, lease a task, and perhaps get the permit and report
//	answer ANSWER             as worker w1, answer a query; its params go to stdout
//	receiver STATUS           serve $RECEIVER, or change its answer
//	orders N FILE             write that many orders
func TestScripts(t *testing.T) {
	gateway := filepath.Join(t.TempDir(), "order-gateway.exe")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", gateway, "../order-gateway").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("RAKUTEN_API_TOKEN", testToken)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values["receiver"] = new(atomic.Int64)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"gateway": func(ts *testscript.TestScript, _ bool, args []string) { startGateway(ts, gateway, args) },
			"exits":   exits, "until": until, "work": work, "answer": answer, "receiver": receiver, "orders": writeOrders,
		},
	})
}

func startGateway(ts *testscript.TestScript, program string, environ []string) {
	cmd := exec.Command(program)
	cmd.Dir = ts.MkAbs(".")
	cmd.Env = append([]string{"RAKUTEN_GATEWAY_PORT=0", "RAKUTEN_API_TOKEN=" + testToken, "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}, environ...)
	log, err := cmd.StderrPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Defer(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	for lines := bufio.NewScanner(log); lines.Scan(); ts.Logf("%s", lines.Text()) {
		if match := regexp.MustCompile(`msg=listening url=(\S+)`).FindStringSubmatch(lines.Text()); match != nil {
			ts.Setenv("RAKUTEN_ORDER_GATEWAY_URL", match[1])
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
	}
	ts.Fatalf("the gateway did not start")
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec("orderctl", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func until(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if ts.Check(ts.Exec("orderctl", args[1:]...)); regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("the output never matched %s", args[0])
}

func clientOf(ts *testscript.TestScript) orderhttp.ClientConfig {
	return orderhttp.ClientConfig{URL: ts.Getenv("RAKUTEN_ORDER_GATEWAY_URL"), Token: testToken}
}

func work(ts *testscript.TestScript, _ bool, args []string) {
	ctx, claim := context.Background(), orderqueue.Claim{WorkerID: "w1", ClaimID: ids.New("claim")}
	client, err := orderhttp.NewClient(clientOf(ts))
	ts.Check(err)
	defer client.Close()
	_, err = client.Register(ctx, orderqueue.Registration{WorkerID: "w1", Name: "東京", Sites: []string{"demo"}, Account: "*", NotReady: ts.Getenv("NOT_READY")})
	ts.Check(err)
	lease, err := client.Lease(ctx, orderqueue.LeaseRequest{WorkerID: "w1", ClaimID: claim.ClaimID, Account: "*", Mode: orderqueue.ModeLive})
	if ts.Check(err); lease == nil {
		ts.Fatalf("there is no task to lease")
		return
	}
	claim.TaskID = lease.ID
	if slices.Contains(args, "permit") {
		_, err = client.Permit(ctx, orderqueue.PermitRequest{Claim: claim, RequestID: "r1"})
		ts.Check(err)
		args = args[1:]
	}
	for _, text := range args {
		report := orderqueue.Report{Claim: claim}
		ts.Check(json.Unmarshal([]byte(text), &report))
		_, err = client.Report(ctx, report)
		ts.Check(err)
	}
}

func answer(ts *testscript.TestScript, _ bool, args []string) {
	client, err := queryhttp.NewClient(clientOf(ts))
	ts.Check(err)
	defer client.Close()
	lease, err := client.Lease(context.Background(), accountquery.LeaseRequest{WorkerID: "w1", Wait: time.Minute})
	if ts.Check(err); lease == nil {
		ts.Fatalf("there is no query to answer")
		return
	}
	ts.Setenv("QUERY", lease.ID)
	fmt.Fprintf(ts.Stdout(), "%s %s %s\n", lease.Site, lease.Kind, lease.Params)
	a := accountquery.Answer{QueryID: lease.ID, WorkerID: "w1"}
	ts.Check(json.Unmarshal([]byte(args[0]), &a))
	ts.Check(client.Answer(context.Background(), a))
}

func receiver(ts *testscript.TestScript, _ bool, args []string) {
	status := ts.Value("receiver").(*atomic.Int64)
	code, err := strconv.ParseInt(args[0], 10, 64)
	if ts.Check(err); status.Swap(code) == 0 {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
		ts.Defer(server.Close)
		ts.Setenv("RECEIVER", server.URL)
	}
}

func writeOrders(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	var file []byte
	for i := range count {
		file = fmt.Appendf(file, `{"task_id":"n-%d","site":"demo","intent":{}}`+"\n", i+1)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), file, 0o600))
}
