package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

const token = "the-benchmark-token"

// gateway is the real order-gateway program, serving on loopback.
type gateway struct {
	// Client never repeats a call, so that each refusal is seen.
	*orderhttp.Client
	url  string
	http *http.Client
	cmd  *exec.Cmd
}

func (r *run) startGateway(ctx context.Context, database string, settings ...string) (*gateway, error) {
	if r.program == "" {
		r.program = filepath.Join(r.dir, "order-gateway")
		build := exec.CommandContext(ctx, "go", "build", "-o", r.program, "./cmd/order-gateway")
		build.Dir = filepath.Join("..", "..")
		if out, err := build.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("build the gateway: %w\n%s", err, out)
		}
	}
	cmd := exec.CommandContext(ctx, r.program)
	cmd.Dir = r.dir
	cmd.Env = append([]string{
		"RAKUTEN_API_TOKEN=" + token, "RAKUTEN_GATEWAY_PORT=0", "RAKUTEN_SERIAL_SCOPE=account",
		"RAKUTEN_GATEWAY_DB_PATH=" + filepath.Join(r.dir, database),
	}, settings...)
	log, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	g := &gateway{cmd: cmd, http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2000}}}
	listening, last := regexp.MustCompile(`msg=listening url=(\S+)`), ""
	for lines := bufio.NewScanner(log); g.url == "" && lines.Scan(); {
		last = lines.Text()
		if match := listening.FindStringSubmatch(last); match != nil {
			g.url = match[1]
		}
	}
	if g.url == "" {
		return nil, errors.Join(fmt.Errorf("the gateway did not start: %s", last), cmd.Wait())
	}
	go io.Copy(io.Discard, log) //nolint:errcheck // it ends when stop closes the pipe
	g.Client, err = orderhttp.NewClient(orderhttp.ClientConfig{URL: g.url, Token: token, MaxAttempts: 1, Transport: g.http.Transport})
	return g, err
}

func (g *gateway) stop() {
	_ = g.cmd.Process.Kill()
	_ = g.cmd.Wait() // it reports the kill
}

func (g *gateway) get(ctx context.Context, path string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, g.url+path, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	answer, err := g.http.Do(req)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if _, err := io.Copy(io.Discard, answer.Body); err != nil || answer.StatusCode == http.StatusOK {
		return err
	}
	return fmt.Errorf("GET %s: %s", path, answer.Status)
}

// usage returns the process's CPU time and resident bytes, on Linux.
func (g *gateway) usage() (cpu time.Duration, resident int, err error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", g.cmd.Process.Pid))
	if err != nil {
		return 0, 0, err
	}
	// The fields are numbered as in proc(5), where the first after the name is 3.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	field := func(n int) int { value, _ := strconv.Atoi(fields[n-3]); return value }
	const tick = 10 * time.Millisecond
	return time.Duration(field(14)+field(15)) * tick, field(24) * os.Getpagesize(), nil
}

// timed returns how many milliseconds call took.
func timed(call func() error) (float64, error) {
	start := time.Now()
	err := call()
	return time.Since(start).Seconds() * 1000, err
}
