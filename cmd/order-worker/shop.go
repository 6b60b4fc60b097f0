package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/rakuten"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
)

// shop is the shop that the settings choose.
type shop struct {
	trading.Shop
	// browser is nil for a shop that needs none.
	browser browserSite
}

// browserSite is a site that a person signs in to, and rehearses.
type browserSite interface {
	Shop() trading.Shop
	Login(ctx context.Context) error
	Rehearse(ctx context.Context, intent trading.Intent) (browser.Rehearsal, error)
	Rehearsed() (time.Time, error)
	Close() error
}

// profileSite is a shop that its profile describes in full.
type profileSite struct{ *browser.Site }

func (p profileSite) Login(ctx context.Context) error { return p.Site.Login(ctx, "") }

func (p profileSite) Rehearse(ctx context.Context, intent trading.Intent) (browser.Rehearsal, error) {
	return p.RehearseShop(ctx, p.Shop(), intent)
}

// withShop closes the browser, if one was started, when use returns.
func (a *app) withShop(use func(shop) error) (err error) {
	if !a.usesBrowser() {
		site, err := demoshop.NewSite(demoshop.SiteConfig{URL: a.demoShopURL, Account: a.worker.Account})
		if err != nil {
			return err
		}
		return use(shop{Shop: site.Shop()})
	}
	site, err := a.openBrowser()
	if err != nil {
		return cli.Usage(err)
	}
	defer func() { err = errors.Join(err, site.Close()) }()
	return use(shop{site.Shop(), site})
}

func (a *app) openBrowser() (browserSite, error) {
	cfg := a.rakuten
	cfg.Browser = a.browser
	cfg.Browser.Logger = a.log
	if a.worker.SiteName == rakutenSite {
		return rakuten.New(cfg)
	}
	site, err := browser.New(cfg.Browser)
	return profileSite{site}, err
}

const signInHelp = "Sign in in the window that opens, then close it. Your password stays between you and the shop."

type loginCommand struct {
	URL string `arg:"" optional:"" name:"URL" help:"A page of the shop. With it, no site profile is needed."`
}

func (c *loginCommand) Run(ctx context.Context, a *app) error {
	if c.URL != "" {
		return a.loginAt(ctx, c.URL)
	}
	return a.withShop(func(s shop) error {
		if s.browser != nil {
			fmt.Fprintln(a.out, signInHelp)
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

// loginAt is for a shop whose profile cannot be written before its owner has signed in.
func (a *app) loginAt(ctx context.Context, address string) (err error) {
	cfg := a.browser
	cfg.BaseURL, cfg.Logger = address, a.log
	site, err := browser.New(cfg)
	if err != nil {
		return cli.Usage(errors.New(strings.Replace(err.Error(), "Config.BaseURL", "URL", 1)))
	}
	defer func() { err = errors.Join(err, site.Close()) }()
	fmt.Fprintln(a.out, signInHelp)
	if err := site.Login(ctx, address); err != nil {
		return err
	}
	fmt.Fprintf(a.out, "The browser's data is kept in %s. A rehearsal will tell whether you are signed in.\n", cfg.DataDir)
	return nil
}

func (a *app) checkSignIn(ctx context.Context, s shop) error {
	ctx, cancel := context.WithTimeout(ctx, a.worker.StepTimeout)
	defer cancel()
	return s.Ready(ctx)
}

type rehearseCommand struct {
	ItemURL  string            `arg:"" optional:"" name:"ITEM_URL" help:"The item's page."`
	Variant  string            `help:"The variant's id, for an item that has several." placeholder:"ID"`
	Option   map[string]string `help:"One of the item's options. Repeat it for more." placeholder:"NAME=VALUE" mapsep:"none"`
	Quantity int               `help:"How many." default:"1"`
	Checkout map[string]string `help:"One of the profile's checkout values. Repeat it for more." placeholder:"NAME=VALUE" mapsep:"none"`
	History  bool              `help:"Try only the profile's order history and order page, in place of an item."`
}

func (c *rehearseCommand) Validate() error {
	if c.Quantity < 1 {
		return errors.New("--quantity must be 1 or more")
	}
	if c.History == (c.ItemURL != "") {
		return errors.New("give either ITEM_URL or --history")
	}
	return nil
}

func (c *rehearseCommand) Run(ctx context.Context, a *app) error {
	intent := trading.Intent{ItemURL: c.ItemURL, VariantID: c.Variant, Options: c.Option, Quantity: c.Quantity, Checkout: c.Checkout}
	return a.withShop(func(s shop) error {
		site, hasProfile := s.browser.(profileSite)
		switch {
		case c.History && !hasProfile:
			return cli.Usage(errors.New("--history needs a RAKUTEN_SITE_PROFILE that describes the shop's history"))
		case c.History:
			return a.showRehearsal(site.RehearseHistory(ctx, s.Shop))
		case s.browser != nil:
			return a.showRehearsal(s.browser.Rehearse(ctx, intent))
		}
		return a.withWorker(ctx, s, func(w *trading.Worker) error {
			walked, err := w.Rehearse(ctx, intent)
			if err != nil {
				return err
			}
			for _, line := range walked.Cart {
				fmt.Fprintf(a.out, "Cart:  %d x %s\n", line.Quantity, line.Title)
			}
			if _, err := (browser.Rehearsal{Total: walked.Total, TotalYen: walked.TotalYen}).WriteTo(a.out); err != nil {
				return err
			}
			fmt.Fprintln(a.out, "Nothing was ordered.")
			return nil
		})
	})
}

// showRehearsal prints it after a failure too: it shows how far the profile got.
func (a *app) showRehearsal(rehearsal browser.Rehearsal, err error) error {
	_, writeErr := rehearsal.WriteTo(a.out)
	return errors.Join(err, writeErr)
}
