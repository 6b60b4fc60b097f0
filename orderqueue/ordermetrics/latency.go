package ordermetrics

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
)

func newLatency() *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "orderonce_request_duration_seconds",
		Help:    "Time to answer a request. That of a long poll includes its wait.",
		Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 30, 60},
	}, []string{"route", "code"})
}

// Measure times the requests that next serves. The route label is the request's
// Pattern, as this module's handlers and http.ServeMux set it, and never its
// path. Put Measure inside http.StripPrefix, which hides the pattern.
func (c *Collector) Measure(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, answer := c.cfg.Now(), &statusWriter{ResponseWriter: w}
		next.ServeHTTP(answer, r)
		c.latency.WithLabelValues(cmp.Or(r.Pattern, "other"), strconv.Itoa(cmp.Or(answer.status, http.StatusOK))).
			Observe(c.cfg.Now().Sub(start).Seconds())
	})
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets a long poll reach the connection's write deadline.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
