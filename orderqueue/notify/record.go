package notify

import (
	"context"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
)

const (
	component = "notify"
	schema    = `
CREATE TABLE notify_told (
	service {{key}} NOT NULL,
	item    {{key}} NOT NULL,
	PRIMARY KEY (service, item)
);
CREATE TABLE notify_turns (
	service {{key}} PRIMARY KEY,
	ends_at {{time}} NOT NULL
);`
	// batch bounds the rows of one statement.
	batch = 500
)

// sentRecord stores which of the open items have been sent to one service. It holds their
// keys and no text.
type sentRecord struct {
	db      *bun.DB
	service string
}

type sentRow struct {
	bun.BaseModel `bun:"table:notify_told"`

	Service, Item string
}

func (r sentRecord) sentKeys(ctx context.Context) (map[string]bool, error) {
	var keys []string
	err := r.db.NewSelect().Table("notify_told").Column("item").Where("service = ?", r.service).Scan(ctx, &keys)
	sent := make(map[string]bool, len(keys))
	for _, key := range keys {
		sent[key] = true
	}
	return sent, err
}

// takeTurn reports whether this gateway may send until end. The turn of one that
// has crashed runs out.
func (r sentRecord) takeTurn(ctx context.Context, now, end time.Time) (taken bool, err error) {
	err = sqldb.Write(ctx, r.db, component, func(ctx context.Context, tx bun.Tx) error {
		// A turn that ends far later than this one would is from before the clock was set back.
		result, err := tx.ExecContext(ctx, `INSERT INTO notify_turns VALUES (?, ?) ON CONFLICT (service)
			DO UPDATE SET ends_at = excluded.ends_at WHERE notify_turns.ends_at <= ? OR notify_turns.ends_at > ?`,
			r.service, sqldb.At(end), sqldb.At(now), sqldb.At(end.Add(end.Sub(now))))
		if err != nil {
			return err
		}
		rows, err := result.RowsAffected()
		taken = rows > 0
		return err
	})
	return taken, err
}

// endTurn records the items that were sent, forgets those that have closed, and lets
// another gateway send.
func (r sentRecord) endTurn(ctx context.Context, sent []item, closed []string) error {
	return sqldb.Write(ctx, r.db, component, func(ctx context.Context, tx bun.Tx) error {
		for items := range slices.Chunk(sent, batch) {
			rows := make([]sentRow, len(items))
			for i, it := range items {
				rows[i] = sentRow{Service: r.service, Item: it.key}
			}
			if _, err := tx.NewInsert().Model(&rows).On("CONFLICT DO NOTHING").Exec(ctx); err != nil {
				return err
			}
		}
		for keys := range slices.Chunk(closed, batch) {
			if _, err := tx.ExecContext(ctx, "DELETE FROM notify_told WHERE service = ? AND item IN (?)", r.service, bun.List(keys)); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, "DELETE FROM notify_turns WHERE service = ?", r.service)
		return err
	})
}
