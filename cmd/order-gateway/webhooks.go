package main

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/webhook"
)

// readWebhooks reads the first endpoint from RAKUTEN_WEBHOOK_URL and its
// neighbours, and further ones from RAKUTEN_WEBHOOK_2_URL and so on.
func readWebhooks(s *settings.Source) webhook.Config {
	cfg := webhook.Config{
		BaseBackoff: s.Seconds("RAKUTEN_WEBHOOK_BASE_BACKOFF_SECONDS", 30*time.Second),
		MaxBackoff:  s.Seconds("RAKUTEN_WEBHOOK_MAX_BACKOFF_SECONDS", 0),
		MaxAttempts: s.Int("RAKUTEN_WEBHOOK_MAX_ATTEMPTS", 12, 1, math.MaxInt),
		Timeout:     s.Seconds("RAKUTEN_WEBHOOK_TIMEOUT_SECONDS", 15*time.Second),
		Retention:   s.Seconds("RAKUTEN_WEBHOOK_RETENTION_SECONDS", 3*24*time.Hour),
	}
	if cfg.MaxBackoff != 0 && cfg.MaxBackoff < cfg.BaseBackoff {
		s.Failf("RAKUTEN_WEBHOOK_MAX_BACKOFF_SECONDS", "must not be less than RAKUTEN_WEBHOOK_BASE_BACKOFF_SECONDS, which is %g", cfg.BaseBackoff.Seconds())
	}
	fromStart := s.Bool("RAKUTEN_WEBHOOK_FROM_START", false)
	for n := 1; n <= settings.WebhookEndpoints; n++ {
		name, prefix := "", "RAKUTEN_WEBHOOK_"
		if n > 1 {
			name = strconv.Itoa(n)
			prefix += name + "_"
			if !s.Has(prefix + "URL") {
				continue
			}
		}
		if endpoint := readEndpoint(s, prefix); endpoint.URL != "" {
			endpoint.Name, endpoint.FromStart = cmp.Or(name, "default"), fromStart
			cfg.Endpoints = append(cfg.Endpoints, endpoint)
		}
	}
	return cfg
}

func readEndpoint(s *settings.Source, prefix string) webhook.Endpoint {
	endpoint := webhook.Endpoint{URL: s.String(prefix+"URL", ""), Secrets: s.List(prefix + "SECRET")}
	for _, eventType := range s.List(prefix + "EVENTS") {
		endpoint.Types = append(endpoint.Types, orderqueue.EventType(strings.ToLower(eventType)))
	}
	if err := endpoint.Validate(); err != nil && endpoint.URL != "" {
		field, cause, _ := strings.Cut(err.Error(), ": ")
		s.Failf(prefix+map[string]string{"URL": "URL", "Secrets": "SECRET", "Types": "EVENTS"}[field], "%s", cause)
	}
	return endpoint
}
