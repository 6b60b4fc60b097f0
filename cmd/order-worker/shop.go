package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/rakuten"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
)

// shop is the site that the settings choose.
type shop struct {
	site trading.Site
	// browser is nil for a site that needs none.
	browser inBrowser
}

// inBrowser is a site that a person signs in to, and rehearses.
type inBrowser interface {
	trading.Site
	Login(ctx context.Context) error
	Rehearse(ctx context.Context, intent trading.Intent) (browser.Rehearsal, error)
	Rehearsed() (time.Time, error)
	Close() error
}

// profiled is a shop that its profile describes in full.
type profiled struct{ *browser.Site }

func (p profiled) Login(ctx context.Context) error { return p.Site.Login(ctx, "") }

func (p profiled) Rehearse(ctx context.Context, intent trading.Intent) (browser.Rehearsal, error) {
	return p.Site.Rehearse(ctx, p.Site, intent)
}

// withShop closes the browser, if one was started, when use returns.
func (a *app) withShop(use func(shop) error) (err error) {
	if !a.usesBrowser() {
		site, err := demoshop.NewSite(demoshop.SiteConfig{URL: a.demoShopURL, Account: a.worker.Account})
		if err != nil {
			return err
		}
		return use(shop{site: site})
	}
	site, err := a.openBrowser()
	if err != nil {
		return cli.Usage(err)
	}
	defer func() { err = errors.Join(err, site.Close()) }()
	return use(shop{site: site, browser: site})
}

func (a *app) openBrowser() (inBrowser, error) {
	cfg := a.rakuten
	cfg.Browser = a.browser
	cfg.Browser.Logger = a.log
	if a.worker.SiteName == rakutenSite {
		return rakuten.New(cfg)
	}
	site, err := browser.New(cfg.Browser)
	return profiled{site}, err
}

type loginCommand struct{}

func (*loginCommand) Run(ctx context.Context, a *app) error {
	return a.withShop(func(s shop) error {
		if s.browser != nil {
			fmt.Fprintln(a.out, "Sign in in the window that opens, then close it. Your password stays between you and the shop.")
			if err := s.browser.Login(ctx); err != nil {
				return err
			}
		}
		// An interrupt is one way to close the window, and the answer is still wanted.
		if err := a.checkSignIn(context.WithoutCancel(ctx), s); err != nil {
			return err
		}
		fmt.Fprintf(a.out, "Signed in at %s.\n", a.worker.SiteName)
		return nil
	})
}

func (a *app) checkSignIn(ctx context.Context, s shop) error {
	ctx, cancel := context.WithTimeout(ctx, a.worker.StepTimeout)
	defer cancel()
	return s.site.Ready(ctx)
}

type rehearseCommand struct {
	ItemURL  string            `arg:"" name:"ITEM_URL" help:"The item's page."`
	Variant  string            `help:"The variant's id, for an item that has several." placeholder:"ID"`
	Option   map[string]string `help:"One of the item's options. Repeat it for more." placeholder:"NAME=VALUE" mapsep:"none"`
	Quantity int               `help:"How many." default:"1"`
}

func (c *rehearseCommand) Validate() error {
	if c.Quantity < 1 {
		return errors.New("--quantity must be 1 or more")
	}
	return nil
}

func (c *rehearseCommand) Run(ctx context.Context, a *app) error {
	intent := trading.Intent{ItemURL: c.ItemURL, VariantID: c.Variant, Options: c.Option, Quantity: c.Quantity}
	return a.withShop(func(s shop) error {
		if s.browser != nil {
			rehearsal, err := s.browser.Rehearse(ctx, intent)
			_, writeErr := rehearsal.WriteTo(a.out) // after a failure too: it shows how far the profile got
			return errors.Join(err, writeErr)
		}
		return a.withWorker(ctx, s, func(w *trading.Worker) error {
			rehearsal, err := w.Rehearse(ctx, intent)
			if err != nil {
				return err
			}
			for _, line := range rehearsal.Cart {
				fmt.Fprintf(a.out, "Cart:  %d x %s\n", line.Quantity, line.Title)
			}
			fmt.Fprintf(a.out, "Total: %s yen\nNothing was ordered.\n", yen.Format(rehearsal.TotalYen))
			return nil
		})
	})
}
