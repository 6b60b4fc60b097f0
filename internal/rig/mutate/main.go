// Command mutate takes the safety rules out of the code, one at a time, and fails
// if the tests do not notice. It changes no file of the checkout. From the top of
// the repository, with Chromium installed and ORDERONCE_TEST_POSTGRES_URL set:
//
//	go run ./internal/rig/mutate [-only TEXT]
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
)

func main() {
	only := flag.String("only", "", "take out only the rules whose name or file has this text")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *only)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "mutate:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, only string) error {
	rules, err := loadRules()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	tried, survivors, passing := 0, 0, map[testSet]bool{}
	for _, r := range rules {
		if !strings.Contains(r.Name+" "+r.File, only) {
			continue
		}
		// A test that fails anyway would seem to notice every change.
		if !passing[r.tests()] {
			if failed, err := goTest(ctx, r.tests()); err != nil || failed != "" {
				return errors.Join(fmt.Errorf("%s must pass as it is; it fails at %q", r.tests().pkg, failed), err)
			}
			passing[r.tests()] = true
		}
		failed, err := testWithout(ctx, r, scratch)
		if err != nil {
			return fmt.Errorf("%s: %w", r.Name, err)
		}
		tried++
		if failed == "" {
			survivors++
			fmt.Printf("SURVIVED  %s (%s)\n", r.Name, r.File)
		} else {
			fmt.Printf("noticed   %s: %s\n", r.Name, failed)
		}
	}
	if survivors > 0 || tried == 0 {
		return fmt.Errorf("%d of %d rules can be taken out unnoticed", survivors, tried)
	}
	fmt.Printf("All %d rules are noticed.\n", tried)
	return nil
}

// testWithout returns the first test that fails without the rule, or "".
func testWithout(ctx context.Context, r rule, scratch string) (string, error) {
	source, err := r.takeOut(".")
	if err != nil {
		return "", err
	}
	changed, overlay := filepath.Join(scratch, "changed.go"), filepath.Join(scratch, "overlay.json")
	replace, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{r.File: changed}})
	if err := errors.Join(err, os.WriteFile(changed, []byte(source), 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return "", err
	}
	return goTest(ctx, r.tests(), "-overlay", overlay)
}

var failure = regexp.MustCompile(`(?m)^--- FAIL: (\S+)|^(panic: .*)`)

// goTest returns the first test that fails, or "". Code that does not compile is an error.
func goTest(ctx context.Context, tests testSet, flags ...string) (string, error) {
	args := append([]string{"test", "-vet=off", "-failfast", "-timeout=10m", "-run=" + tests.run, tests.pkg}, flags...)
	command := exec.CommandContext(ctx, "go", args...)
	command.Env = append(os.Environ(), "ORDERONCE_TEST_NO_SKIP=1") // a test that is skipped notices nothing
	output, err := command.CombinedOutput()
	if found := failure.FindSubmatch(output); found != nil {
		return string(found[1]) + string(found[2]), nil
	}
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return "", nil
}
