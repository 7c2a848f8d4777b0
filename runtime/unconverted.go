package runtime

import (
	"context"

	"github.com/baton/baton/journal"
)

// Unconverted implements journal.ConvertingReader.
func (n *Node) Unconverted() journal.Reader { return n.Stored() }

// Snapshots implements journal.SnapshotReader.
func (s Stored) Snapshots(ctx context.Context, stream journal.Stream) ([]journal.Snapshot, error) {
	return s.node.Snapshots(ctx, stream)
}
