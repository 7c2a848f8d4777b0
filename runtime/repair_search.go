package runtime

import (
	"context"
	"errors"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/repairer"
)

// Found is a stream that has events which a search chose.
type Found struct {
	Stream journal.Stream
	// Seq is the stream's sequence, for a Correction to expect.
	Seq journal.Seq
	// Events is the sequences of those that were chosen.
	Events []journal.Seq
}

// ForEach returns the changes that a function gives for the streams that a search finds. It may give nil.
// Streams of processes are left out.
func (n *Node) ForEach(ctx context.Context, s EventSearch, change func(Found) (repair.Change, error)) repair.Changes {
	return func(yield func(repair.Change, error) bool) {
		for match, err := range n.FindStreams(ctx, s) {
			if err == nil && errors.Is(repairer.CheckStream(n.engine, match.Stream), fault.Invalid) {
				continue
			}
			var found Found
			if err == nil {
				found, err = n.examine(ctx, s, match.Stream)
			}
			var c repair.Change
			if err == nil && len(found.Events) > 0 {
				c, err = change(found)
			}
			if (c != nil || err != nil) && !yield(c, err) || err != nil {
				return
			}
		}
	}
}

// examine searches a stream again at one moment, so that its sequence covers just the events that were looked at.
func (n *Node) examine(ctx context.Context, s EventSearch, stream journal.Stream) (found Found, err error) {
	codec := n.engine.App.Context
	err = n.engine.Read(ctx, n.engine.Store.PartitionOf(stream), func(v journal.View) error {
		found = Found{Stream: stream}
		for _, t := range journal.History(v, v.Partition().Turns(stream)) {
			found.Seq = t.Last
			for i, stored := range t.Records {
				if stored.Kind != storepb.Record_EVENT || repair.IsStandard(stored.Type) || s.Type != "" && codec.Latest(stored.Type) != codec.Latest(s.Type) {
					continue
				}
				r := t.Record(i)
				if r.Encoded, err = codec.Upcast(r.Encoded); err != nil {
					return err
				} else if chosen, err := n.chooses(s, r); err != nil {
					return err
				} else if chosen {
					found.Events = append(found.Events, r.Seq)
				}
			}
		}
		return nil
	})
	return found, err
}
