package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"

	"github.com/baton/baton/bench/harness"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime/api"
)

// unique returns a new ID or key, which is random like most.
func unique() string { return fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64()) }

func asStruct(text string) any   { return write{text} }
func asProtobuf(text string) any { return &shoppb.CancelOrder{Reason: text} }

func noKey() string { return "" }

// texts returns a source of texts that do not compress.
func texts(size int) func() string {
	var pool strings.Builder
	for pool.Len() < 100*largeText {
		pool.WriteString(harness.Payload())
	}
	return func() string { return pool.String()[rand.N(pool.Len()-size):][:size] }
}

// notes sends commands to 100 entities, each of which stores its text in an event.
func notes(command func(text string) any, size int, key func() string) func(context.Context, trial) (float64, error) {
	return func(ctx context.Context, t trial) (float64, error) {
		text, counters := texts(size), harness.NewCounters(unique(), 100)
		incr := func(ctx context.Context, id string) (int64, error) {
			seq, err := t.send(ctx, input{id: id, message: command(text()), key: key()})
			return int64(seq), err
		}
		rate, err := t.repeat(ctx, min(t.clients, clientsWithin/size), func(ctx context.Context) error { return counters.Next(ctx, incr) })
		if err != nil {
			return 0, err
		}
		return rate, counters.Check(ctx, func(ctx context.Context, id string) (int64, error) {
			in := input{id: id, message: command(text()), key: unique()}
			first, err := t.setup.send(ctx, in)
			if err != nil {
				return 0, err
			}
			again, err := t.setup.send(ctx, in)
			return int64(again), expect("a repeat's sequence", again, first, err)
		})
	}
}

// clientsWithin bounds the bytes in flight, and so the clients that send large texts.
const clientsWithin = 32 * largeText

// batches publishes events a thousand at a time, to 100 streams.
func batches(ctx context.Context, t trial) (float64, error) {
	const streams = 100
	var sent atomic.Int64
	name := unique()
	rate, err := t.repeat(ctx, 4, func(ctx context.Context) error {
		events := make([]input, api.MaxBatch)
		for i := range events {
			events[i] = input{"till", fmt.Sprint(name, i%streams), noticed{i}, unique()}
		}
		sent.Add(api.MaxBatch)
		return t.sendAll(ctx, events)
	})
	for i := 0; i < streams && err == nil; i++ {
		seq, failed := t.setup.send(ctx, input{stream: "till", id: fmt.Sprint(name, i), message: noticed{}})
		err = expect("a stream's sequence", seq, journal.Seq(sent.Load()/streams+1), failed)
	}
	return rate * api.MaxBatch, err
}

// coldEntities goes round more entities than the nodes keep in memory, so each command first replays some events.
func coldEntities(ctx context.Context, t trial) (float64, error) {
	const accounts, events = 60_000, 3
	if err := fill(ctx, t.setup, accounts*events, func(i int) input { return input{id: accountID(i / events), message: deposit{}} }); err != nil {
		return 0, err
	}
	var turn atomic.Int64
	return t.repeat(ctx, t.clients, func(ctx context.Context) error {
		_, err := t.send(ctx, input{id: accountID(int(turn.Add(1) % accounts)), message: deposit{After: events}, key: unique()})
		return err
	})
}

func chains(ctx context.Context, t trial) (float64, error) {
	return t.repeat(ctx, t.clients, func(ctx context.Context) error {
		id := unique()
		if _, err := t.send(ctx, input{id: id, message: begin{}, key: id}); err != nil {
			return err
		}
		return t.await(ctx, relay.Stream(id))
	})
}

func secondKeys(ctx context.Context, t trial) (float64, error) {
	return t.repeat(ctx, t.clients, func(ctx context.Context) error {
		id := unique()
		for _, in := range []input{{id: id, message: claim{}, key: id}, {"bank", unique(), settled{referenceOf(id), id}, id}} {
			if _, err := t.send(ctx, in); err != nil {
				return err
			}
		}
		return t.await(ctx, claimant.Stream(id))
	})
}

func fanOut(ctx context.Context, t trial) (float64, error) {
	const children = 100
	rate, err := t.repeat(ctx, min(t.clients, 16), func(ctx context.Context) error {
		return t.run(ctx, input{id: unique(), message: spawn{children}, key: unique()})
	})
	return rate * children, err
}

func timers(ctx context.Context, t trial) (float64, error) {
	return t.repeat(ctx, t.clients, func(ctx context.Context) error {
		return t.run(ctx, input{id: unique(), message: nap{}, key: unique()})
	})
}
