package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/display"
)

// The exit codes beside those of package cli.
const (
	exitNotFound    = 3
	exitRefused     = 4
	exitToken       = 5
	exitNoSuccess   = 6
	exitNeedsPerson = 7
	exitGaveUp      = 8
)

const exitHelp = "Exit codes: 0 done; 1 no answer, or another failure; 2 bad arguments, settings or input; 3 not found; " +
	"4 refused by the rules; 5 wrong token; 6 the task or query ended without success; 7 a person is needed; 8 timed out or interrupted."

func usagef(format string, args ...any) error { return cli.Usage(fmt.Errorf(format, args...)) }

// explain gives an error its exit code, and makes its text safe to print.
func explain(err error) error {
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		lines[i] = display.Printable(line)
	}
	text, code := strings.Join(lines, "\n"), exitCode(err)
	if code == exitToken {
		text += "; orderctl sends RAKUTEN_OPERATOR_TOKEN, or else RAKUTEN_API_TOKEN"
	}
	return cli.Exit(code, errors.New(text))
}

func exitCode(err error) int {
	code := cli.ExitFailure
	switch coded.Of(err) {
	case coded.Invalid, coded.TooLarge:
		code = cli.ExitUsage
	case coded.NotFound, coded.TaskNotFound, coded.QueryNotFound:
		code = exitNotFound
	case coded.NotAllowed, coded.Conflict, coded.LeaseInvalid:
		code = exitRefused
	case coded.Unauthorized, coded.Forbidden:
		code = exitToken
	}
	if errors.Is(err, context.Canceled) {
		code = exitGaveUp
	}
	return cli.Code(err, code)
}
