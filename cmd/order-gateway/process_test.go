package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

const (
	testToken = "test-token-0123456789"
	asGateway = "ORDERONCE_TEST_AS_GATEWAY"
)

// TestMain lets the test binary stand in for the command, which saves a build.
func TestMain(m *testing.M) {
	if os.Getenv(asGateway) != "" {
		main()
	}
	m.Run()
}

// process is a gateway in a process of its own.
type process struct {
	cmd    *exec.Cmd
	url    string
	exited chan struct{}

	mu  sync.Mutex
	log bytes.Buffer
}

// command returns the gateway, to be run in dir with only the given settings.
func command(dir string, environ []string, args ...string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.Command(self, args...)
	cmd.Dir = dir
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, "RAKUTEN_") {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	cmd.Env = append(append(cmd.Env, asGateway+"=1"), environ...)
	return cmd
}

// start serves from dir on a free port, with testToken unless environ has another.
func start(t *testing.T, dir string, environ ...string) *process {
	t.Helper()
	return launch(t, command(dir, append([]string{"RAKUTEN_GATEWAY_PORT=0", "RAKUTEN_API_TOKEN=" + testToken}, environ...)))
}

func launch(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stderr = p
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // the tests that care read ProcessState
		close(p.exited)
	}()
	t.Cleanup(p.kill)
	listening := regexp.MustCompile(`msg=listening url=(\S+) `)
	eventually(t, "the gateway listens", func() bool {
		select {
		case <-p.exited:
			t.Fatalf("the gateway exited:\n%s", p.logged())
		default:
		}
		if match := listening.FindStringSubmatch(p.logged()); match != nil {
			p.url = match[1]
		}
		return p.url != ""
	})
	return p
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(data)
}

func (p *process) logged() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// kill is kill -9.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have exited already
	<-p.exited
}

func (p *process) client(t *testing.T, token string) *orderhttp.Client {
	client := must(orderhttp.NewClient(orderhttp.ClientConfig{URL: p.url, Token: token, MaxAttempts: 1}))
	t.Cleanup(client.Close)
	return client
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// runOnce runs a command that does not serve, and checks how it ends.
func runOnce(t *testing.T, cmd *exec.Cmd, exitCode int, mentions ...string) string {
	t.Helper()
	watchdog := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	defer watchdog.Stop()
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exitCode {
		t.Fatalf("%v: exit code %d, want %d:\n%s", cmd.Args[1:], cmd.ProcessState.ExitCode(), exitCode, output)
	}
	for _, mention := range mentions {
		if !bytes.Contains(output, []byte(mention)) {
			t.Errorf("%v does not mention %q:\n%s", cmd.Args[1:], mention, output)
		}
	}
	return string(output)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func order(id string) orderqueue.Request {
	return orderqueue.Request{ID: id, Site: "demo", Intent: json.RawMessage(`{"item":1}`)}
}
