// Command order-worker buys for one shop account. It runs on the machine where
// that account is signed in, pulls tasks from a gateway, and opens no port.
//
// Its settings come from the environment and a .env file; see docs/settings.md.
package main

import (
	"context"
	"io"
	"log/slog"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/internal/settings"
)

const name = "order-worker"

type commandLine struct {
	cli.Flags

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

// A second signal ends the process at once, which the journal is made to survive.
func main() { cli.Main(run) }

func run(ctx context.Context, args, environ []string, stdout, stderr io.Writer) int {
	return cli.Program[*app]{
		Name:        name,
		Description: "Buy for one shop account, at most once for each task. Settings come from RAKUTEN_* variables and .env.",
		Grammar:     new(commandLine),
		Setup:       func(source *settings.Source) (*app, error) { return newApp(source, stdout, stderr) },
	}.Run(ctx, args, environ, stdout, stderr)
}

func newApp(source *settings.Source, stdout, stderr io.Writer) (*app, error) {
	a := &app{config: readConfig(source), out: stdout, log: source.Logger(stderr)}
	return a, cli.CheckSettings(source, a.log)
}
