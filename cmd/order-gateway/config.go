package main

import (
	"io"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/console"
	"github.com/orderonce/orderonce/orderqueue/gateway"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
)

// config holds the settings that every subcommand needs.
type config struct {
	log      *slog.Logger
	database database
	queue    orderqueue.Config
	zone     *time.Location
}

func readConfig(s *settings.Source, stderr io.Writer) config {
	log := s.Logger(stderr)
	return config{
		log:      log,
		database: readDatabase(s),
		zone:     s.TimeZone(),
		queue: orderqueue.Config{
			Scope:          orderqueue.Scope(s.Choice("RAKUTEN_SERIAL_SCOPE", "global", "global", "site", "account")),
			LeaseTTL:       s.Seconds("RAKUTEN_LEASE_TTL_SECONDS", 5*time.Minute),
			MaxWait:        s.Seconds("RAKUTEN_LEASE_MAX_WAIT_SECONDS", time.Minute),
			SettleTime:     s.Seconds("RAKUTEN_SETTLE_SECONDS", 15*time.Minute),
			OrderTTL:       s.Seconds("RAKUTEN_ORDER_TTL_SECONDS", 0),
			OfflineAfter:   s.Seconds("RAKUTEN_WORKER_OFFLINE_ALERT_SECONDS", 5*time.Minute),
			UnclaimedAfter: s.Seconds("RAKUTEN_QUEUED_ALERT_SECONDS", 10*time.Minute),
			MaxWaiting:     s.Int("RAKUTEN_MAX_WAITING_POLLS", 4096, 1, math.MaxInt),
			MaxPending:     s.Int("RAKUTEN_MAX_PENDING_WRITES", 4096, 1, math.MaxInt),
			Retention:      readRetention(s),
			Logger:         log,
		},
	}
}

func readRetention(s *settings.Source) orderqueue.Retention {
	return orderqueue.Retention{
		RedactAfter:     s.Seconds("RAKUTEN_REDACT_AFTER_SECONDS", 0),
		AssumeDelivered: s.Seconds("RAKUTEN_ASSUME_DELIVERED_SECONDS", 0),
		Events:          s.Seconds("RAKUTEN_EVENT_RETENTION_SECONDS", 0),
		Alerts:          s.Seconds("RAKUTEN_ALERT_RETENTION_SECONDS", 0),
		Workers:         s.Seconds("RAKUTEN_WORKER_RETENTION_SECONDS", 0),
	}
}

// readGateway reads the settings for serving.
func readGateway(s *settings.Source, common config) (gateway.Config, address) {
	tokens, address := readTokens(s), readAddress(s, common.log)
	cfg := gateway.Config{
		Tokens:    tokens,
		Queue:     common.queue,
		Queries:   readQueries(s),
		ClientAPI: readClientAPI(s),
		Webhooks:  readWebhooks(s),
		Rates:     readRates(s),
		Notify:    readNotify(s, common.zone, address),
		Console:   console.Config{Location: common.zone},
		Logger:    common.log,
	}
	if address.certificate != nil {
		cfg.Routines = address.certificate.Routines
	}
	return cfg, address
}

func readQueries(s *settings.Source) accountquery.Config {
	return accountquery.Config{
		LeaseTTL:       s.Seconds("RAKUTEN_QUERY_LEASE_TTL_SECONDS", 3*time.Minute),
		TTL:            s.Seconds("RAKUTEN_QUERY_TTL_SECONDS", 15*time.Minute),
		MaxAttempts:    s.Int("RAKUTEN_QUERY_MAX_ATTEMPTS", 3, 1, math.MaxInt),
		Retention:      s.Seconds("RAKUTEN_QUERY_RETENTION_SECONDS", 7*24*time.Hour),
		MaxResultBytes: s.Int("RAKUTEN_QUERY_RESULT_MAX_BYTES", 1<<20, 1, 128<<20),
	}
}

func readClientAPI(s *settings.Source) gateway.ClientAPIConfig {
	const siteName = "RAKUTEN_CLIENT_API_SITE"
	cfg := gateway.ClientAPIConfig{Site: s.String(siteName, ""), LeaseTTL: s.Seconds("RAKUTEN_CLIENT_API_LEASE_SECONDS", 30*time.Minute)}
	if cfg.Site != "" && ids.CheckName("site", cfg.Site) != nil {
		s.Failf(siteName, "must be a site's name: at most 128 bytes, with no control character, and no space at either end")
	}
	return cfg
}

func readTokens(s *settings.Source) orderhttp.Tokens {
	token := func(name string) string {
		if s.Has(name) {
			s.Check(name, httpapi.CheckToken(s.String(name, "")))
		}
		return s.String(name, "")
	}
	if !s.Has("RAKUTEN_API_TOKEN") {
		s.Failf("RAKUTEN_API_TOKEN", "is required: set it to 16 or more random characters, such as the output of `openssl rand -hex 24`")
	}
	return withOperators(s, orderhttp.Tokens{
		API:      token("RAKUTEN_API_TOKEN"),
		Worker:   token("RAKUTEN_WORKER_TOKEN"),
		Operator: token("RAKUTEN_OPERATOR_TOKEN"),
	})
}

// withOperators adds the tokens of "alice:TOKEN, Bob Lee:TOKEN".
func withOperators(s *settings.Source, tokens orderhttp.Tokens) orderhttp.Tokens {
	const setting = "RAKUTEN_OPERATOR_TOKENS"
	for entry := range strings.FieldsFuncSeq(s.String(setting, ""), func(r rune) bool { return r == ',' || r == '\n' }) {
		name, token, found := strings.Cut(entry, ":")
		switch {
		case found:
			tokens = tokens.WithOperator(strings.TrimSpace(name), strings.TrimSpace(token))
		case strings.TrimSpace(entry) != "":
			s.Failf(setting, "must be pairs of a name and a token, as in alice:TOKEN,bob:TOKEN")
		}
	}
	s.Check(setting, httpapi.CheckOperators(tokens))
	return tokens
}
