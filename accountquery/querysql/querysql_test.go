package querysql_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/accountquery/querysql"
	"github.com/orderonce/orderonce/accountquery/querytest"
	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
)

func openSQLite(t *testing.T, path string) *bun.DB {
	t.Helper()
	db, err := sqldb.OpenSQLite(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func open(t *testing.T, db *bun.DB) *querysql.Store {
	t.Helper()
	store, err := querysql.New(t.Context(), db)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func channelOn(t *testing.T, db *bun.DB) *accountquery.Channel {
	t.Helper()
	channel, err := accountquery.New(open(t, db), accountquery.Config{})
	if err != nil {
		t.Fatal(err)
	}
	return channel
}

func conforms(t *testing.T, newDB func() *bun.DB) {
	if err := querytest.TestStore(t.Context(), func() (accountquery.Store, error) { return querysql.New(t.Context(), newDB()) }); err != nil {
		t.Fatal(err)
	}
}

func TestTheStoreConformsOnSQLite(t *testing.T) {
	conforms(t, func() *bun.DB { return openSQLite(t, filepath.Join(t.TempDir(), "gateway.db")) })
}

func TestTheStoreConformsOnPostgreSQL(t *testing.T) {
	conforms(t, func() *bun.DB {
		db := pgtest.Open(t)
		db.SetMaxIdleConns(1) // every check's pool lasts until the test ends
		return db
	})
}

func TestALeaseSurvivesARestartAndAClosedDatabaseIsBusy(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "gateway.db")
	db := openSQLite(t, path)
	before := channelOn(t, db)
	if _, err := before.Submit(ctx, accountquery.Request{ID: "aq-1", Site: "shop", Kind: accountquery.KindOrderList}); err != nil {
		t.Fatal(err)
	}
	if lease, err := before.Lease(ctx, accountquery.LeaseRequest{WorkerID: "w1", Wait: time.Second}); lease == nil {
		t.Fatal("no lease: ", err)
	}
	db.Close()

	answer := accountquery.Answer{QueryID: "aq-1", WorkerID: "w1", Attempt: 1, Success: true}
	if err := before.Answer(ctx, answer); !errors.Is(err, accountquery.ErrBusy) {
		t.Errorf("Answer on a closed database: %v, want ErrBusy", err)
	}
	if err := channelOn(t, openSQLite(t, path)).Answer(ctx, answer); err != nil {
		t.Errorf("Answer after the restart: %v", err)
	}
}

func TestASubmitOnOneGatewayNotifiesAnotherOnPostgreSQL(t *testing.T) {
	url := pgtest.URL(t)
	orders, err := postgres.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer orders.Close()
	there := channelOn(t, pgtest.Connect(t, url))

	// Listen also fires by itself, but only when it connects and every 5 seconds.
	ctx, cancel := context.WithCancel(t.Context())
	changes, watching := make(chan time.Time, 100), make(chan struct{})
	here := open(t, orders.DB())
	go func() {
		defer close(watching)
		here.Watch(ctx, func() { changes <- time.Now() })
	}()
	defer func() { cancel(); <-watching }()
	began := <-changes
	const submits = 20
	for range submits {
		if _, err := there.Submit(ctx, accountquery.Request{Site: "shop", Kind: accountquery.KindOrderList}); err != nil {
			t.Fatal(err)
		}
		if at := <-changes; at.Sub(began) > time.Minute {
			t.Fatal("the changes come at the pace of the fallback")
		}
	}
}

// Queries share the order queue's file.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	orders, err := ordersql.Open(ctx, filepath.Join(dir, "gateway.db"))
	if err != nil {
		log.Panic(err)
	}
	defer orders.Close()

	store, err := querysql.New(ctx, orders.DB())
	if err != nil {
		log.Panic(err)
	}
	channel, err := accountquery.New(store, accountquery.Config{})
	if err != nil {
		log.Panic(err)
	}
	receipt, err := channel.Submit(ctx, accountquery.Request{ID: "aq-1", Site: "shop", Kind: accountquery.KindOrderList})
	fmt.Println(receipt.ID, receipt.Status, err)
	// Output: aq-1 queued <nil>
}
