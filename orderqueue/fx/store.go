package fx

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/sqldb"
)

const component = "fx"

// Rates are decimal text, so that no database turns one into a float.
const schema = `
CREATE TABLE fx_quotes (
	currency      TEXT PRIMARY KEY,
	source        TEXT NOT NULL,
	mid           TEXT NOT NULL,
	quoted_at     {{time}} NOT NULL,
	market        TEXT NOT NULL,
	current_until {{time}} NOT NULL
);
CREATE TABLE fx_rates (
	id         {{id}},
	currency   TEXT NOT NULL,
	source     TEXT NOT NULL,
	market     TEXT NOT NULL,
	mid        TEXT NOT NULL,
	fetched_at {{time}} NOT NULL
);
CREATE INDEX idx_fx_rates_currency ON fx_rates (currency, id);
`

// Change is one entry of a currency's history. Its rates are units for one yen.
type Change struct {
	At     time.Time
	Source string
	// Market is the source's rate, and Mid the one that new tasks got from then on.
	Market, Mid decimal.Decimal
}

type changeRow struct {
	bun.BaseModel `bun:"table:fx_rates"`

	Currency, Source string
	Market, Mid      decimal.Decimal
	FetchedAt        sqldb.Time
}

// History returns each change of a currency's market or quoted rate since a
// time, oldest first.
func (b *Book) History(ctx context.Context, currency string, since time.Time) ([]Change, error) {
	var rows []changeRow
	currency = strings.ToUpper(currency)
	if !isCode(currency) {
		return nil, fmt.Errorf("fx: %.16q is not a currency code", currency)
	}
	err := b.db.NewSelect().Model(&rows).Where("currency = ?", currency).
		Where("fetched_at >= ?", sqldb.FormatTime(since)).Order("id").Scan(ctx)
	if err != nil {
		return nil, fmt.Errorf("fx: %w", err)
	}
	changes := make([]Change, len(rows))
	for i, row := range rows {
		changes[i] = Change{At: row.FetchedAt.Time, Source: row.Source, Market: row.Market, Mid: row.Mid}
	}
	return changes, nil
}

func loadQuotes(ctx context.Context, db bun.IDB) (map[string]quote, error) {
	var rows []quote
	err := db.NewSelect().Model(&rows).Scan(ctx)
	quotes := make(map[string]quote, len(rows))
	for _, q := range rows {
		quotes[q.Currency] = q
	}
	return quotes, err
}

func saveQuote(ctx context.Context, tx bun.Tx, q, before *quote, now time.Time) (err error) {
	if before.Currency == "" {
		_, err = tx.NewInsert().Model(q).Exec(ctx)
	} else {
		_, err = tx.NewUpdate().Model(q).WherePK().Exec(ctx)
	}
	if err != nil || q.Market.Equal(before.Market) && q.Mid.Equal(before.Mid) {
		return err
	}
	_, err = tx.NewInsert().Model(&changeRow{
		Currency: q.Currency, Source: q.Source, Market: q.Market, Mid: q.Mid, FetchedAt: sqldb.At(now),
	}).Exec(ctx)
	return err
}
