package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/runtime"
)

// goDoor is a node in this process.
type goDoor struct{ node *runtime.Node }

func (in input) options() []runtime.Option {
	if in.key == "" {
		return nil
	}
	return []runtime.Option{runtime.IdempotencyKey(in.key)}
}

func (d goDoor) send(ctx context.Context, in input) (journal.Seq, error) {
	if in.stream != "" {
		receipt, err := d.node.Publish(ctx, journal.Stream{Name: in.stream, ID: in.id}, in.message, in.options()...)
		return receipt.Seq, err
	}
	receipt, err := d.node.Send(ctx, in.id, in.message, in.options()...)
	return receipt.Seq, err
}

func (d goDoor) sendAll(ctx context.Context, inputs []input) error {
	all := make([]runtime.Input, len(inputs))
	for i, in := range inputs {
		if all[i] = runtime.Command(in.id, in.message, in.options()...); in.stream != "" {
			all[i] = runtime.Event(journal.Stream{Name: in.stream, ID: in.id}, in.message, in.options()...)
		}
	}
	_, err := d.node.Submit(ctx, all...)
	return err
}

func (d goDoor) run(ctx context.Context, in input) error {
	_, err := d.node.Send(ctx, in.id, in.message, append(in.options(), runtime.UntilEnded())...)
	return err
}

func (d goDoor) await(ctx context.Context, instance journal.Stream) error {
	_, err := runtime.Await[done](ctx, d.node, instance, 0)
	return err
}

func (d goDoor) history(ctx context.Context, s journal.Stream) (int, error) {
	return count(d.node.Forward(ctx, s, 0))
}

func (d goDoor) instances(ctx context.Context, process string) (int, error) {
	return count(d.node.Instances(ctx, runtime.Query{Process: process}))
}

func (d goDoor) rebuild(ctx context.Context) error {
	return errors.Join(d.node.RebuildProjection(ctx, deposits.Name(), 1), d.node.AwaitProjection(ctx, deposits.Name(), 1))
}

func (d goDoor) folded(ctx context.Context) (int, error) {
	return sum(deposits.Scan(ctx, d.node, projection.Query{}), func(row projection.Row[balance]) int { return row.Value.Cents })
}

func (d goDoor) backup(ctx context.Context, file string) error {
	return save(ctx, file, d.node.Backup)
}

func save(ctx context.Context, name string, write func(context.Context, io.Writer) error) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(write(ctx, file), file.Sync(), file.Close())
}

func (goDoor) restore(ctx context.Context, name, dir string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(runtime.Restore(ctx, file, dir, nil), file.Close())
}
