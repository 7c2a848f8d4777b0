package engine

import (
	"cmp"
	"context"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/catalog"
)

// Reader runs read on what is durable in a partition.
type Reader func(ctx context.Context, p keys.Partition, read func(journal.View) error) error

// Check returns ErrIncompatible if a build cannot serve a store. It writes nothing.
type Check func(ctx context.Context, partitions int, read Reader) error

// CheckOf returns the check that Open makes of a build, for a node that has no engine yet.
func CheckOf(a *app.App) Check {
	return func(ctx context.Context, partitions int, read Reader) error {
		var stored *storepb.Catalog
		err := read(ctx, keys.Home, func(v journal.View) error {
			stored = catalog.NewState(nil).With(catalog.Read(v)...).Catalog()
			return nil
		})
		if err != nil || stored == nil {
			return err
		}
		f := &facts{ctx: ctx, partitions: partitions, read: read}
		_, err = catalog.Deploy(stored, a, f)
		return cmp.Or(f.err, err)
	}
}
