package journal

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/trading"
)

// Commit applies the whole change or none of it. A header for another site or
// account than the journal's is [trading.ErrOtherAccount].
func (j *Journal) Commit(ctx context.Context, change trading.Change) error {
	if j.lock == nil {
		return errors.New("journal: it was opened read-only")
	}
	err := sqldb.Write(ctx, j.db, component, func(ctx context.Context, tx bun.Tx) error {
		// The driver's own placeholders, because bun cannot quote a NUL, and a
		// site's text may hold one.
		w := writer{tx: tx.Tx}
		w.apply(ctx, change)
		return w.err
	})
	if err != nil {
		return fmt.Errorf("journal: commit: %w", err)
	}
	return nil
}

// writer does nothing more after its first error.
type writer struct {
	tx  *sql.Tx
	err error
}

func (w *writer) apply(ctx context.Context, change trading.Change) {
	if h := change.Header; h != nil {
		w.err = checkAccount(ctx, w.tx, h)
		put(ctx, w, h, "REPLACE INTO journal_header VALUES (1, ?, ?, ?)", h.Site, h.Account)
	}
	for _, e := range change.Entries {
		put(ctx, w, e, "REPLACE INTO orders VALUES (?, ?, ?, ?, ?, ?)",
			e.TaskID, e.Open, string(e.State), e.SiteOrderID, sqldb.FormatTime(e.UpdatedAt))
	}
	for _, t := range change.Transitions {
		put(ctx, w, t, "REPLACE INTO transitions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			t.TaskID, t.Seq, sqldb.FormatTime(t.At), t.Step, string(t.State), t.Evidence.Ref, t.Evidence.SHA256)
	}
	for _, m := range change.Messages {
		put(ctx, w, m, "REPLACE INTO outbox VALUES (?, ?, ?, ?)", m.Seq, m.TaskID, m.Parked)
	}
	for _, seq := range change.Delivered {
		w.exec(ctx, "DELETE FROM outbox WHERE seq = ?", seq)
	}
	for _, o := range change.Orphans {
		put(ctx, w, o, "REPLACE INTO orphans VALUES (?, ?)", o.Order.Number)
	}
}

// put runs a statement whose last value is the record.
func put[Record any](ctx context.Context, w *writer, record Record, statement string, columns ...any) {
	if w.err != nil {
		return
	}
	var data []byte
	data, w.err = json.Marshal(record)
	w.exec(ctx, statement, append(columns, string(data))...)
}

func (w *writer) exec(ctx context.Context, statement string, args ...any) {
	if w.err == nil {
		_, w.err = w.tx.ExecContext(ctx, statement, args...)
	}
}

func checkAccount(ctx context.Context, tx *sql.Tx, header *trading.Header) error {
	var site, account string
	err := tx.QueryRowContext(ctx, "SELECT site, account FROM journal_header WHERE site <> ''").Scan(&site, &account)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err == nil && (site != header.Site || account != header.Account):
		return fmt.Errorf("%w: account %q at site %q", trading.ErrOtherAccount, account, site)
	}
	return err
}
