package main

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/payments"
	"github.com/baton/baton/process"
)

// bank is a payment service that keeps books. A charge that came again under a new key would take the money twice.
type bank struct {
	// silent loses the answers, after the work is done.
	silent atomic.Bool

	mu    sync.Mutex
	seen  map[string]bool  // By idempotency key.
	taken map[string]int64 // Cents by order.
}

func newBank() *bank { return &bank{seen: map[string]bool{}, taken: map[string]int64{}} }

// calls is the shop's, with the bank in place of the stand-in for payments.
func (b *bank) calls() []process.Binding {
	others := slices.DeleteFunc(shop.Calls(), func(binding process.Binding) bool {
		name := binding.Machine().Call.Name
		return name == payments.Charge.Name() || name == payments.Void.Name()
	})
	return append(others, payments.Charge.Bind(b.charge), payments.Void.Bind(b.void))
}

func (b *bank) charge(_ context.Context, a process.Attempt, p payments.Payment) (payments.Receipt, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p.Cents > shop.CardLimit {
		return b.answer(p, payments.ErrDeclined)
	}
	if !b.seen[a.IdempotencyKey] {
		b.seen[a.IdempotencyKey] = true
		b.taken[p.Order] += p.Cents
	}
	return b.answer(p, nil)
}

func (b *bank) void(_ context.Context, _ process.Attempt, p payments.Payment) (payments.Receipt, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.taken, p.Order)
	return b.answer(p, nil)
}

func (b *bank) answer(p payments.Payment, err error) (payments.Receipt, error) {
	if b.silent.Load() {
		return payments.Receipt{}, errors.New("the connection was lost")
	}
	return payments.Receipt{ID: "receipt-" + p.Order}, err
}

func (b *bank) balance(order string) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.taken[order]
}
