package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/internal/version"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	var cfg demoshop.Config
	addr := flag.String("addr", "127.0.0.1:31110", "address to listen on")
	flag.DurationVar(&cfg.ListLag, "list-lag", 2*time.Second, "how long a new order stays out of the order history")
	flag.DurationVar(&cfg.StepDelay, "step-delay", 50*time.Millisecond, "how long each page takes")
	flag.DurationVar(&cfg.ShipAfter, "ship-after", time.Minute, "time from payment to shipping, and from shipping to delivery")
	flag.IntVar(&cfg.PageSize, "page-size", 10, "orders on a page of the history")
	showVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("demoshop: unexpected argument %q; see -help", flag.Arg(0))
	}
	if *showVersion {
		fmt.Println(version.Line("demoshop"))
		return nil
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	shop, err := demoshop.Start(*addr, cfg)
	if err != nil {
		return err
	}
	fmt.Printf("The demo shop is at %s\nIts ledger is at %[1]s/_ledger\n", shop.URL())
	<-ctx.Done()
	return shop.Close()
}
