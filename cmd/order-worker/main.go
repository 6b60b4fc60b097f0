// Command order-worker buys for one shop account. It runs on the machine where
// that account is signed in, pulls tasks from a gateway, and opens no port.
//
// Its settings come from the environment and a .env file; see docs/settings.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/internal/version"
)

const name = "order-worker"

type commandLine struct {
	EnvFile string           `help:"Read settings from this file, in place of ./.env." placeholder:"FILE"`
	Version kong.VersionFlag `help:"Print the version and exit."`

	Serve    serveCommand    `cmd:"" default:"1" help:"Take tasks from the gateway and buy. This is the default."`
	Login    loginCommand    `cmd:"" help:"Open a browser window in which you sign in to the shop."`
	Rehearse rehearseCommand `cmd:"" help:"Walk to an item's confirmation page and back, and buy nothing."`
	Status   statusCommand   `cmd:"" help:"Show the sign-in state, the journal and the outbox."`
	Reclaim  reclaimCommand  `cmd:"" help:"Hand a stale task to this worker, which checks the shop before anything else."`
	Evidence evidenceCommand `cmd:"" help:"Check a task's evidence, and write it as one HTML file."`
}

// app is what every subcommand works with.
type app struct {
	config
	out io.Writer
	log *slog.Logger
}

// settingsError is a mistake in the settings, which a restart will not mend.
type settingsError struct{ error }

func (e settingsError) Unwrap() error { return e.error }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets a press finish. A second ends the process at once,
	// which the journal is made to survive.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Environ(), os.Stdout, os.Stderr))
}

// run returns the exit code: 1 for a failure, 2 for a mistake in the command
// line or the settings.
func run(ctx context.Context, args, environ []string, stdout, stderr io.Writer) int {
	var (
		line     commandLine
		answered bool // by --help or --version
	)
	parser := kong.Must(&line,
		kong.Name(name),
		kong.Description("Buy for one shop account, at most once for each task. Settings come from RAKUTEN_* variables and .env."),
		kong.Vars{"version": version.Line(name)},
		kong.Writers(stdout, stderr),
		kong.Exit(func(int) { answered = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	command, err := parser.Parse(args)
	if answered {
		return 0
	}
	if err != nil {
		fmt.Fprintf(stderr, "%s: %v; see %[1]s --help\n", name, err)
		return 2
	}
	a, err := newApp(environ, line.EnvFile, stdout, stderr)
	if err == nil {
		err = command.Run(a)
	}
	if err == nil {
		return 0
	}
	fmt.Fprintf(stderr, "%s: %v\n", name, err)
	if errors.As(err, new(settingsError)) {
		return 2
	}
	return 1
}

func newApp(environ []string, envFile string, stdout, stderr io.Writer) (*app, error) {
	source, err := settings.Load(environ, envFile)
	if err != nil {
		return nil, settingsError{err}
	}
	a := &app{config: readConfig(source), out: stdout, log: source.Logger(stderr)}
	for _, warning := range source.Warnings() {
		a.log.Warn(warning)
	}
	if err := source.Err(); err != nil {
		return nil, settingsError{err}
	}
	return a, nil
}
