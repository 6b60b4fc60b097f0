package querysql

import (
	"context"
	"encoding/json"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/jsontext"
	"github.com/orderonce/orderonce/internal/sqldb"
)

// ForgetOrders deletes the ended queries that name one of the order numbers in
// their params, result or error, as their retention would later. Call it from the
// order queue's OnRedact, since such a result can hold an address.
func (s *Store) ForgetOrders(ctx context.Context, numbers []string) error {
	const most = 16 // a result can have a megabyte
	for after := int64(0); len(numbers) > 0; {
		var rows []row
		err := s.db.NewSelect().Model(&rows).Column("seq", "params", "result", "error_message").
			Where("seq > ? AND status NOT IN (?, ?)", after, accountquery.StatusQueued, accountquery.StatusLeased).
			Order("seq").Limit(most).Scan(ctx)
		if len(rows) == 0 || err != nil {
			return err
		}
		var found []int64
		for _, r := range rows {
			after = r.Seq
			message, _ := json.Marshal(r.ErrorMessage) // a string always encodes
			if jsontext.Mentions(r.Params, numbers) || jsontext.Mentions(r.Result.String, numbers) || jsontext.Mentions(string(message), numbers) {
				found = append(found, r.Seq)
			}
		}
		if err := s.delete(ctx, found); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) delete(ctx context.Context, seqs []int64) error {
	if len(seqs) == 0 {
		return nil
	}
	return sqldb.Write(ctx, s.db, component, func(ctx context.Context, tx bun.Tx) error {
		_, err := tx.NewDelete().Model((*row)(nil)).Where("seq IN (?)", bun.List(seqs)).Exec(ctx)
		return err
	})
}
