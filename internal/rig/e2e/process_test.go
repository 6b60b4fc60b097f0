//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait. It is far beyond need, so that a loaded machine
// makes a test slow and not red.
const patience = 60 * time.Second

const root = "../../.."

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "orderonce-e2e-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var build = sync.OnceValue(func() error {
	// The test cache cannot see what another process compiles, but it does note
	// the folders that a test reads. So read them, or a cached pass would outlive a change.
	if err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != root && entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "data") {
			return fs.SkipDir
		}
		return nil
	}); err != nil {
		return err
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binDir+"/",
		"./cmd/order-gateway", "./cmd/order-worker", "./examples/demoshop")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
})

// process is a running program, and all that it has printed.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	exited chan struct{}

	mu      sync.Mutex
	printed bytes.Buffer
}

// spawn starts a program in dir with no environment but env. It ends with the test.
func spawn(t *testing.T, dir string, env []string, program string, args ...string) *process {
	t.Helper()
	must(t, build())
	p := &process{t: t, cmd: exec.Command(filepath.Join(binDir, program), args...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir, append([]string{}, env...), p, p
	p.cmd.WaitDelay = 5 * time.Second // a killed worker's browser may hold the pipe for a moment
	must(t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // exitCode has the result
	}()
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Logf("%s %s printed:\n%s", program, strings.Join(args, " "), p.output())
		}
	})
	return p
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.Write(data)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.String()
}

// awaitOutput returns the first text that the program prints that matches the pattern.
func (p *process) awaitOutput(pattern string) (match string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	eventually(p.t, "output matching "+pattern, func() bool {
		gone := !p.running()
		if match = re.FindString(p.output()); match == "" && gone {
			p.t.Fatalf("%s ended without printing %s", p.cmd.Path, pattern)
		}
		return match != ""
	})
	return match
}

func (p *process) awaitURL() string {
	p.t.Helper()
	return strings.TrimSpace(p.awaitOutput(`http://127\.0\.0\.1:\d+\s`))
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) exitCode() int {
	p.t.Helper()
	eventually(p.t, "the end of "+p.cmd.Path, func() bool { return !p.running() })
	return p.cmd.ProcessState.ExitCode()
}

// succeeds waits for the program to end with 0, and returns what it printed.
func (p *process) succeeds() string {
	p.t.Helper()
	if code := p.exitCode(); code != 0 {
		p.t.Fatalf("%v exited with %d", p.cmd.Args, code)
	}
	return p.output()
}

func (p *process) terminate() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
