package querysql

import (
	"database/sql"
	"encoding/json"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/internal/sqldb"
)

// row keeps JSON as plain text: a JSON column would reorder keys.
type row struct {
	bun.BaseModel `bun:"table:account_queries"`

	Seq            int64
	QueryID        string
	Site           string
	Kind           accountquery.Kind
	Account        string
	CreatedAt      sqldb.Time
	ExpiresAt      sqldb.Time
	Status         accountquery.Status
	UpdatedAt      sqldb.Time
	Attempts       int
	LeaseOwner     string
	LeaseExpiresAt sqldb.Time
	DueAt          sqldb.Time
	ErrorCode      accountquery.Reason
	ErrorMessage   string
	Params         string
	Result         sql.NullString
}

func toRow(q accountquery.Query) row {
	return row{
		Seq: q.Seq, QueryID: q.ID, Site: q.Site, Kind: q.Kind, Account: q.Account, Params: string(q.Params),
		CreatedAt: sqldb.At(q.CreatedAt), ExpiresAt: sqldb.At(q.ExpiresAt),
		Status: q.Status, UpdatedAt: sqldb.At(q.UpdatedAt), Attempts: q.Attempts,
		LeaseOwner: q.LeaseOwner, LeaseExpiresAt: sqldb.At(q.LeaseExpiresAt), DueAt: sqldb.At(q.DueAt()),
		ErrorCode: q.ErrorCode, ErrorMessage: q.ErrorMessage,
		Result: sql.NullString{String: string(q.Result), Valid: q.Result != nil},
	}
}

func (r row) query() accountquery.Query {
	q := accountquery.Query{
		Seq: r.Seq, ID: r.QueryID, Site: r.Site, Kind: r.Kind, Account: r.Account, Params: json.RawMessage(r.Params),
		CreatedAt: r.CreatedAt.Time, ExpiresAt: r.ExpiresAt.Time,
		Status: r.Status, UpdatedAt: r.UpdatedAt.Time, Attempts: r.Attempts,
		LeaseOwner: r.LeaseOwner, LeaseExpiresAt: r.LeaseExpiresAt.Time,
		ErrorCode: r.ErrorCode, ErrorMessage: r.ErrorMessage,
	}
	if r.Result.Valid {
		q.Result = json.RawMessage(r.Result.String)
	}
	return q
}
