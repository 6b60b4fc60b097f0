//go:build linux

package cli

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const crashVariable = "ORDERONCE_TEST_CRASH"

func TestMain(m *testing.M) {
	if os.Getenv(crashVariable) != "" {
		go panic("a crash")
		select {}
	}
	m.Run()
}

// Go ends a panic with code 2 by default, which is also ExitUsage.
func TestTheSampleUnitsRestartAfterACrashAndNotAfterABadSetting(t *testing.T) {
	page, err := os.ReadFile("../../docs/deployment.md")
	if err != nil {
		t.Fatal(err)
	}
	units := regexp.MustCompile(`(?s)\[Service\].*?\[Install\]`).FindAllString(string(page), -1)
	if len(units) == 0 {
		t.Fatal("the page has no unit")
	}
	for _, unit := range units {
		values := map[string][]string{}
		for line := range strings.Lines(unit) {
			key, value, _ := strings.Cut(line, "=")
			values[key] = append(values[key], strings.Fields(value)...)
		}
		if !slices.Equal(values["LimitCORE"], []string{"0"}) {
			t.Errorf("%s may leave its tokens in a core file", values["ExecStart"])
		}
		crash := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -c 0; exec "$0"`, os.Args[0])
		crash.Env = slices.Concat(values["Environment"], []string{crashVariable + "=1"})
		output, _ := crash.CombinedOutput() // Its exit status is judged below.
		if !strings.Contains(string(output), "panic: a crash") {
			t.Fatalf("it did not crash: %s", output)
		}
		noRestart := values["RestartPreventExitStatus"]
		if slices.Contains(noRestart, strconv.Itoa(crash.ProcessState.ExitCode())) || !slices.Contains(noRestart, strconv.Itoa(ExitUsage)) {
			t.Errorf("%s is not restarted after %s, and a crash ends with %v", values["ExecStart"], noRestart, crash.ProcessState)
		}
	}
}
