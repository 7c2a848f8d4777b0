package transfer

import (
	"cmp"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/transfer/table"
)

// The new partitions' counts of instances and of offers are kept up as those rows come and go,
// because counting them at the cut-over would take as long as the store is large.

func tallyKey(key string) string { return string(work(tallyRows)) + key }

// tally takes the row that r replaces out of a count, and puts r into it.
func tally[Row, Sum any, R journal.Row[Row], S storedValue[Sum]](b *builder, w *journal.Writer, r row, key string, add func(*Sum, *Row, int64)) error {
	sum := cmp.Or(journal.Load[Sum, S](b.work, tallyKey(key)), new(Sum))
	if old := journal.Load[Row, R](w, r.key); old != nil {
		add(sum, old, -1)
	}
	next, err := decode[Row, R](r)
	if !r.deleted {
		add(sum, next, +1)
	}
	b.work.Put(tallyKey(key), S(sum))
	return err
}

func (b *builder) tallyListing(w *journal.Writer, k table.Key, r row) error {
	key := w.Partition().Counts(keys.Version{Process: k.Get("process").Text, Number: uint32(k.Get("version").Number)})
	return tally(b, w, r, key, func(c *storepb.Counts, l *storepb.Listing, n int64) {
		switch list := keys.List(k.Get("list").Number); {
		case list == keys.Parked:
			c.Parked += n
		case list == keys.Ended:
			c.Ended += n
		case !l.Parked:
			c.Running += n
		}
	})
}

func (b *builder) tallyOffer(w *journal.Writer, k table.Key, r row) error {
	return tally(b, w, r, w.Partition().Progress(k.Get("rollout").Text), func(p *storepb.Progress, o *storepb.Offer, n int64) {
		switch o.Result {
		case storepb.Offer_MOVED:
			p.Moved += n
		case storepb.Offer_STAYED:
			p.Stayed += n
		case storepb.Offer_SECURING:
			p.Securing += n
		}
	})
}
