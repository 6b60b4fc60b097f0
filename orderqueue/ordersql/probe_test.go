package ordersql_test

import (
	"runtime"
	"sync"
	"testing"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/orderqueue"
)

func TestTheHealthRecoversWhereTheTablesArePublishedForReplication(t *testing.T) {
	t.Parallel()
	store := openPostgres(t, pgtest.URL(t))
	var schema, tables string
	const list = "SELECT current_schema(), string_agg(tablename, ', ') FROM pg_tables WHERE schemaname = current_schema()"
	check(t, store.DB().QueryRow(list).Scan(&schema, &tables))
	must(store.DB().Exec("CREATE PUBLICATION " + schema + " FOR TABLE " + tables))
	t.Cleanup(func() { must(store.DB().Exec("DROP PUBLICATION " + schema)) })

	var failing sync.WaitGroup
	failing.Go(func() { _ = store.Update(t.Context(), func(orderqueue.Tx) error { runtime.Goexit(); return nil }) })
	failing.Wait()
	submit(t, newQueue(store), "t")
	check(t, store.CheckWrites(t.Context()))
}
