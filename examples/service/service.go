package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/sqlitedialect"
	_ "modernc.org/sqlite"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/orderhttp"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
)

var errNoFunds = errors.New("the wallet does not hold that much")

// service keeps wallets, and the queue's tables beside its own.
type service struct {
	db    *bun.DB
	store *ordersql.Store
	queue *orderqueue.Queue
}

func openService(ctx context.Context, path string) (_ *service, err error) {
	conns, err := sql.Open("sqlite", "file:"+path+
		"?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return nil, err
	}
	s := &service{db: bun.NewDB(conns, sqlitedialect.New())}
	defer func() {
		if err != nil {
			s.db.Close()
		}
	}()
	if _, err := s.db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS wallets (id TEXT PRIMARY KEY, yen INTEGER NOT NULL)`); err != nil {
		return nil, err
	}
	s.store, err = ordersql.New(ctx, s.db)
	if err != nil {
		return nil, err
	}
	s.queue, err = orderqueue.New(s.store, orderqueue.Config{Scope: orderqueue.ScopeAccount})
	if err != nil {
		return nil, errors.Join(err, s.store.Close())
	}
	return s, nil
}

func (s *service) Close() error {
	return errors.Join(s.store.Close(), s.db.Close())
}

// handler serves the service's own route, and the whole gateway under /queue.
func (s *service) handler(token string) (http.Handler, error) {
	gateway, err := orderhttp.NewHandler(s.queue, orderhttp.Config{Tokens: orderhttp.Tokens{API: token}})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/queue/", http.StripPrefix("/queue", gateway))
	mux.HandleFunc("PUT /wallets/{wallet}/withdrawals/{id}", s.putWithdrawal)
	return mux, nil
}

// putWithdrawal trusts its caller. The token guards only the gateway's routes.
func (s *service) putWithdrawal(w http.ResponseWriter, r *http.Request) {
	var body struct{ Yen int64 }
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1024)).Decode(&body); err != nil || body.Yen <= 0 {
		http.Error(w, "yen: must be a whole number above 0", http.StatusBadRequest)
		return
	}
	switch err := s.withdraw(r.Context(), r.PathValue("id"), r.PathValue("wallet"), body.Yen); {
	case err == nil:
		w.WriteHeader(http.StatusAccepted)
	case errors.Is(err, errNoFunds):
		http.Error(w, err.Error(), http.StatusPaymentRequired)
	case errors.Is(err, orderqueue.ErrConflict):
		http.Error(w, err.Error(), http.StatusConflict)
	case errors.Is(err, orderqueue.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		slog.Error("withdrawal failed", "error", err)
		http.Error(w, "try again with the same id", http.StatusServiceUnavailable)
	}
}

// withdraw debits the wallet and queues the payout: both, or neither.
func (s *service) withdraw(ctx context.Context, id, wallet string, yen int64) error {
	payout := orderqueue.Request{ID: id, Site: "bank", Account: wallet, Intent: fmt.Appendf(nil, `{"yen": %d}`, yen)}
	return s.db.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
		receipt, err := s.queue.SubmitIn(ctx, s.store.In(tx.Tx), payout)
		if err != nil {
			return err
		}
		if !receipt.Created {
			return nil // A repeat. The transaction that made the task also made the debit.
		}
		result, err := tx.ExecContext(ctx, `UPDATE wallets SET yen = yen - ? WHERE id = ? AND yen >= ?`, yen, wallet, yen)
		if err != nil {
			return err
		}
		debited, err := result.RowsAffected()
		if err == nil && debited == 0 {
			return errNoFunds
		}
		return err
	})
}

func (s *service) openWallet(ctx context.Context, wallet string, yen int64) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO wallets (id, yen) VALUES (?, ?)`, wallet, yen)
	return err
}

func (s *service) balance(ctx context.Context, wallet string) (yen int64, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT yen FROM wallets WHERE id = ?`, wallet).Scan(&yen)
	return yen, err
}
