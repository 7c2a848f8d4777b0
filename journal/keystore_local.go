package journal

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// keyPage is how many rows are read or copied at a time, and how many gather before they are stored unasked.
const keyPage = 2048

// LocalKeys is the key store of an embedded node: a small Pebble store of its own, which is made with its first row.
//
// A write only joins the rows that wait, so a turn that makes a key does not wait for the disk. Yet no sealed value is
// durable before its key: the journal's next commit either notes how to derive that again (see seeds), or first stores the rows.
type LocalKeys struct {
	journal *Store
	home    keyHome

	// sweeping, syncing and mu are taken in this order.
	sweeping, syncing sync.Mutex
	mu                sync.Mutex
	// current is nil until the first row.
	current *generation
	// waiting has the rows that are not in current yet, and storing those that are on their way.
	waiting, storing subjectRows
	// owed counts the writes among those that no note covers, and stores the times that rows have arrived.
	owed, stores int
	seeds        seeds
	// stored has, during a sweep, the rows that have reached current since the sweep began.
	stored subjectRows
}

type subjectRows = map[string]*storepb.SubjectKeys

// Keys returns the store's keys. A cluster's member has them only until it has given them to the cluster.
func (s *Store) Keys() *LocalKeys { return s.keys }

// Get implements Keys.
func (k *LocalKeys) Get(_ context.Context, subject string) (*storepb.SubjectKeys, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.get(subject)
}

// get is called with mu, and lets go of it while it reads the disk, since every commit takes it.
func (k *LocalKeys) get(subject string) (row *storepb.SubjectKeys, err error) {
	for readAt := -1; err == nil; {
		if newer := cmp.Or(k.waiting[subject], k.storing[subject]); newer != nil || k.current == nil {
			return newer, nil
		} else if readAt == k.stores {
			return row, nil
		}
		readAt = k.stores
		row, err = k.read(k.current, subject)
	}
	return nil, err
}

func (k *LocalKeys) read(from *generation, subject string) (*storepb.SubjectKeys, error) {
	if !from.enter() {
		return nil, fault.Closed
	}
	k.mu.Unlock()
	defer k.mu.Lock()
	defer from.readers.Done()
	v := &reader{from: from.db}
	row := Load[storepb.SubjectKeys](v, keys.Subject(subject))
	return row, k.failing(v.err)
}

// failing fails the journal with its key store.
func (k *LocalKeys) failing(err error) error {
	if err == nil {
		return nil
	}
	k.journal.Fail(err)
	return k.journal.Err()
}

// Update implements Keys.
func (k *LocalKeys) Update(_ context.Context, subject string, change func(*storepb.SubjectKeys) *storepb.SubjectKeys) (*storepb.SubjectKeys, error) {
	return k.write(subject, func(old *storepb.SubjectKeys) *storepb.SubjectKeys { return k.owe(change(old)) })
}

// Provide implements Keys.
func (k *LocalKeys) Provide(_ context.Context, subject string) (*storepb.SubjectKeys, error) {
	return k.write(subject, func(old *storepb.SubjectKeys) *storepb.SubjectKeys {
		if old.GetLive() != nil || k.seeds.inUse == nil {
			return k.owe(DrawKey(subject)(old))
		}
		return &storepb.SubjectKeys{Subject: subject, Live: k.seeds.give(subject), Destroyed: old.GetDestroyed()}
	})
}

func (k *LocalKeys) owe(row *storepb.SubjectKeys) *storepb.SubjectKeys {
	if row != nil {
		k.owed++
	}
	return row
}

// write has the writer who fills a page store it. The others go on, unless they have filled another meanwhile.
func (k *LocalKeys) write(subject string, change func(*storepb.SubjectKeys) *storepb.SubjectKeys) (*storepb.SubjectKeys, error) {
	k.mu.Lock()
	row, err := k.get(subject)
	full := false
	if err == nil {
		if changed := change(row); changed != nil {
			row, k.waiting[subject] = changed, changed
			full = len(k.waiting) >= keyPage
		}
	}
	if k.mu.Unlock(); full {
		err = k.syncIf(func() bool { return len(k.waiting) >= keyPage })
	}
	return row, err
}

// Sync implements Keys.
func (k *LocalKeys) Sync(context.Context) error { return k.sync() }

func (k *LocalKeys) sync() error {
	return k.syncIf(func() bool { return len(k.waiting)+len(k.storing) > 0 })
}

// syncOwed makes durable whatever the journal's next commit cannot note.
func (k *LocalKeys) syncOwed() error { return k.syncIf(func() bool { return k.owed > 0 }) }

// syncIf stores the rows that wait if there is a need, which it asks again once those that were on their way have arrived.
func (k *LocalKeys) syncIf(need func() bool) error {
	needed := func() bool {
		k.mu.Lock()
		defer k.mu.Unlock()
		return need()
	}
	if k == nil || k.home.options.ReadOnly || !needed() {
		return nil
	}
	k.syncing.Lock()
	defer k.syncing.Unlock()
	if !needed() {
		return k.journal.Err()
	}
	return k.store(drawSeed())
}

// store writes the rows that wait, with the seed to use from then on, which may be nil. The caller holds syncing.
func (k *LocalKeys) store(next *seed) error {
	if err := k.journal.Err(); err != nil {
		return err
	}
	k.mu.Lock()
	rows, owed, noted := k.waiting, k.owed, k.seeds.nextNote
	k.waiting, k.storing = make(subjectRows, len(rows)), rows
	needed := keptSeeds(k.seeds.inUse, next) // The one in use serves until the write has ended.
	k.mu.Unlock()
	err := k.create()
	if err == nil {
		err = k.current.put(maps.Values(rows), needed)
	}
	if err != nil {
		return k.failing(err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.storing, k.owed, k.stores = nil, k.owed-owed, k.stores+1
	k.seeds.inUse, k.seeds.neededNote = next, noted
	if k.stored != nil {
		maps.Copy(k.stored, rows)
	}
	return nil
}

// create makes the store if need be, and has the journal remember that it has one.
func (k *LocalKeys) create() error {
	if k.current == nil {
		first, err := k.home.create(1, "")
		if err == nil {
			err = k.begin(first)
		}
		if err != nil {
			return err
		}
	}
	return k.journal.markKeyed(k.current.ID())
}

func (k *LocalKeys) begin(first *generation) error {
	k.switchTo(first)
	return k.home.adopt(first)
}

func (k *LocalKeys) switchTo(next *generation) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.current = next
}

// Each implements Keys. It holds nothing while it visits, so a slow visitor delays no sweep.
func (k *LocalKeys) Each(ctx context.Context, visit func(*storepb.SubjectKeys) error) error {
	return k.pages(ctx, func(page []*storepb.SubjectKeys) error {
		for _, row := range page {
			if err := visit(row); err != nil {
				return err
			}
		}
		return nil
	})
}

func (k *LocalKeys) pages(ctx context.Context, visit func([]*storepb.SubjectKeys) error) error {
	if err := k.sync(); err != nil {
		return err
	}
	for rest := keys.Subjects(); ; {
		page, err := k.page(ctx, rest)
		if err == nil && len(page) == 0 && k.home.options.ReadOnly { // It cannot store the keys that the journal has noted.
			return visit(slices.Collect(maps.Values(k.waiting)))
		} else if err != nil || len(page) == 0 {
			return err
		} else if err := visit(page); err != nil {
			return err
		}
		rest = rest.After(keys.Subject(page[len(page)-1].Subject))
	}
}

func (k *LocalKeys) page(ctx context.Context, from keys.Range) (page []*storepb.SubjectKeys, err error) {
	k.syncing.Lock()
	defer k.syncing.Unlock()
	if k.current == nil {
		return nil, nil
	}
	err = k.current.Read(ctx, keys.Home, func(v View) error {
		for _, row := range Rows[storepb.SubjectKeys](v, from, Ascending) {
			if page = append(page, row); len(page) == keyPage {
				break
			}
		}
		return nil
	})
	return page, err
}

// Sweep implements Keys. Keys can be read and made all the while. Commits that bring new ones wait only for the switch.
func (k *LocalKeys) Sweep(ctx context.Context, progress func(rows int)) error {
	k.sweeping.Lock()
	defer k.sweeping.Unlock()
	if !k.journal.enter() {
		return fault.Closed
	}
	defer k.journal.readers.Done()
	if err := k.sync(); err != nil {
		return err
	}
	old := k.track(subjectRows{})
	defer k.track(nil)
	if old == nil {
		return nil
	}
	next, err := k.home.create(old.number+1, old.ID())
	if err != nil {
		return err
	}
	if err := k.fill(ctx, next, progress); err != nil {
		_ = next.Close() // The error that counts is the first, and Open removes whatever is left.
		return cmp.Or(err, k.home.keepOnly(old.number))
	}
	if err := k.finish(old, next); err != nil {
		return k.failing(err)
	}
	return k.home.keepOnly(next.number)
}

func (k *LocalKeys) track(stored subjectRows) *generation {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stored = stored
	return k.current
}

func (k *LocalKeys) fill(ctx context.Context, next *generation, progress func(rows int)) error {
	copied := 0
	return k.pages(ctx, func(page []*storepb.SubjectKeys) error {
		err := next.put(slices.Values(page), nil)
		copied += len(page)
		progress(copied)
		return cmp.Or(err, k.journal.Err())
	})
}

// finish gives next what the copy has missed, and makes it the store. It gets no seed, since a destroyed key may come from any.
func (k *LocalKeys) finish(old, next *generation) error {
	k.syncing.Lock()
	defer k.syncing.Unlock()
	k.mu.Lock()
	k.seeds.inUse = nil
	k.mu.Unlock()
	err := k.store(nil)
	if err == nil {
		err = next.put(maps.Values(k.stored), nil)
	}
	if err == nil {
		err = k.home.adopt(next)
	}
	if err != nil {
		return errors.Join(err, next.Close())
	}
	k.switchTo(next)
	return old.Close()
}

// Remove deletes the key store, once a cluster has its rows.
func (k *LocalKeys) Remove() error {
	if err := k.close(); err != nil {
		return err
	}
	k.switchTo(nil)
	return k.home.remove()
}

func (k *LocalKeys) close() error {
	if k == nil {
		return nil
	}
	k.sweeping.Lock()
	defer k.sweeping.Unlock()
	err := k.sync()
	k.syncing.Lock()
	defer k.syncing.Unlock()
	if k.current == nil {
		return err
	}
	return cmp.Or(k.current.Close(), err)
}
