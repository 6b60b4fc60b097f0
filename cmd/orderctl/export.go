package main

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/orderonce/orderonce/trading/orderexport"
)

type exportCommand struct {
	Period period `embed:"" group:"By the day of the order"`
	scopeFlags
	Output string `short:"o" placeholder:"FILE" help:"Write to this file. Some shells change the encoding of what is redirected."`
	Plain  bool   `help:"For a program, not a spreadsheet: no BOM, and no apostrophe before any cell."`
}

func (c *exportCommand) Run(ctx context.Context, a *app) error {
	if a.json && (c.Output != "" || c.Plain) {
		return usagef("--output and --plain are for CSV, so they do not go with --json")
	}
	since, until, err := c.Period.bounds(a.zone)
	if err != nil {
		return err
	}
	progress := a.progress("read")
	cfg := orderexport.Config{Site: c.Site, Account: c.Account, Since: since, Until: until, Location: a.zone, Progress: progress.show}
	switch {
	case a.json:
		cfg.Format = orderexport.JSON
	case c.Plain:
		cfg.Format = orderexport.PlainCSV
	}
	export, err := orderexport.Collect(ctx, a.orders, cfg)
	progress.end()
	if err != nil {
		return err
	}
	defer export.Close()
	for _, id := range export.InDoubt {
		a.notef("Task %s is left out: it may have an order, which a person has yet to confirm.", id)
	}
	if len(export.Currencies) > 1 {
		a.notef("The orders are in %s. Add up payable for one payable_currency at a time.", strings.Join(export.Currencies, ", "))
	}
	if c.Output == "" {
		return export.Save(a.out)
	}
	file, err := os.OpenFile(c.Output, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := cmp.Or(export.Save(file), file.Close()); err != nil {
		return err
	}
	a.notef("Orders written to %s: %d.", c.Output, export.OrderCount)
	return nil
}
