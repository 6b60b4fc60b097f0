package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/orderonce/orderonce/internal/settings"
	"github.com/orderonce/orderonce/orderqueue/gateway"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
)

// database says where the gateway keeps everything: in PostgreSQL if there is a
// URL, else in the SQLite file.
type database struct{ path, url string }

// store is what both kinds of database give.
type store interface {
	gateway.Store
	MarkRestored(ctx context.Context) error
	Close() error
}

func readDatabase(s *settings.Source) database {
	readPath := s.Path
	if s.Has("RAKUTEN_GATEWAY_DB_URL") {
		readPath = s.String // Nothing is then created there.
	}
	d := database{path: readPath("RAKUTEN_GATEWAY_DB_PATH", "data/gateway.db"), url: s.String("RAKUTEN_GATEWAY_DB_URL", "")}
	if d.url != "" && !strings.HasPrefix(d.url, "postgres://") && !strings.HasPrefix(d.url, "postgresql://") {
		s.Failf("RAKUTEN_GATEWAY_DB_URL", "must start with postgres://; a SQLite file goes in RAKUTEN_GATEWAY_DB_PATH")
	}
	return d
}

func (d database) open(ctx context.Context) (store, error) {
	if d.url != "" {
		opened, err := postgres.Open(ctx, d.url)
		if err != nil {
			return nil, fmt.Errorf("RAKUTEN_GATEWAY_DB_URL: %w", err)
		}
		return opened, nil
	}
	opened, err := ordersql.Open(ctx, d.path)
	if err != nil {
		return nil, fmt.Errorf("RAKUTEN_GATEWAY_DB_PATH: %w", err)
	}
	return opened, nil
}

// String leaves out the URL, which may hold a password. It gives the whole path,
// since a gateway started in another folder looks like one that lost its tasks.
func (d database) String() string {
	if d.url != "" {
		return "PostgreSQL"
	}
	if path, err := filepath.Abs(d.path); err == nil {
		return path
	}
	return d.path
}
