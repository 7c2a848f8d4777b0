package main

import (
	"context"
	"fmt"
	"iter"

	"github.com/baton/baton/bench/harness"
	"github.com/baton/baton/journal"
)

// door is one of Baton's interfaces. What it does not offer returns errors.ErrUnsupported.
type door interface {
	// send sends a command or publishes an event, and returns its stream's sequence.
	send(ctx context.Context, in input) (journal.Seq, error)
	// sendAll does so for many at once.
	sendAll(ctx context.Context, inputs []input) error
	// run sends a command, and waits until its instance has ended well.
	run(ctx context.Context, in input) error
	// await waits until an instance has ended well.
	await(ctx context.Context, instance journal.Stream) error

	// history and instances read a whole list, and return its length.
	history(ctx context.Context, s journal.Stream) (int, error)
	instances(ctx context.Context, process string) (int, error)
	// rebuild builds the projection of deposits again, and folded adds up its rows.
	rebuild(ctx context.Context) error
	folded(ctx context.Context) (cents int, _ error)
	backup(ctx context.Context, file string) error
	restore(ctx context.Context, file, dir string) error
}

// input is an event if it has a stream's name, and a command otherwise. Its idempotency key may be empty.
type input struct {
	stream, id string
	message    any
	key        string
}

func sum[T any](items iter.Seq2[T, error], worth func(T) int) (total int, _ error) {
	for item, err := range items {
		if err != nil {
			return 0, err
		}
		total += worth(item)
	}
	return total, nil
}

func count[T any](items iter.Seq2[T, error]) (int, error) {
	return sum(items, func(T) int { return 1 })
}

// expect fails unless a result is as it should be, or has failed already.
func expect[T comparable](what string, got, want T, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("%w: %s is %v, not %v", harness.ErrWrong, what, got, want)
	}
	return err
}
