// Package notify tells people of a queue's alerts, and of tasks that wait for
// approval, by chat or mail. Services are named by shoutrrr's URLs
// (https://shoutrrr.nickfedor.com).
//
// It promises that each alert which stays open is in a message to each service at
// least once, across restarts; that a burst becomes one message; that a service
// which fails or hangs delays no order and no other service; and that no part of a
// URL gets into an error or the log. Gateways that share a database take turns.
//
// It does not promise exactly once: a crash just after a message, or an answer
// that comes too late, repeats it. It sends no reminder, and nothing for an alert
// that has closed. Programs should use package webhook.
//
// A message describes as many alerts as fit, the most costly first, and counts the
// rest. What a shop or a caller wrote is cut to one line, and characters such as
// @, < and [ become their full-width forms, so that it cannot mention people or
// hide a link. A chat may still link a bare host name. A service that fails is
// tried again, in the end every 60 times [Config.Gather], which is 10 minutes by default.
// [Notifier.Routines] has its error.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// Queue is what a notifier needs of the order queue. *orderqueue.Queue is one.
type Queue interface {
	Alerts(ctx context.Context, f orderqueue.AlertFilter) (orderqueue.Page[orderqueue.Alert], error)
	List(ctx context.Context, f orderqueue.Filter) (orderqueue.Page[orderqueue.Task], error)
	Get(ctx context.Context, id string) (orderqueue.Task, error)
}

// Config configures a notifier. Only URLs is required.
type Config struct {
	// URLs name the services, as in "slack://hook:TOKEN@webhook". A service is identified
	// by its position in the list and its scheme, so changing a password sends nothing
	// again.
	URLs []string
	// ConsoleURL is where a reader's browser finds the console. Without it a
	// message has no links.
	ConsoleURL string
	// Location is the zone of the times in a message. The default is Japan's.
	Location *time.Location
	// Gather is how often the alerts are read. A message is sent when a reading finds
	// no further alert, or after six readings, so that a burst becomes one message.
	// Default 10 seconds.
	Gather time.Duration
	// Timeout is how long a service has for one message. Default 30 seconds.
	Timeout time.Duration
	// Now is the clock, which gateways that share a database must agree on. Default time.Now.
	Now func() time.Time
	// Logger gets a line for each message that is sent or fails. By default nothing is logged.
	Logger *slog.Logger
}

// String hides the URLs from a log.
func (Config) String() string { return "[notify config]" }

// LogValue hides the URLs from a log.
func (c Config) LogValue() slog.Value { return slog.StringValue(c.String()) }

// Validate returns an error that starts with the name of the first invalid field. It
// calls no service.
func (c Config) Validate() error {
	_, _, err := c.prepared()
	return err
}

func (c Config) prepared() (Config, []*service, error) {
	if len(c.URLs) == 0 {
		return c, nil, errors.New("URLs: is required")
	}
	for name, d := range map[string]time.Duration{"Gather": c.Gather, "Timeout": c.Timeout} {
		if d < 0 {
			return c, nil, fmt.Errorf("%s: must not be negative", name)
		}
	}
	if c.ConsoleURL != "" {
		u, err := url.Parse(c.ConsoleURL)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(c.ConsoleURL, "?#") {
			return c, nil, errors.New("ConsoleURL: must be an address such as https://orders.example/console/, with no password or query")
		}
		c.ConsoleURL = strings.TrimSuffix(u.String(), "/") + "/"
	}
	c.Location = cmp.Or(c.Location, time.FixedZone("JST", 9*60*60))
	c.Gather, c.Timeout = cmp.Or(c.Gather, 10*time.Second), cmp.Or(c.Timeout, 30*time.Second)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Now == nil {
		c.Now = time.Now
	}
	var services []*service
	for i, raw := range c.URLs {
		s, err := newService(i+1, raw, c.Timeout)
		if err != nil {
			return c, nil, fmt.Errorf("URLs: URL %d: %w", i+1, err)
		}
		services = append(services, s)
	}
	return c, services, nil
}

// Notifier sends the messages.
type Notifier struct{ senders []*sender }

// New creates or migrates the tables notify_told and notify_turns in db, which is
// SQLite or PostgreSQL and stays the caller's. Use the database of the queue's
// store, so that one backup holds both. Nothing is sent until [Notifier.Run].
func New(ctx context.Context, queue Queue, db *bun.DB, cfg Config) (*Notifier, error) {
	if queue == nil || db == nil {
		return nil, errors.New("notify: the queue and the database are required")
	}
	cfg, services, err := cfg.prepared()
	if err != nil {
		return nil, fmt.Errorf("notify: Config.%w", err)
	}
	if err := sqldb.Migrate(ctx, db, component, schema); err != nil {
		return nil, fmt.Errorf("notify: %w", err)
	}
	n := new(Notifier)
	for _, s := range services {
		n.senders = append(n.senders, &sender{cfg: cfg, queue: queue, service: s, record: sentRecord{sqldb.Bounded(db), s.name}})
	}
	return n, nil
}

// Run sends until ctx ends, and then returns nil. It continues after failures of the
// queue, the database and the services. A new service is first told of all that is
// open.
func (n *Notifier) Run(ctx context.Context) error {
	var wg sync.WaitGroup
	for _, s := range n.senders {
		wg.Go(func() { s.run(ctx) })
	}
	wg.Wait()
	return nil
}

// Routines says for each service when it last got a message, and its last failure.
func (n *Notifier) Routines() (routines []orderqueue.Routine) {
	for _, s := range n.senders {
		routines = append(routines, s.routine())
	}
	return routines
}

// SendTest sends a test message to each service, and returns their failures.
func SendTest(ctx context.Context, cfg Config) error {
	cfg, services, err := cfg.prepared()
	if err != nil {
		return fmt.Errorf("notify: Config.%w", err)
	}
	test := message{title: "orderonce: a test message", body: strings.TrimSpace("Alerts will reach you here.\n" + cfg.ConsoleURL)}
	var errs []error
	for _, s := range services {
		errs = append(errs, s.send(ctx, test))
	}
	return errors.Join(errs...)
}
