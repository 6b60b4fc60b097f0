//go:build realshop

package realshop

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait. It is far beyond need, so that a loaded machine
// makes a test slow and not red.
const patience = 3 * time.Minute

const root = "../../.."

// programs runs the built commands in one folder, with one .env file.
type programs struct{ dir string }

func buildPrograms(t *testing.T) programs {
	t.Helper()
	dir := t.TempDir()
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir+"/", "./cmd/order-gateway", "./cmd/order-worker")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return programs{dir}
}

// set adds lines to the .env file.
func (p programs) set(t *testing.T, settings ...string) {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(p.dir, ".env"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	defer file.Close()
	for _, line := range settings {
		_, err := file.WriteString(line + "\n")
		must(t, err)
	}
}

type process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// start runs a command until t ends, and shows its output if t has failed.
func (p programs) start(t *testing.T, name string, args ...string) *process {
	t.Helper()
	log, err := os.CreateTemp(p.dir, name+"-*.log")
	must(t, err)
	defer log.Close()
	cmd := exec.Command(filepath.Join(p.dir, name), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, log, log
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir}
	must(t, cmd.Start())
	proc := &process{cmd: cmd, logPath: log.Name(), exited: make(chan struct{})}
	go func() {
		defer close(proc.exited)
		_ = cmd.Wait() // ProcessState has the result
	}()
	t.Cleanup(func() {
		proc.stop()
		if t.Failed() {
			t.Logf("%s %v printed:\n%s", name, args, proc.output(t))
		}
	})
	return proc
}

// run returns the output of a command, which must end with 0.
func (p programs) run(t *testing.T, name string, args ...string) string {
	t.Helper()
	proc := p.start(t, name, args...)
	receive(t, "the end of "+name, proc.exited)
	if !proc.cmd.ProcessState.Success() {
		t.Fatalf("%s %v: %v", name, args, proc.cmd.ProcessState)
	}
	return proc.output(t)
}

func (p *process) output(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(p.logPath)
	must(t, err)
	return string(text)
}

func (p *process) awaitURL(t *testing.T) string {
	t.Helper()
	pattern := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)\s`)
	eventually(t, "an address in the log", func() bool { return pattern.MatchString(p.output(t)) })
	return pattern.FindStringSubmatch(p.output(t))[1]
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.kill()
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}

func receive(t *testing.T, what string, signal <-chan struct{}) {
	t.Helper()
	select {
	case <-signal:
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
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
