package ordermetrics

import (
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue/access"
)

// HandlerConfig configures [NewHandler].
type HandlerConfig struct {
	// Tokens are the gateway's. A scrape needs the API token or an operator's.
	Tokens access.Tokens
	// Logger gets the detail of each internal error. By default nothing is logged.
	Logger *slog.Logger
}

// NewHandler serves the registry at GET /metrics, behind the gateway's tokens.
func NewHandler(registry prometheus.Gatherer, cfg HandlerConfig) (http.Handler, error) {
	return httpapi.NewRouter(cfg.Tokens, cfg.Logger, httpapi.Route{
		Method: http.MethodGet, Path: "/metrics", Admit: httpapi.Caller,
		Raw: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
	})
}
