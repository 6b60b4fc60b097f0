// Command demo runs a shop, a gateway and a worker in one process, puts six
// orders through them, and checks the gateway's view against the shop's ledger.
// It needs no settings, and exits non-zero if the two disagree. With -serve it
// then stays up, for a look at the console.
//
// Read story.go for what a caller does, and system.go and gateway.go for how the
// parts are wired.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/orderonce/orderonce/internal/version"
)

func main() {
	dir := flag.String("dir", "", "make the run's folder, with its databases and evidence, in this one (default: the temporary folder)")
	serve := flag.Bool("serve", false, "stay up afterwards, with the console and some tasks that need a person")
	showVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if *showVersion {
		fmt.Println(version.Line("demo"))
		return
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	err := run(ctx, os.Stdout, *dir, *serve)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, parent string, serve bool) (err error) {
	// The folder is left behind, so that the evidence can be looked at.
	dir, err := os.MkdirTemp(parent, "orderonce-demo-")
	if err != nil {
		return err
	}
	sys, err := start(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sys.stop()) }()

	fmt.Fprintf(out, "orderonce: an order button is pressed at most once, whatever goes wrong.\n\n")
	fmt.Fprintf(out, "  shop     %s  sells nothing; lists an order %s after it takes it\n", sys.shop.URL(), listLag)
	fmt.Fprintf(out, "  gateway  %s  keeps the tasks, and grants each one permit to press\n", sys.gatewayURL)
	fmt.Fprintf(out, "  worker   %-*s  pulls tasks from the gateway, and buys at the shop\n", len(sys.gatewayURL), "no port")

	s := &story{system: sys, out: out}
	if err := s.play(ctx); err != nil {
		return err
	}
	err = s.compare(ctx)
	fmt.Fprintf(out, "\nThe page that the worker saw at each step is in %s\n", sys.evidence.Dir())
	if err == nil && serve {
		return s.stayUp(ctx)
	}
	return err
}
