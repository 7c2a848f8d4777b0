package journal

import (
	"iter"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// History yields the partition's turns in a range of the table of turns, stream by stream, each with its key.
// That reads the disk in order, which the feed does not. Corrected events are in their right form, and cancelled ones
// are of the kind Skipped. A turn of an invalidated stream has no records, since its events live on elsewhere.
func History(v View, r keys.Range) iter.Seq2[string, Turn] {
	return func(yield func(string, Turn) bool) {
		p := v.Partition()
		anyInvalidated, anyAmended := anyRow(v, p.AllInvalidated()), anyRow(v, p.AllAmendments())
		var (
			all                  = p.AllTurns()
			stream               Stream
			invalidated, amended bool
			rewriting            *storepb.Amendment
		)
		for key, stored := range Rows[storepb.Turn](v, r, Ascending) {
			if s := all.Rest(key).Stream(); s != stream {
				if stream = s; anyInvalidated {
					_, invalidated = v.Get(p.Invalidated(s))
				}
				if amended = anyAmended && anyRow(v, p.Amendments(s)); amended {
					rewriting = Rewriting(v, s)
				}
			}
			t := Turn{stored, stream, int(p), Seq(keys.LastNumber(key))}
			if invalidated {
				stored.Records = nil
			} else if amended {
				amend(v, t, rewriting)
			}
			if !yield(key, t) {
				return
			}
		}
	}
}
