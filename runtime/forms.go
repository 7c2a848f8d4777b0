package runtime

import (
	"context"
	"iter"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

// Stored reads a node's records with each message in the form in which it was written, where the node's own
// methods give the newest. messages.Decode reads them as that form, or as any later one.
type Stored struct{ node *Node }

// Stored returns a reader that runs no upcast.
func (n *Node) Stored() Stored { return Stored{n} }

// Forward is Node.Forward without upcasts.
func (s Stored) Forward(ctx context.Context, stream journal.Stream, after journal.Seq) iter.Seq2[journal.Record, error] {
	return s.node.records(ctx, stream, after, journal.Reader.Forward)
}

// Backward is Node.Backward without upcasts.
func (s Stored) Backward(ctx context.Context, stream journal.Stream, before journal.Seq) iter.Seq2[journal.Record, error] {
	return s.node.records(ctx, stream, before, journal.Reader.Backward)
}

// Feed is Node.Feed without upcasts.
func (s Stored) Feed(ctx context.Context, after journal.Position) iter.Seq2[journal.Record, error] {
	return s.node.feed(ctx, after)
}

// OlderForms returns the forms that the app's downcasts give of a message, the nearest first.
// With an error, it returns those that it could make.
func (n *Node) OlderForms(message messages.Encoded) ([]messages.Encoded, error) {
	return n.Context().OlderForms(message)
}
