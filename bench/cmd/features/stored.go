package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/baton/baton/bench/harness"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
)

// What the features of the group stored find in the store.
const (
	storedAccounts  = 20_000
	storedDeposits  = 5 * storedAccounts
	storedNotes     = 20_000
	storedInstances = 30_000
)

func accountID(n int) string { return fmt.Sprintf("%016x", uint64(n)*0x9e3779b97f4a7c15) }

// fill sends n inputs, in full batches.
func fill(ctx context.Context, d door, n int, nth func(i int) input) error {
	return harness.ForEach(ctx, 4, n/api.MaxBatch, func(ctx context.Context, batch int) error {
		inputs := make([]input, api.MaxBatch)
		for i := range inputs {
			inputs[i] = nth(batch*api.MaxBatch + i)
		}
		return d.sendAll(ctx, inputs)
	})
}

func fillStore(ctx context.Context, d door) error {
	text := texts(smallText)
	return errors.Join(
		fill(ctx, d, storedDeposits, func(i int) input { return input{id: accountID(i % storedAccounts), message: deposit{}} }),
		fill(ctx, d, storedNotes, func(int) input { return input{id: "long", message: write{text()}} }),
		fill(ctx, d, storedInstances, func(int) input { return input{id: unique(), message: work{}} }),
		d.rebuild(ctx), // So that the projection has nothing left to do.
	)
}

// reading times a list that must have so many items.
func reading(items int, read func(door, context.Context) (int, error)) func(context.Context, trial) (float64, error) {
	return func(ctx context.Context, t trial) (float64, error) {
		rate, err := t.repeat(ctx, 1, func(ctx context.Context) error {
			got, err := read(t.door, ctx)
			return expect("the list's length", got, items, err)
		})
		return rate * float64(items), err
	}
}

func longHistory(d door, ctx context.Context) (int, error) {
	return d.history(ctx, note.Stream("long"))
}
func children(d door, ctx context.Context) (int, error) { return d.instances(ctx, "child") }

func rebuilds(ctx context.Context, t trial) (float64, error) {
	rate, err := t.repeat(ctx, 1, t.rebuild)
	if err != nil {
		return 0, err
	}
	cents, err := t.folded(ctx)
	return rate * storedDeposits, expect("the rows' sum", cents, storedDeposits, err)
}

func backups(ctx context.Context, t trial) (float64, error) {
	file, dir := filepath.Join(t.dir, "backup"), filepath.Join(t.dir, "from-backup")
	rate, err := t.repeat(ctx, 1, func(ctx context.Context) error { return t.backup(ctx, file) })
	if err == nil {
		err = goDoor{}.restore(ctx, file, dir)
	}
	if err != nil {
		return 0, err
	}
	records, err := verify(ctx, dir)
	return rate * records, err
}

func restores(ctx context.Context, t trial) (float64, error) {
	file, dir := filepath.Join(t.dir, "to-restore"), filepath.Join(t.dir, "restored")
	if err := t.setup.backup(ctx, file); err != nil {
		return 0, err
	}
	rate, err := t.repeat(ctx, 1, func(ctx context.Context) error { return errors.Join(os.RemoveAll(dir), t.restore(ctx, file, dir)) })
	if err != nil {
		return 0, err
	}
	records, err := verify(ctx, dir)
	return rate * records, err
}

// verify checks a restored store, and counts its records.
func verify(ctx context.Context, dir string) (records float64, _ error) {
	found, err := runtime.Verify(ctx, dir, runtime.VerifyOptions{})
	err = expect("the number of instances", found.Instances, storedInstances, err)
	return float64(found.Records), expect("the number of streams", found.Streams, storedAccounts+1+storedInstances, err)
}
