package transfer

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/transfer/table"
)

// parcelMessages bounds a parcel, as package delivery does.
const parcelMessages = 128

// gathered is the old store's rows in the tables that finish works out, by their letters, in the order of their keys.
type gathered map[byte][]row

func (g gathered) add(r row) {
	g[r.key[1]] = append(g[r.key[1]], row{key: r.key, value: bytes.Clone(r.value)})
}

// gathers reports whether finish needs a row.
func gathers(t *table.Table, key string) bool {
	return t.Fate == table.Gathered || strings.HasPrefix(key, keys.Partition(key[0]).Losses().Lo)
}

func tableRange(p keys.Partition, letter byte) keys.Range {
	return keys.Under(string([]byte{byte(p), letter}))
}

// finish writes the tables that depend on all the old partitions. It first undoes what it has written before,
// for a cut-over that did not come about.
func (b *builder) finish(old gathered) error {
	for _, t := range table.All() {
		for _, w := range b.parts {
			if t.Fate == table.Gathered {
				deleteAll(w, tableRange(w.Partition(), t.Letter))
			}
		}
	}
	return cmp.Or(
		b.finishDocuments(old), b.finishSubscriptions(old['S']), b.finishCounts(old['n']), b.finishProgress(old['g']),
		b.finishProblems(old['l']), b.finishParcels(old['o'], old['m']),
	)
}

func each[T any, P journal.Row[T]](rows []row, do func(key string, value *T)) error {
	for _, r := range rows {
		value, err := decode[T, P](r)
		if err != nil {
			return err
		}
		do(r.key, value)
	}
	return nil
}

func (b *builder) finishDocuments(old gathered) (err error) {
	damage := each(old['D'], func(key string, d *storepb.Document) {
		if d.Catalog != nil {
			err = b.finishProjections(d.Catalog, old)
		}
		b.parts[keys.Home].Put(key, d)
	})
	return cmp.Or(damage, err)
}

// finishSubscriptions puts each at the last landmark that it has passed. It may get events again, and misses none.
func (b *builder) finishSubscriptions(rows []row) error {
	return each(rows, func(key string, s *storepb.Subscription) {
		positions := make([]uint64, len(b.parts))
		for _, l := range journal.Rows[storepb.Landmark](b.work, work(landmarkRows).under(), journal.Descending) {
			if slices.EqualFunc(s.Places, l.Old, func(at *storepb.FeedPlace, mark uint64) bool { return at.GetPosition() >= mark }) {
				positions = l.New
				break
			}
		}
		s.Places, s.Generation = nil, s.Generation+1
		for _, position := range positions {
			s.Places = append(s.Places, &storepb.FeedPlace{Position: position})
		}
		b.parts[keys.Home].Put(key, s)
	})
}

// deliveredBy returns how far all the subscriptions have come in an old partition whose feed ends at a position.
func deliveredBy(subscriptions []*storepb.Subscription, p int, end uint64) uint64 {
	for _, s := range subscriptions {
		if p < len(s.Places) {
			end = min(end, s.Places[p].GetPosition())
		}
	}
	return end
}

// spread writes a row in every partition: its tally, as complete leaves it. The rows of all the old partitions
// under one key come together.
func spread[T any, P storedValue[T]](b *builder, rows []row, complete func(tally *T, old []*T, home bool)) error {
	byKey := map[string][]*T{}
	err := each[T, P](rows, func(key string, value *T) {
		key = in(b.parts[keys.Home], key)
		byKey[key] = append(byKey[key], value)
	})
	for key, old := range byKey {
		for _, w := range b.parts {
			sum := cmp.Or(journal.Load[T, P](b.work, tallyKey(in(w, key))), new(T))
			complete(sum, old, w.Partition() == keys.Home)
			w.Put(in(w, key), P(sum))
		}
	}
	return err
}

// finishCounts gives the home partition the counts that no row stands for.
func (b *builder) finishCounts(rows []row) error {
	return spread(b, rows, func(c *storepb.Counts, old []*storepb.Counts, home bool) {
		for _, part := range old {
			if home {
				c.Late, c.Skipped = c.Late+part.Late, c.Skipped+part.Skipped
			}
		}
	})
}

// finishProgress sends a rollout's cursors back to the start. They pass over the instances that have had their offer.
func (b *builder) finishProgress(rows []row) error {
	return spread(b, rows, func(p *storepb.Progress, old []*storepb.Progress, home bool) {
		for _, part := range old {
			if home {
				p.Parked += part.Parked
			}
		}
	})
}

func (b *builder) finishProblems(rows []row) error {
	var last uint64
	err := each(rows, func(key string, c *storepb.Counter) {
		last = max(last, b.problemNumber(keys.Partition(key[0]), c.Value))
	})
	for _, w := range b.parts {
		if last > 0 {
			w.Put(w.Partition().LastProblem(), &storepb.Counter{Value: last})
		}
	}
	return err
}

// finishParcels gives each message in flight to its receiver's partition, as a parcel from that partition itself.
// A partition takes those before anything else, so nothing that is sent later overtakes them.
func (b *builder) finishParcels(parcels, marks []row) error {
	received, flying := map[string]uint64{}, map[*journal.Writer][]*storepb.Message{}
	var unaddressed error
	err := cmp.Or(
		each(marks, func(key string, c *storepb.Counter) { received[key] = c.Value }),
		each(parcels, func(key string, parcel *storepb.Parcel) {
			if keys.LastNumber(key) <= received[keys.Partition(parcel.To).Received(keys.Partition(key[0]))] {
				return
			}
			for _, m := range parcel.Messages {
				if b.relinkMessage(m); m.GetTo() == nil {
					unaddressed = fault.Corrupt.Errorf("the parcel %q has a message for nobody", key)
				}
				w := b.of(m.GetTo().GetId())
				flying[w] = append(flying[w], m)
			}
		}),
	)
	for w, all := range flying {
		p, n := w.Partition(), uint64(0)
		for some := range slices.Chunk(all, parcelMessages) {
			n++
			w.Put(p.Parcel(p, n), &storepb.Parcel{From: uint32(p), To: uint32(p), Number: n, Messages: some})
		}
	}
	return cmp.Or(err, unaddressed)
}
