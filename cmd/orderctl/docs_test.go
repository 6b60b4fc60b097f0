package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/internal/settings/settingstest"
	"github.com/orderonce/orderonce/orderqueue"
)

func readDoc(t *testing.T, name string) string {
	data, err := os.ReadFile("../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestTheDocsListEverySetting(t *testing.T) {
	source := settings.FromEnviron(nil)
	readConfig(source, io.Discard)
	settingstest.Check(t, "../..", "orderctl", source.Asked())
}

func TestTheRunbookHasAnEntryForEachAlertKindAndReason(t *testing.T) {
	runbook := readDoc(t, "runbook.md")
	for _, kind := range orderqueue.AlertKinds() {
		if !strings.Contains(runbook, fmt.Sprintf("\n### `%s`\n", kind)) {
			t.Errorf("the runbook lacks the alert %s", kind)
		}
	}
	const unknown = orderqueue.Reason(-1)
	for code := orderqueue.Reason(1); code < 10_000; code++ {
		if code.String() != unknown.String() && !strings.Contains(runbook, fmt.Sprintf("\n| %d |", code)) {
			t.Errorf("the runbook lacks the reason %d", code)
		}
	}
}

func TestEveryCommandLineInTheDocsParses(t *testing.T) {
	commands, words := regexp.MustCompile("(?m)^orderctl ([^#|\n]+)"), regexp.MustCompile(`'[^']*'|\S+`)
	for _, page := range []string{"orderctl.md", "first-order.md", "runbook.md", "deployment.md"} {
		found := commands.FindAllStringSubmatch(strings.ReplaceAll(readDoc(t, page), "\\\n", ""), -1)
		if len(found) == 0 {
			t.Errorf("%s has no command", page)
		}
		for _, match := range found {
			args := words.FindAllString(match[1], -1)
			for i := range args {
				args[i] = strings.Trim(args[i], "'") // as a shell does
			}
			if _, err := kong.Must(new(commandLine), strictValues()...).Parse(args); err != nil {
				t.Errorf("%s: %s: %v", page, match[0], err)
			}
		}
	}
}
