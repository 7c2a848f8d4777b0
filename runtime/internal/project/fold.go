package project

import (
	"encoding/binary"
	"sort"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// foldBytes is the size of the stored rows at which a fold takes no more events, which bounds its memory and its batch.
const foldBytes = 1 << 20

// place orders a source's events as a cursor passes them: first those of the scan, by key, then those of the feed.
func place(e *storepb.Projecting_Event) string {
	if e.Position == 0 {
		return keys.Partition(0).Turn(standing(e).Stream, e.Seq)
	}
	return string(binary.BigEndian.AppendUint64([]byte{1}, e.Position))
}

// fold folds those of a source's events that are past its mark, or the first of them.
func (k *Keeper) fold(f *feeder, r *storepb.Projecting) (*storepb.Projected, error) {
	if f.def == nil {
		return nil, fault.Unavailable.Errorf("this build lacks %s", f.fed.Name)
	}
	w := k.Env.W
	markKey := w.Partition().Mark(r.Generation, keys.Partition(r.Source))
	mark := string(journal.Load[storepb.Mark](w, markKey).GetPlace())
	first := sort.Search(len(r.Events), func(i int) bool { return place(r.Events[i]) > mark })
	n, err := f.foldSome(r.Events[first:])
	if err != nil { // Nothing was written. One event at a time, it fails at the right one.
		start := w.Size()
		for n, err = 0, nil; err == nil && first+n < len(r.Events) && w.Size()-start < foldBytes; {
			var one int
			one, err = f.foldSome(r.Events[first+n:][:1])
			n += one
		}
	}
	result := &storepb.Projected{Done: uint64(first + n)}
	if n > 0 {
		w.Put(markKey, &storepb.Mark{Place: []byte(place(r.Events[first+n-1]))})
	}
	if err != nil {
		if result.Stoppage = k.stoppage(r.Events[first+n], err); result.Stoppage == nil {
			return nil, err
		}
	}
	return result, nil
}

// foldSome folds the first n events and writes their rows, or fails and writes nothing.
func (f *feeder) foldSome(events []*storepb.Projecting_Event) (n int, err error) {
	t := &table{feeder: f, rows: map[string]any{}}
	for ; n < len(events) && t.bytes < foldBytes; n++ {
		if err := f.apply(f.def, events[n], t); err != nil {
			return 0, err
		}
	}
	if err := t.store(); err != nil {
		return 0, err
	}
	return n, nil
}

// table is the rows that some events change, decoded. A removed row is nil.
type table struct {
	*feeder
	rows  map[string]any
	bytes int
}

func (t *table) here(key string) bool {
	return keys.PartitionOf(key, t.Env.Partitions) == t.Env.W.Partition()
}

func (t *table) key(row string) string { return t.Env.W.Partition().Row(t.fed.Number, row) }

// Row implements machine.Rows.
func (t *table) Row(key string) (any, error) {
	row, seen := t.rows[key]
	if row != nil || !t.here(key) {
		return row, nil
	}
	row = t.def.Row.New()
	if t.rows[key] = row; seen {
		return row, nil
	}
	stored := journal.Load[storepb.ProjectedRow](t.Env.W, t.key(key))
	if stored == nil {
		return row, nil
	}
	t.bytes += len(stored.Data)
	if err := t.def.Row.Unmarshal(t.Env.App.Context, stored.Data, row); err != nil {
		return nil, err
	}
	return row, nil
}

// Remove implements machine.Rows.
func (t *table) Remove(key string) error {
	if t.here(key) {
		t.rows[key] = nil
	}
	return nil
}

func (t *table) store() (err error) {
	defer fault.Recover(&err)
	type write struct {
		key string
		row *storepb.ProjectedRow
	}
	writes := make([]write, 0, len(t.rows))
	for key, row := range t.rows {
		if row == nil {
			writes = append(writes, write{key: key})
			continue
		}
		encoded, err := t.def.Row.Marshal(t.Env.App.Context, row)
		if err == nil {
			err = t.Env.App.CheckState("a row", encoded)
		}
		if err != nil {
			return err
		}
		writes = append(writes, write{key, &storepb.ProjectedRow{Data: encoded.Data}})
	}
	for _, w := range writes {
		if w.row == nil {
			t.Env.W.Delete(t.key(w.key))
		} else {
			t.Env.W.Put(t.key(w.key), w.row)
		}
	}
	return nil
}
