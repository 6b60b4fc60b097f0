package postgres_test

import (
	"testing"

	"github.com/orderonce/orderonce/internal/pgtest"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
	"github.com/orderonce/orderonce/orderqueue/ordertest"
)

func TestPostgreSQLConforms(t *testing.T) {
	if err := ordertest.TestStore(t.Context(), func() (orderqueue.Store, error) {
		s, err := postgres.Open(t.Context(), pgtest.URL(t))
		t.Cleanup(func() { s.Close() })
		return s, err
	}); err != nil {
		t.Fatal(err)
	}
}
