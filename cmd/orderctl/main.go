// Command orderctl submits, follows and decides a gateway's tasks, from a
// terminal or a script. See docs/orderctl.md.
package main

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

type commandLine struct {
	cli.Flags
	JSON bool `name:"json" help:"Print JSON, for scripts."`
	Zone zone `help:"The time zone of dates and of the times shown. The default is RAKUTEN_TIME_ZONE, or else Asia/Tokyo."`

	Submit   submitCommand   `cmd:"" help:"Submit one order from flags, or many from a file. Safe to run twice."`
	Get      getCommand      `cmd:"" help:"Show a task, its history, and what can be decided."`
	List     listCommand     `cmd:"" help:"List tasks, newest first."`
	Watch    watchCommand    `cmd:"" help:"Follow some tasks until they end, or else every event."`
	Cancel   cancelCommand   `cmd:"" help:"Cancel a task that cannot have bought anything."`
	Reclaim  reclaimCommand  `cmd:"" help:"Hand a stale task to a worker, which checks the shop first."`
	Resolve  resolveCommand  `cmd:"" help:"Decide a task, or retry all that stopped with one error code."`
	Approve  approveCommand  `cmd:"" help:"Let a held task run. Its requester cannot."`
	Pause    pauseCommand    `cmd:"" help:"Stop new leases."`
	Resume   resumeCommand   `cmd:"" help:"End a pause."`
	Redact   redactCommand   `cmd:"" help:"Remove for good the text of closed tasks. They still cannot be bought again."`
	Query    queryCommand    `cmd:"" help:"Ask a worker what its account holds now."`
	Alerts   alertsCommand   `cmd:"" help:"List and acknowledge alerts."`
	Workers  workersCommand  `cmd:"" help:"List the workers, and why one is not ready."`
	Webhooks webhooksCommand `cmd:"" help:"List and replay webhook deliveries."`
	Health   healthCommand   `cmd:"" help:"Show the gateway's state at a glance."`
	Export   exportCommand   `cmd:"" help:"Write the orders as CSV, by order date."`
}

// app is what every subcommand works with.
type app struct {
	config
	*screen
	orders *orderhttp.Client
	stdin  io.Reader
	now    func() time.Time
}

type config struct {
	gateway     httpapi.ClientConfig
	site        string
	defaultZone *time.Location
	log         *slog.Logger
}

func readConfig(s *settings.Source, stderr io.Writer) config {
	c := config{
		gateway:     cli.ReadGateway(s, "http://127.0.0.1:31109", "RAKUTEN_OPERATOR_TOKEN"),
		site:        s.String("RAKUTEN_SITE", "rakuten"),
		defaultZone: s.TimeZone(),
		log:         s.Logger(stderr),
	}
	if c.gateway.Token == "" {
		s.Failf("RAKUTEN_API_TOKEN", "is required, unless RAKUTEN_OPERATOR_TOKEN is set")
	}
	return c
}

func main() { cli.Main(run) }

func run(ctx context.Context, args, environ []string, stdout, stderr io.Writer) int {
	var line commandLine
	if len(args) == 0 {
		args = []string{"--help"}
	}
	return cli.Program[*app]{
		Name: "orderctl",
		Description: "Submits, follows and decides a gateway's tasks.\n\n" +
			"It reads RAKUTEN_ORDER_GATEWAY_URL, and RAKUTEN_OPERATOR_TOKEN or RAKUTEN_API_TOKEN, from the environment, then from .env.\n\n" +
			exitHelp,
		Grammar: &line,
		Options: append(strictValues(), kong.ConfigureHelp(kong.HelpOptions{Compact: true})),
		Explain: explain,
		Setup: func(s *settings.Source) (*app, error) {
			cfg := readConfig(s, stderr)
			a := &app{
				config: cfg, stdin: os.Stdin, now: time.Now,
				screen: &screen{out: stdout, notes: stderr, json: line.JSON, zone: cmp.Or(line.Zone.Location, cfg.defaultZone)},
			}
			err := cli.CheckSettings(s, a.log)
			if err == nil {
				a.orders, err = orderhttp.NewClient(a.gateway)
			}
			return a, err
		},
	}.Run(ctx, args, environ, stdout, stderr)
}
