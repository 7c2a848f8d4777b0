package runtime

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/transfer"
)

// Export writes all that is durable at one moment as JSON Lines, in bounded memory, while the node goes on.
// That includes the keys of personal data. After an error, discard what was written: Import refuses it.
func (n *Node) Export(ctx context.Context, to io.Writer) error {
	return n.writeAll(ctx, to, func(to io.Writer, views []journal.View) error {
		return transfer.Export(ctx, to, n.engine.Store.Format(), views, n.engine.Keys.Store)
	})
}

// Export is Node.Export for the store in dir, which no node may have open. It works on any app's store,
// and changes nothing. A nil files is the operating system's.
func Export(ctx context.Context, dir string, files vfs.FS, to io.Writer) error {
	s, err := journal.Open(dir, journal.Options{FS: files, MustExist: true, ReadOnly: true})
	if err != nil {
		return err
	}
	return cmp.Or(s.ReadAll(ctx, func(views []journal.View) error { return transfer.Export(ctx, to, s.Format(), views, s.Keys()) }), s.Close())
}

// ImportOptions say what store to make. Import needs the Operator and Dir.
type ImportOptions struct {
	// Operator goes into the new store's audit trail.
	repair.Operator
	// Dir gets the store. It must be empty or absent.
	Dir string
	// Partitions is the store's number. Zero keeps an export's, and otherwise takes 16.
	Partitions int
	// App and Limits are for events from another event store. An event whose type the app knows is checked, converted
	// to its codec, and has its personal fields sealed. Any other is stored as it is, but refused in an entity's stream.
	// An export's events are checked too.
	App    App
	Limits Limits
	// AcceptLoss lets a change of Partitions go ahead though it has a projection built again that has folded events
	// which are truncated or archived. Node.Copy keeps such rows. It also takes an export's events that do not fit App's types.
	AcceptLoss bool
	// Erased lists keys to leave out of an export, as for Restore.
	Erased []Erasure
	// Preview builds and checks the store, and then deletes it.
	Preview bool
	// FS is the file system. Nil is the operating system's.
	FS vfs.FS
}

// Import makes a store from an export, or from the events of another event store, one on each line.
// Processes do not react to those. It verifies the store, and returns what it holds.
//
// The store appears whole or not at all, even if the program is killed. A file that is wrong or cut off
// gives ErrInvalid with the line's number, and a Dir that holds anything gives ErrConflict.
func Import(ctx context.Context, from io.Reader, o ImportOptions) (Verified, error) {
	compiled, err := app.Compile(o.App, nil, machine.WithDefaults(o.Limits), true)
	if err != nil {
		return Verified{}, err
	}
	erased, err := storedErasures(o.Erased)
	if err != nil {
		return Verified{}, err
	}
	return transfer.Import(ctx, from, transfer.ImportOptions{
		Operator: o.Operator, Dir: o.Dir, FS: o.FS, Partitions: o.Partitions, App: compiled, Now: time.Now(), Preview: o.Preview, AcceptLoss: o.AcceptLoss,
		Erased: erased, CheckEnvelope: func(t *storepb.Turn) error { return checkEnvelope(&compiled.Host, t) },
	})
}

// checkEnvelope holds an imported event's IDs and metadata to the limits of the options that set them.
func checkEnvelope(h *machine.Host, t *storepb.Turn) error {
	r := &storepb.Request{Message: &storepb.Message{}}
	err := Metadata(t.Metadata).apply(h, r)
	if t.Correlation != "" {
		err = cmp.Or(err, CorrelationID(t.Correlation).apply(h, r))
	}
	if t.Causation != "" {
		err = cmp.Or(err, CausationID(t.Causation).apply(h, r))
	}
	return err
}
