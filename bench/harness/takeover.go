package harness

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/baton/baton/bench/report"
)

// Takeover is a process in two versions, and a way to move its instances from one to the other.
//
// Version 1 calls [Ledger.Reserve], waits for a payment until the deadline that the call returned,
// and calls [Ledger.Finish]. Version 2 converts the state and calls [Ledger.Fraud] when an instance
// reaches it; once that is answered, it finishes in the same way.
type Takeover struct {
	// Start starts an instance on version 1. It need not wait for the first call.
	Start func(ctx context.Context, id string) error
	// Deploy, if not nil, brings up version 2 after all instances have started. It moves none.
	Deploy func(ctx context.Context) error
	// MoveAll moves every instance, and returns when it has. If it is nil, Move is used.
	MoveAll func(ctx context.Context) error
	// Move moves one instance. It is no error if that has ended.
	Move func(ctx context.Context, id string) error
	// Pay pays an instance, on whichever version it is.
	Pay func(ctx context.Context, id string) error
}

// fate is when an instance is paid.
type fate int

const (
	paidDuringMove fate = iota
	paidAfterMove
	neverPaid
)

func fateOf(instance int) fate {
	return [...]fate{paidDuringMove, paidAfterMove, paidAfterMove, paidAfterMove, neverPaid}[instance%5]
}

// moveClients is the concurrency of moves, and of the payments that race them.
const moveClients = 64

type takeoverRun struct {
	*Takeover
	Env
}

func runTakeover(ctx context.Context, env Env, takeover *Takeover) (report.Figures, error) {
	r := takeoverRun{takeover, env}
	inTime, cancel := context.WithTimeout(ctx, r.PayWithin)
	defer cancel()
	took, err := r.startMovePay(inTime)
	if inTime.Err() != nil {
		return nil, errors.Join(err, fmt.Errorf(
			"the first timer came due with %d of %d instances started and %d moved: if they are only slow, set PAY_WITHIN above %v",
			r.Ledger.reserved.Load(), r.Instances, r.Ledger.settled.Load(), r.PayWithin))
	}
	if err != nil {
		return nil, err
	}

	log.Printf("%d instances moved in %v; waiting for their timers", r.Instances, took.Round(time.Millisecond))
	expiry, cancel := context.WithTimeout(ctx, r.PayWithin+r.Slack)
	defer cancel()
	_ = r.awaitAll(expiry, &r.Ledger.ended) // The ledger names those that never ended.
	return report.Figures{report.MovedPerSecond: float64(r.Instances) / took.Seconds()}, r.Ledger.check(r.Slack)
}

// startMovePay does all that must precede the first deadline, and returns how long the move took.
func (r takeoverRun) startMovePay(ctx context.Context) (time.Duration, error) {
	if err := r.start(ctx); err != nil {
		return 0, fmt.Errorf("start: %w", err)
	}
	began := time.Now()
	if err := r.move(ctx); err != nil {
		return 0, fmt.Errorf("move: %w", err)
	}
	took := time.Since(began)
	return took, r.payAll(ctx, paidAfterMove)
}

func (r takeoverRun) start(ctx context.Context) error {
	err := ForEach(ctx, setupClients, r.Instances, func(ctx context.Context, i int) error {
		return r.Start(ctx, orderID(i))
	})
	if err != nil {
		return err
	}
	if err := r.awaitAll(ctx, &r.Ledger.reserved); err != nil {
		return err
	}
	if r.Deploy != nil {
		if err := r.Deploy(ctx); err != nil {
			return err
		}
	}
	return sleep(ctx, r.Slack)
}

// move returns once the racing payments are acknowledged, and every instance has made version 2's
// call or has ended.
func (r takeoverRun) move(ctx context.Context) error {
	move := r.moveInBulk
	if r.MoveAll == nil {
		move = r.moveOneByOne
	}
	if err := move(ctx); err != nil {
		return err
	}
	return r.awaitAll(ctx, &r.Ledger.settled)
}

func (r takeoverRun) moveInBulk(ctx context.Context) error {
	return race(ctx, r.MoveAll, func(ctx context.Context) error { return r.payAll(ctx, paidDuringMove) })
}

// moveOneByOne sends each racing payment at a random moment of its instance's own move.
func (r takeoverRun) moveOneByOne(ctx context.Context) error {
	var lastMove atomic.Int64 // In nanoseconds.
	return ForEach(ctx, moveClients, r.Instances, func(ctx context.Context, i int) error {
		move := func(ctx context.Context) error {
			began := time.Now()
			err := r.Move(ctx, orderID(i))
			lastMove.Store(int64(time.Since(began)))
			return err
		}
		if fateOf(i) != paidDuringMove {
			return move(ctx)
		}
		return race(ctx, move, func(ctx context.Context) error {
			time.Sleep(rand.N(time.Duration(lastMove.Load() + 1)))
			return r.pay(ctx, i)
		})
	})
}

func (r takeoverRun) payAll(ctx context.Context, fate fate) error {
	return ForEach(ctx, moveClients, r.Instances, func(ctx context.Context, i int) error {
		if fateOf(i) != fate {
			return nil
		}
		return r.pay(ctx, i)
	})
}

func (r takeoverRun) pay(ctx context.Context, instance int) error {
	id := orderID(instance)
	if err := r.Pay(ctx, id); err != nil {
		return fmt.Errorf("pay %s: %w", id, err)
	}
	return nil
}

// awaitAll waits until count has reached the number of instances.
func (r takeoverRun) awaitAll(ctx context.Context, count *atomic.Int64) error {
	for count.Load() < int64(r.Instances) {
		if err := sleep(ctx, time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func race(ctx context.Context, ops ...Operation) error {
	return together(ctx, len(ops), func(ctx context.Context, i int) error { return ops[i](ctx) })
}
