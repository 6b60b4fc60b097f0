package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

var (
	errDeclined = errors.New("the bank declined the transfer")
	errNoAnswer = errors.New("the bank did not answer")
)

// A mishap is what goes wrong with a transfer.
type mishap int

const (
	none mishap = iota
	declines
	losesRequest
	losesAnswer
	panicsAfterPaying
)

type transfer struct {
	Ref  string
	Memo string
	Yen  int64
}

// bank stands in for one that takes no idempotency key: it pays as often as it is asked.
type bank struct {
	mu        sync.Mutex
	next      mishap
	transfers []transfer
}

// expect makes the next transfer go wrong.
func (b *bank) expect(m mishap) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.next = m
}

func (b *bank) pay(_ context.Context, memo string, yen int64) (ref string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	m := b.next
	b.next = none
	switch m {
	case declines:
		return "", errDeclined
	case losesRequest:
		return "", errNoAnswer
	}
	ref = fmt.Sprint("T-", len(b.transfers)+1)
	b.transfers = append(b.transfers, transfer{Ref: ref, Memo: memo, Yen: yen})
	switch m {
	case losesAnswer:
		return "", errNoAnswer
	case panicsAfterPaying:
		panic("a bug in the bank's client")
	}
	return ref, nil
}

// statement returns the transfers that carry memo.
func (b *bank) statement(memo string) []transfer {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.transfers), func(t transfer) bool { return t.Memo != memo })
}
