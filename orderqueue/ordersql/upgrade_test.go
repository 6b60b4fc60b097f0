package ordersql

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/internal/sqldb"
)

func TestAfterTheUpgradeAGatewayOfVersion1CanNeitherStartNorWrite(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) {
		db, err := sqldb.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "gateway.db"))
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		checkUpgrade(t, db)
	})
	t.Run("PostgreSQL", func(t *testing.T) { checkUpgrade(t, pgtest.Connect(t, pgtest.URL(t))) })
}

func checkUpgrade(t *testing.T, db *bun.DB) {
	ctx := t.Context()
	start := func() error { return sqldb.Migrate(ctx, db, component, schemaV1) }
	beginWrite := func() error {
		return db.QueryRowContext(ctx, "SELECT revision FROM queue_state WHERE id = 1").Scan(new(int64))
	}
	if err := errors.Join(start(), beginWrite()); err != nil {
		t.Fatal(err)
	}
	_, err := db.ExecContext(ctx, "INSERT INTO task_reports (task_id, state, payable_yen, reported_at) VALUES ('t', 'paid', 1980, '')")
	if err != nil {
		t.Fatal(err)
	}

	if _, err := New(ctx, db); err != nil {
		t.Fatal(err)
	}
	if err := start(); !errors.Is(err, ErrNewerSchema) {
		t.Errorf("its start gave %v", err)
	}
	if beginWrite() == nil {
		t.Error("one that was running can still write")
	}
	var minor int64
	err = db.QueryRowContext(ctx, "SELECT payable_minor FROM task_reports WHERE payable_currency = 'JPY'").Scan(&minor)
	if err != nil || minor != 1980 {
		t.Errorf("the old amount is %d (%v)", minor, err)
	}
}

// pg_restore --clean drops only what its backup holds.
func TestABackupOfVersion1ThatWasRestoredOverVersion2CanBeUpgradedAgain(t *testing.T) {
	ctx, db := t.Context(), pgtest.Open(t)
	run := func(statement string) {
		t.Helper()
		if _, err := db.ExecContext(ctx, statement); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := New(ctx, db); err != nil {
		t.Fatal(err)
	}
	run("DROP TABLE tasks, task_reports, task_claims, task_orders, task_counts, route_heads, task_events, " +
		"workers, queue_alerts, queue_pauses, queue_state, " + sqldb.VersionTable)
	if err := sqldb.Migrate(ctx, db, component, schemaV1); err != nil {
		t.Fatal(err)
	}

	_, err := New(ctx, db)
	if err == nil || !strings.Contains(err.Error(), "queue_probe, task_inbox") || !strings.Contains(err.Error(), "pg_restore") {
		t.Errorf("got %v, want the tables that were left, and why", err)
	}
	run("DROP TABLE queue_probe, task_inbox")
	if _, err := New(ctx, db); err != nil {
		t.Error(err)
	}
}
