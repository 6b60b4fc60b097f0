// Package console serves the pages on which a person settles what the queue will
// not guess: what is stuck, why, and what is safe to do.
//
// The pages are rendered on the server and embedded in the binary. They load
// nothing from elsewhere, and work without scripts; the one script only keeps
// them fresh. Every link is relative, so the console can be mounted under any
// prefix with http.StripPrefix, or behind a proxy that changes the path.
//
// It offers only what the queue's rules allow, and the queue checks each
// decision again. It shows the path and the digest of evidence, not the evidence,
// which stays on the worker's machine.
package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

// Tokens are the tokens that sign a person in, and the same type as orderhttp's.
// API is required. Once there is an operator's token, API can look and cancel, but
// not decide. A token from the method WithOperator also gives the person's name.
type Tokens = httpapi.Tokens

// Queries is the part of *accountquery.Channel that the console uses.
type Queries interface {
	Submit(ctx context.Context, req accountquery.Request) (accountquery.Receipt, error)
	Get(ctx context.Context, id string) (accountquery.Query, error)
}

// Webhooks is the part of *webhook.Dispatcher that the console uses.
type Webhooks interface {
	List(ctx context.Context, f webhook.Filter) (orderqueue.Page[webhook.Delivery], error)
	Replay(ctx context.Context, id int64) (webhook.Delivery, error)
	ReplayDead(ctx context.Context, endpoint string) (int, error)
}

// Config configures the console. Either Tokens or Identify is required.
type Config struct {
	Tokens Tokens
	// Queries lets a person ask the account for its recent orders.
	Queries Queries
	// Webhooks adds the page of deliveries.
	Webhooks Webhooks
	// Location is the zone of the times shown, and of the chart's days. The
	// default is Japan's.
	Location *time.Location
	// Now is the clock. Default time.Now.
	Now func() time.Time
	// Logger gets failed sign-ins, and failures whose detail the page does not
	// show. By default nothing is logged.
	Logger *slog.Logger

	// Identify returns the person whom the program's own authentication has signed
	// in, or false for nobody. The console then has no sign-in page, ignores Tokens,
	// and lets nobody type a name. A person without a name is a viewer.
	Identify func(*http.Request) (Person, bool)
	// ShowIntent returns as much of the task's intent as the person may see; see
	// [HideKeys]. By default they see all of it. It does not change what a worker
	// has reported.
	ShowIntent func(Person, orderqueue.Task) json.RawMessage
	// SignOuts is for signing in with Tokens. The default is in memory, so that after
	// a restart, or on another gateway, a copied cookie lasts out its 12 hours.
	SignOuts *SignOuts
}

type console struct {
	Config
	queue     *orderqueue.Queue
	templates map[string]*template.Template
	failures  failures
}

// NewHandler returns the console for q. Its paths start at "/".
func NewHandler(q *orderqueue.Queue, cfg Config) (http.Handler, error) {
	if q == nil {
		return nil, errors.New("console: the queue is nil")
	}
	if err := cfg.Tokens.Validate(); err != nil && cfg.Identify == nil {
		return nil, fmt.Errorf("console: %w", err)
	}
	cfg.Location = cmp.Or(cfg.Location, time.FixedZone("JST", 9*60*60))
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	cfg.SignOuts = cmp.Or(cfg.SignOuts, new(SignOuts))
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	c := &console{Config: cfg, queue: q}
	if err := c.parseTemplates(); err != nil {
		return nil, fmt.Errorf("console: %w", err)
	}
	return guarded(http.NewCrossOriginProtection().Handler(c)), nil
}

// guarded sets the headers of every answer, and bounds what is posted.
func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "+
			"img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, 64<<10)
		next.ServeHTTP(w, r)
	})
}

// route is one page. Its forms post back to it.
type route struct {
	show func(*visit) error
	act  func(*visit) error
}

func (c *console) route(name string) route {
	switch name {
	case "":
		return route{show: c.showHome}
	case "tasks":
		return route{show: c.showTasks}
	case "task":
		return route{c.showTask, c.actOnTask}
	case "workers":
		return route{c.showWorkers, c.pauseOrResume}
	case "alerts":
		return route{c.showAlerts, c.acknowledge}
	case "spend":
		return route{show: c.showSpend}
	case "webhooks":
		if c.Webhooks != nil {
			return route{c.showWebhooks, c.replay}
		}
	case "sign-in":
		if c.Identify == nil {
			return route{c.showSignIn, c.signIn}
		}
	case "sign-out":
		if c.Identify == nil {
			return route{act: c.signOut}
		}
	}
	return route{}
}

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v := &visit{w: w, r: r, name: strings.TrimPrefix(r.URL.Path, "/")}
	if r.URL.Path == "" { // the prefix without its slash, from which relative links would miss
		asked, _, _ := strings.Cut(r.RequestURI, "?")
		v.redirect("./" + path.Base(asked) + "/")
		return
	}
	if serveAsset(w, r, v.name) {
		return
	}

	page := c.route(v.name)
	handle := page.show
	if r.Method == http.MethodPost {
		handle = page.act
	} else if r.Method != http.MethodGet && r.Method != http.MethodHead {
		handle = nil
	}
	if handle == nil {
		http.Error(w, "There is no such page.", http.StatusNotFound)
		return
	}

	var err error
	v.who, err = c.visitorOf(r)
	switch {
	case err != nil:
		c.fail(v, route{}, err)
	case v.who == nil && v.name != "sign-in":
		c.turnAway(v)
	case r.ParseForm() != nil:
		http.Error(w, "The form is too large, or cannot be read.", http.StatusBadRequest)
	default:
		if err := handle(v); err != nil {
			c.fail(v, page, err)
		}
	}
}
