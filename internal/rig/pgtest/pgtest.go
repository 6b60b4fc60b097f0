// Package pgtest gives a test an empty PostgreSQL schema on a running server,
// a whole server of its own, or a PgBouncer. Without them the test is skipped, or
// fails if ORDERONCE_TEST_NO_SKIP is 1.
package pgtest

import (
	"crypto/rand"
	"database/sql"
	"os"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
)

const urlVariable = "ORDERONCE_TEST_POSTGRES_URL"

// URL returns the address of a new, empty schema on the server that
// ORDERONCE_TEST_POSTGRES_URL names. The schema is dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	server := os.Getenv(urlVariable)
	if server == "" {
		skip(t, "set "+urlVariable+" to run the PostgreSQL tests")
	}
	address := parse(t, server)

	admin := Connect(t, server)
	schema := "test_" + strings.ToLower(rand.Text())
	if _, err := admin.Exec("CREATE SCHEMA " + schema); err != nil {
		t.Fatalf("create a schema on %s: %v", address.Redacted(), err)
	}
	t.Cleanup(func() {
		if _, err := admin.Exec("DROP SCHEMA " + schema + " CASCADE"); err != nil {
			t.Errorf("drop schema %s: %v", schema, err)
		}
	})

	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return address.String()
}

// Open returns a connection pool on a new, empty schema.
func Open(t testing.TB) *bun.DB {
	t.Helper()
	return Connect(t, URL(t))
}

// Connect returns a connection pool that is closed when the test ends.
func Connect(t testing.TB, url string) *bun.DB {
	t.Helper()
	pool, err := sql.Open("pgx", url)
	if err != nil {
		t.Fatal(err)
	}
	pool.SetMaxOpenConns(8)
	pool.SetMaxIdleConns(8)
	t.Cleanup(func() { pool.Close() })
	return bun.NewDB(pool, pgdialect.New())
}

func skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("ORDERONCE_TEST_NO_SKIP") == "1" {
		t.Fatal(why)
	}
	t.Skip(why)
}
