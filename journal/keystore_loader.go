package journal

import (
	"cmp"
	"context"
	"slices"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// KeyLoader gives a new store the keys of a backup or an export, and never writes those that a list of erasures names.
// The erasure of one that was still live is left under way, so the first node to open the store announces it.
type KeyLoader struct {
	into   *Store
	listed map[subjectKey]*storepb.Erasure
	missed []*storepb.Erasure
}

type subjectKey struct {
	subject string
	id      uint64
}

// NewKeyLoader returns the loader of a store that is being built.
func (s *Store) NewKeyLoader(ctx context.Context, erased []*storepb.Erasure) (*KeyLoader, error) {
	l := &KeyLoader{into: s, listed: map[subjectKey]*storepb.Erasure{}}
	for _, e := range erased {
		l.listed[subjectKey{e.Subject, e.Key}] = e
		if err := DestroyKey(ctx, s.keys, e); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// Load is LoadKeys.
func (l *KeyLoader) Load(ctx context.Context, row *storepb.SubjectKeys) error {
	if key := (subjectKey{row.GetSubject(), row.GetLive().GetId()}); row.GetLive() != nil && l.listed[key] != nil {
		l.missed = append(l.missed, l.listed[key].CloneVT())
		delete(l.listed, key)
	}
	return LoadKeys(ctx, l.into.keys, row)
}

// Finish comes once the store has all its other rows.
func (l *KeyLoader) Finish(ctx context.Context) error {
	if len(l.missed) == 0 {
		return nil
	}
	batch := &Batch{}
	err := l.into.ReadAll(ctx, func(views []View) error {
		d := cmp.Or(Load[storepb.Document](views[keys.Home], keys.Document(keys.Erasures)), &storepb.Document{Erasures: &storepb.Erasures{}})
		e, underWay := d.Erasures, d.Erasures.GetOpen()
		for _, missed := range l.missed {
			if !slices.ContainsFunc(underWay, func(open *storepb.Erasure) bool { return open.Subject == missed.Subject }) {
				s := Stream{Name: keys.Erasures, ID: missed.Subject}
				missed.Seq = uint64(TailOf(views[l.into.PartitionOf(s)], s).Seq)
				e.Begun, e.Open = e.Begun+1, append(e.Open, missed)
			}
		}
		d.Revision++
		value, err := d.MarshalVT()
		batch.Put(keys.Document(keys.Erasures), value)
		return err
	})
	if err != nil {
		return err
	}
	return l.into.guard.run(func() error { return l.into.Commit(batch) })
}
