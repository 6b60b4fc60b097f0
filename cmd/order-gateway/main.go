// Command order-gateway serves the order queue and the account queries over HTTP.
//
// Its settings come from the environment and a .env file; see docs/settings.md.
// It exits with 0 after a clean shutdown, 1 after a failure, and 2 for bad
// arguments or settings.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/internal/version"
)

const (
	name = "order-gateway"

	exitFailure = 1
	exitUsage   = 2
)

type commandLine struct {
	EnvFile string           `placeholder:"FILE" help:"Read settings from this file in place of ./.env."`
	Version kong.VersionFlag `help:"Print the version."`

	Serve          serveCommand        `cmd:"" default:"1" help:"Serve until SIGINT or SIGTERM. This is the default."`
	Backup         backupCommand       `cmd:"" help:"Write a consistent copy of the SQLite database, even while it is served."`
	Restore        restoreCommand      `cmd:"" help:"Put a backup in place of the SQLite database, paused and with its open tasks left to a person."`
	MarkRestored   markRestoredCommand `cmd:"" help:"Do the same to a database that was put back by other means, such as pg_restore."`
	CopyToPostgres copyCommand         `cmd:"" help:"Copy RAKUTEN_GATEWAY_DB_PATH into the empty database at RAKUTEN_GATEWAY_DB_URL."`
}

// invocation is what every subcommand gets.
type invocation struct {
	ctx    context.Context
	source *settings.Source
	config
	stdout io.Writer
}

// badSettings marks an error that a change of settings mends.
type badSettings struct{ error }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Environ(), os.Stdout, os.Stderr))
}

func run(ctx context.Context, args, environ []string, stdout, stderr io.Writer) int {
	var line commandLine
	answered := false // by --help or --version
	command, err := kong.Must(&line,
		kong.Name(name),
		kong.Description("Holds orders for workers, and never lets one be placed twice.\n\n"+
			"Settings come from the environment, then from .env. Only RAKUTEN_API_TOKEN is required; docs/settings.md lists them all."),
		kong.Vars{"version": version.Line(name)},
		kong.Writers(stdout, stderr),
		kong.Exit(func(int) { answered = true }),
	).Parse(args)
	if answered {
		return 0
	}
	if err != nil {
		fmt.Fprintf(stderr, "%s: %v; see --help\n", name, err)
		return exitUsage
	}

	source, err := settings.Load(environ, line.EnvFile)
	if err != nil {
		fmt.Fprintf(stderr, "%s: %v\n", name, err)
		return exitUsage
	}
	if err = command.Run(&invocation{ctx: ctx, source: source, config: readConfig(source, stderr), stdout: stdout}); err == nil {
		return 0
	}
	fmt.Fprintf(stderr, "%s: %v\n", name, err)
	if _, bad := errors.AsType[badSettings](err); bad {
		return exitUsage
	}
	return exitFailure
}

// checkSettings ends the reading of settings. The warnings come first, since a
// misspelt name is often why another is missing.
func (in *invocation) checkSettings() error {
	for _, warning := range in.source.Warnings() {
		in.log.Warn(warning)
	}
	if err := in.source.Err(); err != nil {
		return badSettings{err}
	}
	return nil
}
