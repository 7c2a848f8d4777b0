package journal

import (
	"context"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// Rewriting returns which of a stream's two histories counts while a repair is at work on it, or nil.
func Rewriting(v View, s Stream) *storepb.Amendment {
	return Load[storepb.Amendment](v, v.Partition().Amendment(s, 0))
}

// RewriteReader is a Reader that knows where a stream's old history ends, while that is still being removed.
type RewriteReader interface {
	Reader
	// Replaced returns the last sequence of the old history, or zero.
	Replaced(ctx context.Context, s Stream) (Seq, error)
}

// ConvertingReader is a Reader that gives events in their newest form. A load that looks for corrections goes past that,
// since an event that cannot be converted may have been corrected.
type ConvertingReader interface {
	Reader
	// Unconverted returns a reader of the same streams as they are stored.
	Unconverted() Reader
}

// hiddenFrom returns the sequence at which a stream's unfinished copies begin, or zero.
func hiddenFrom(v View, s Stream) Seq {
	if r := Rewriting(v, s); r.GetHidden() && !r.Switched {
		return Seq(r.Marker)
	}
	return 0
}

func anyRow(v View, r keys.Range) bool {
	for range v.Scan(r, Ascending) {
		return true
	}
	return false
}

// amend makes a turn what repairs say that it should have been. A cancelled event becomes a record of the kind Skipped,
// and a turn of the history that does not count has no records.
func amend(v View, t Turn, rewriting *storepb.Amendment) {
	if old := t.Last < Seq(rewriting.GetMarker()); rewriting != nil && (old && rewriting.Switched || !old && !rewriting.Switched && t.Copied) {
		t.Records = nil
	}
	p, first := v.Partition(), uint64(t.First())
	within := keys.Range{Lo: p.Amendment(t.Stream, first), Hi: p.Amendment(t.Stream, uint64(t.Last+1))}
	for key, a := range Rows[storepb.Amendment](v, within, Ascending) {
		if a.Event == nil {
			a.Event = &storepb.Record{Kind: storepb.Record_SKIPPED}
		}
		t.Records[keys.LastNumber(key)-first] = a.Event
	}
}
