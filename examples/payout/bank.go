package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	chance "math/rand/v2"
	"os"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

var (
	errBusy       = errors.New("the bank is busy, and took no transfer")
	errNoAnswer   = errors.New("the bank did not answer")
	errNoTransfer = errors.New("the bank has no such transfer")
)

// trip is how long a request takes to reach the bank, and its answer to come back.
const trip = 20 * time.Millisecond

type transfer struct {
	Ref    string           `json:"ref"`
	Memo   string           `json:"memo"`
	Payee  string           `json:"payee"`
	Amount orderqueue.Money `json:"amount"`
}

// bank stands in for one that takes no idempotency key: it pays as often as it is
// asked. Its ledger is a file, so that it outlives the service.
type bank struct {
	ledger string
	// errorRate is the share of requests that find it busy. A fifth as many are
	// paid and lose their answer.
	errorRate float64
}

func (b *bank) pay(ctx context.Context, memo, payee string, amount orderqueue.Money) (transfer, error) {
	select {
	case <-time.After(trip):
	case <-ctx.Done():
		return transfer{}, ctx.Err()
	}
	if chance.Float64() < b.errorRate {
		return transfer{}, errBusy
	}
	t := transfer{Ref: "T-" + rand.Text()[:10], Memo: memo, Payee: payee, Amount: amount}
	file, err := os.OpenFile(b.ledger, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return transfer{}, err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(t), file.Close()); err != nil {
		return transfer{}, err
	}
	time.Sleep(trip)
	if chance.Float64() < b.errorRate/5 {
		return transfer{}, errNoAnswer
	}
	return t, nil
}

// find returns the first transfer that carries memo.
func (b *bank) find(memo string) (transfer, error) {
	transfers, err := b.statement()
	if err != nil {
		return transfer{}, err
	}
	for _, t := range transfers {
		if t.Memo == memo {
			return t, nil
		}
	}
	return transfer{}, errNoTransfer
}

func (b *bank) statement() (transfers []transfer, err error) {
	text, err := os.ReadFile(b.ledger)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) { // without a line that is being written
		var t transfer
		if err := json.Unmarshal(line, &t); err != nil {
			return nil, err
		}
		transfers = append(transfers, t)
	}
	return transfers, nil
}
