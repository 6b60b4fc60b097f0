package gateway

import (
	"log/slog"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/access"
	"github.com/orderonce/orderonce/orderqueue/console"
	"github.com/orderonce/orderonce/orderqueue/fx"
	"github.com/orderonce/orderonce/orderqueue/notify"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

// Store is the queue's store, and the database in which the other parts keep their
// tables. The stores of packages ordersql and postgres implement it.
type Store interface {
	orderqueue.Store
	DB() *bun.DB
}

// Config configures a [Gateway]. Only Tokens is required.
type Config struct {
	// Tokens say who may call the routes, and sign in to the console.
	Tokens access.Tokens
	// Queue configures the order queue. With Rates, its Quote and CrossRates are replaced.
	Queue orderqueue.Config
	// Queries configures the channel to the workers' accounts. Its MaxWait and
	// MaxWaiting are the queue's by default.
	Queries accountquery.Config
	// Webhooks names the endpoints that get events. Its routes are served even with none.
	Webhooks webhook.Config
	// Rates locks exchange rates, if it has a Source.
	Rates fx.Config
	// Notify tells people of alerts, if it has URLs.
	Notify notify.Config
	// Console configures the pages under /console. Its Tokens, Queries, Webhooks and
	// SignOuts are replaced by the gateway's.
	Console console.Config
	// ClientAPI serves the client API, if it has a Site.
	ClientAPI ClientAPIConfig
	// Routines, if set, gives the program's own periodic jobs for /health and /metrics.
	Routines func() []orderqueue.Routine
	// Logger serves each part that has none of its own. By default nothing is logged.
	Logger *slog.Logger
}
