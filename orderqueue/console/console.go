// Package console serves the pages on which a person decides about tasks that the
// queue cannot finish by itself. They show what is stuck, why, and what is safe to do.
//
// The pages are rendered on the server and embedded in the binary. They load
// nothing from elsewhere, and work without scripts; the one script only keeps
// them fresh. Every link is relative, so the console can be mounted under any
// prefix with http.StripPrefix, or behind a proxy that changes the path.
//
// It offers only what the queue's rules allow, and the queue checks each
// decision again. It shows the path and the digest of evidence, not the evidence,
// which stays on the worker's machine.
//
// A task's page speaks of a step, and not of a shop, if its intent names no item.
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

	"github.com/julienschmidt/httprouter"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/access"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

// Tokens are the tokens that sign a person in; see [access.Tokens]. Once there is an
// operator's token, API can look and cancel, but not decide. A token from
// [access.Tokens.WithOperator] also gives the person's name.
type Tokens = access.Tokens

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
	// ShowIntent returns the part of the task's intent that the person may see; see
	// [HideKeys]. By default they see all of it. It does not filter what a worker has
	// reported.
	ShowIntent func(Person, orderqueue.Task) json.RawMessage
	// SignOuts stores the sessions that were signed out; see [NewSignOuts]. It is used
	// only with Tokens. The default is in memory, so after a restart, or on another
	// gateway, a copy of the cookie stays valid for the rest of its 12 hours.
	SignOuts *SignOuts
}

type console struct {
	Config
	queue     *orderqueue.Queue
	templates map[string]*template.Template
	failures  failures
	pages     httprouter.Router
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
	c.addPages()
	return withSecurityHeaders(http.NewCrossOriginProtection().Handler(c)), nil
}

// withSecurityHeaders sets the headers of every answer, and bounds what is posted.
func withSecurityHeaders(next http.Handler) http.Handler {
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

// action answers a visit: it shows a page, or acts on its form.
type action func(*visit) error

func (c *console) addPages() {
	c.addPage("", c.showHome, nil)
	c.addPage("tasks", c.showTasks, nil)
	c.addPage("task", c.showTask, c.actOnTask)
	c.addPage("workers", c.showWorkers, c.pauseOrResume)
	c.addPage("alerts", c.showAlerts, c.acknowledge)
	c.addPage("spend", c.showSpend, nil)
	if c.Webhooks != nil {
		c.addPage("webhooks", c.showWebhooks, c.replay)
	}
	if c.Identify == nil {
		c.addPage("sign-in", c.showSignIn, c.signIn)
		c.addPage("sign-out", nil, c.signOut)
	}
}

// addPage registers a page, whose forms post back to it. Either action may be nil.
func (c *console) addPage(name string, show, act action) {
	if show != nil {
		c.pages.GET("/"+name, c.serve(name, show, nil))
		c.pages.HEAD("/"+name, c.serve(name, show, nil))
	}
	if act != nil {
		c.pages.POST("/"+name, c.serve(name, act, show))
	}
}

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "" { // the prefix without its slash, from which relative links would miss
		asked, _, _ := strings.Cut(r.RequestURI, "?")
		(&visit{w: w}).redirect("./" + path.Base(asked) + "/")
		return
	}
	name := strings.TrimPrefix(r.URL.Path, "/")
	if handle, _, _ := c.pages.Lookup(r.Method, "/"+name); handle != nil {
		handle(w, r, nil)
	} else if !serveAsset(w, r, name) {
		http.Error(w, "There is no such page.", http.StatusNotFound)
	}
}

// serve runs do for someone who is signed in. If do fails, showForm shows the form again.
func (c *console) serve(name string, do, showForm action) httprouter.Handle {
	return func(w http.ResponseWriter, r *http.Request, _ httprouter.Params) {
		who, err := c.visitorOf(r)
		v := &visit{w: w, r: r, name: name, who: who}
		switch {
		case err != nil:
			c.fail(v, nil, err)
		case who == nil && name != "sign-in":
			c.requireSignIn(v)
		case r.ParseForm() != nil:
			http.Error(w, "The form is too large, or cannot be read.", http.StatusBadRequest)
		default:
			if err := do(v); err != nil {
				c.fail(v, showForm, err)
			}
		}
	}
}
