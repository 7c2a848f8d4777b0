package journal

import (
	"iter"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// History yields the partition's turns in a range of the table of turns, stream by stream, each with its key.
// That reads the disk in order, which the feed does not. A turn of an invalidated stream has no records,
// since its events live on elsewhere.
func History(v View, r keys.Range) iter.Seq2[string, Turn] {
	return func(yield func(string, Turn) bool) {
		p, some := v.Partition(), false
		for range v.Scan(p.AllInvalidated(), Ascending) {
			some = true
			break
		}
		all, stream, invalidated := p.AllTurns(), Stream{}, false
		for key, stored := range Rows[storepb.Turn](v, r, Ascending) {
			if s := all.Rest(key).Stream(); s != stream {
				if stream = s; some {
					_, invalidated = v.Get(p.Invalidated(s))
				}
			}
			if invalidated {
				stored.Records = nil
			}
			if !yield(key, Turn{stored, stream, int(p), Seq(keys.LastNumber(key))}) {
				return
			}
		}
	}
}
