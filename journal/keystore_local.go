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

// keyPage is how many rows are read or copied at a time, and how many may wait for a commit.
const keyPage = 4096

// LocalKeys is the key store of an embedded node: a small Pebble store of its own, which is made with its first row.
//
// A write only joins the rows that wait. The journal's next commit first stores them all under one fsync,
// so a turn that makes a key does not wait for the disk, and yet no sealed value is durable before its key.
type LocalKeys struct {
	journal *Store
	home    keyHome

	// sweeping, syncing and mu are taken in this order.
	sweeping, syncing sync.Mutex
	mu                sync.Mutex
	// current is nil until the first row.
	current *generation
	// waiting has the rows that may not be in current yet.
	waiting map[string]*storepb.SubjectKeys
	// stored has, during a sweep, the rows that have reached current since the sweep began.
	stored map[string]*storepb.SubjectKeys
}

// Keys returns the store's keys. A cluster's member has them only until it has given them to the cluster.
func (s *Store) Keys() *LocalKeys { return s.keys }

// Get implements Keys.
func (k *LocalKeys) Get(_ context.Context, subject string) (*storepb.SubjectKeys, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.get(subject)
}

func (k *LocalKeys) get(subject string) (*storepb.SubjectKeys, error) {
	if row := k.waiting[subject]; row != nil || k.current == nil {
		return row, nil
	} else if !k.current.enter() {
		return nil, fault.Closed
	}
	defer k.current.readers.Done()
	v := &reader{from: k.current.db}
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
func (k *LocalKeys) Update(ctx context.Context, subject string, change func(*storepb.SubjectKeys) *storepb.SubjectKeys) (*storepb.SubjectKeys, error) {
	k.mu.Lock()
	row, err := k.get(subject)
	if err == nil {
		if changed := change(row); changed != nil {
			row, k.waiting[subject] = changed, changed
		}
	}
	crowded := len(k.waiting) > keyPage
	if k.mu.Unlock(); crowded && err == nil {
		err = k.Sync(ctx)
	}
	return row, err
}

// Sync implements Keys.
func (k *LocalKeys) Sync(context.Context) error { return k.sync() }

func (k *LocalKeys) sync() error {
	if k == nil || k.idle() {
		return nil
	}
	k.syncing.Lock()
	defer k.syncing.Unlock()
	k.mu.Lock()
	rows := maps.Clone(k.waiting)
	k.mu.Unlock()
	if err := k.journal.Err(); err != nil || len(rows) == 0 {
		return err
	}
	err := k.create()
	if err == nil {
		err = k.current.put(maps.Values(rows))
	}
	if err != nil {
		return k.failing(err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.waiting, func(subject string, row *storepb.SubjectKeys) bool { return rows[subject] == row })
	if len(k.waiting) == 0 && len(rows) > 8 { // A map keeps its size, and the next clone would pay for that.
		k.waiting = map[string]*storepb.SubjectKeys{}
	}
	if k.stored != nil {
		maps.Copy(k.stored, rows)
	}
	return nil
}

func (k *LocalKeys) idle() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.waiting) == 0
}

// create makes the store if need be, and has the journal remember that it has one.
func (k *LocalKeys) create() error {
	if k.current == nil {
		first, err := k.home.create(1, "")
		if err != nil {
			return err
		}
		k.switchTo(first)
		if err := k.home.adopt(first); err != nil {
			return err
		}
	}
	return k.journal.markKeyed(k.current.ID())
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
		if err != nil || len(page) == 0 {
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
	old := k.track(map[string]*storepb.SubjectKeys{})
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

func (k *LocalKeys) track(stored map[string]*storepb.SubjectKeys) *generation {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stored = stored
	return k.current
}

func (k *LocalKeys) fill(ctx context.Context, next *generation, progress func(rows int)) error {
	copied := 0
	return k.pages(ctx, func(page []*storepb.SubjectKeys) error {
		err := next.put(slices.Values(page))
		copied += len(page)
		progress(copied)
		return cmp.Or(err, k.journal.Err())
	})
}

// finish gives next what the copy has missed, and makes it the store.
func (k *LocalKeys) finish(old, next *generation) error {
	k.syncing.Lock()
	defer k.syncing.Unlock()
	err := cmp.Or(k.journal.Err(), next.put(maps.Values(k.stored)))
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
