// Command order-gateway serves the order queue and the account queries over HTTP.
//
// Its settings come from the environment and a .env file; see docs/settings.md.
// It exits with 0 after a clean shutdown, 1 after a failure, and 2 for bad
// arguments or settings.
package main

import (
	"context"
	"io"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/internal/settings"
)

type commandLine struct {
	cli.Flags

	Serve          serveCommand        `cmd:"" default:"1" help:"Serve until SIGINT or SIGTERM. This is the default."`
	Backup         backupCommand       `cmd:"" help:"Write a consistent copy of the SQLite database, even while it is served."`
	Restore        restoreCommand      `cmd:"" help:"Put a backup in place of the SQLite database, paused and with its open tasks left to a person."`
	MarkRestored   markRestoredCommand `cmd:"" help:"Do the same to a database that was put back by other means, such as pg_restore."`
	CopyToPostgres copyCommand         `cmd:"" help:"Copy RAKUTEN_GATEWAY_DB_PATH into the empty database at RAKUTEN_GATEWAY_DB_URL."`
	TestNotify     testNotifyCommand   `cmd:"" help:"Send a test message to each service in RAKUTEN_NOTIFY_URL."`
}

// invocation is what every subcommand gets.
type invocation struct {
	ctx    context.Context
	source *settings.Source
	config
	stdout io.Writer
}

func main() { cli.Main(run) }

func run(ctx context.Context, args, environ []string, stdout, stderr io.Writer) int {
	return cli.Program[*invocation]{
		Name: "order-gateway",
		Description: "Holds orders for workers, and never lets one be placed twice.\n\n" +
			"Settings come from the environment, then from .env. Only RAKUTEN_API_TOKEN is required; docs/settings.md lists them all.",
		Grammar: new(commandLine),
		Setup: func(source *settings.Source) (*invocation, error) {
			return &invocation{ctx: ctx, source: source, config: readConfig(source, stderr), stdout: stdout}, nil
		},
	}.Run(ctx, args, environ, stdout, stderr)
}

// checkSettings is called by each subcommand, once it has read its own.
func (in *invocation) checkSettings() error { return cli.CheckSettings(in.source, in.log) }
