package runtime

import (
	"context"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/journal"
)

// Backup writes a compressed copy of all that is durable at one moment, in bounded memory, while the node goes on.
// A slow writer holds up neither commits nor Close. After an error, discard what was written: Restore refuses it.
// It has the keys of personal data, so guard it like the data itself.
func (n *Node) Backup(ctx context.Context, to io.Writer) error {
	return n.writeAll(ctx, to, func(to io.Writer, views []journal.View) error {
		return journal.WriteBackup(ctx, to, n.engine.Store.Format(), views, n.engine.Keys.Store)
	})
}

// writeAll runs write on the views of all partitions at one moment.
func (n *Node) writeAll(ctx context.Context, to io.Writer, write func(io.Writer, []journal.View) error) error {
	checkStill, err := n.watchRepairs(ctx)
	if err != nil {
		return err
	}
	// The store's reader writes to a pipe, which can be broken while to.Write is stuck.
	out, in := io.Pipe()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		in.CloseWithError(n.engine.Fabric.ReadAll(ctx, func(views []journal.View) error {
			if err := checkStill(); err != nil {
				return err
			}
			return write(in, views)
		}))
	}()
	go func() {
		select {
		case <-n.engine.Stopping():
			in.CloseWithError(n.Err())
		case <-ctx.Done():
			in.CloseWithError(ctx.Err())
		case <-finished:
		}
	}()
	_, err = io.Copy(to, out)
	out.CloseWithError(err)
	<-finished
	return err
}

// Restore makes a store in dir from a backup. A nil files is the operating system's.
//
// It returns ErrConflict unless dir is empty or absent, ErrCorrupt for a backup that is cut or damaged, and
// journal.ErrNewerFormat for one that a later release wrote. The store appears whole or not at all, even if
// the program is killed.
//
// A backup has the keys that were live when it was made. Those in erased, from Node.Erasures, are left out,
// and the first node to open the store finishes their erasures, with a PersonalDataErased for each.
func Restore(ctx context.Context, from io.Reader, dir string, files vfs.FS, erased ...Erasure) error {
	rows, err := storedErasures(erased)
	if err != nil {
		return err
	}
	return journal.Restore(ctx, from, dir, files, rows...)
}
