// Package jetkeys is a cluster's key store: a JetStream stream with a subject for each row, written by compare-and-set.
//
// JetStream keeps deleted bytes in its blocks and its Raft log, so a sweep moves the rows to the stream of
// a new generation, and deletes the old stream whole. A mark in each stream says where it stands, and every read
// brings the mark with the row:
//
//	filling from G  a row that it lacks is first copied from G, by whoever needs it
//	empty           it has every row
//	closed for G    G has taken its place
//
// A write counts only once a read at or after it finds the stream not closed. So whatever counts is
// before the closing mark, where the copy finds it, and nobody waits for a sweep.
package jetkeys

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
)

// first is the generation that a cluster is founded with. Later ones have a random suffix. They sort by age.
const first = "00000001"

// Store implements journal.Keys.
type Store struct {
	log *jetlog.Log
	// timeout bounds how long one step is tried.
	timeout time.Duration

	mu sync.Mutex
	at place
}

// place is a generation, and the sequence that a replica must have applied to be believed.
type place struct {
	generation string
	floor      uint64
}

// Create makes the key store of a new cluster, unless it has one.
func Create(ctx context.Context, log *jetlog.Log, replicas int) error {
	return stream{log, first}.create(ctx, replicas, &storepb.KeyMark{})
}

// Open finds a cluster's key store. It returns ErrKeyMissing if NATS has none.
func Open(ctx context.Context, log *jetlog.Log, timeout time.Duration) (*Store, error) {
	s := &Store{log: log, timeout: timeout}
	return s, s.discover(ctx)
}

// discover moves to the latest generation that is whole. One that is filling counts only if another is closed for it.
func (s *Store) discover(ctx context.Context) error {
	listing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	generations, err := s.log.KeyGenerations(listing)
	if err != nil {
		return err
	} else if len(generations) == 0 {
		return fault.KeyMissing.Errorf("NATS has the cluster's log, but not its keys of personal data: restore a backup")
	}
	for _, generation := range slices.Backward(generations) {
		if g, err := s.stream(generation).read(ctx, 0); err == nil && g.mark.FillingFrom == "" {
			s.advance(place{generation: generation})
			return nil
		}
	}
	return errBehind
}

func (s *Store) stream(generation string) stream { return stream{s.log, generation} }

func (s *Store) place() place {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.at
}

func (s *Store) advance(to place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if to.generation > s.at.generation || to.generation == s.at.generation && to.floor > s.at.floor {
		s.at = to
	}
}

// persist repeats a step until it succeeds, or its time is up.
func (s *Store) persist(ctx context.Context, step func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	for wait := time.Duration(0); ; wait = min(2*wait+100*time.Microsecond, 100*time.Millisecond) {
		err := step(bounded)
		if err == nil || errors.Is(err, fault.Corrupt) {
			return err
		} else if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse) {
			_ = s.discover(bounded) // The stream may have been swept away. If not, the next try tells.
		}
		if errors.Is(err, nats.ErrConnectionClosed) || !jetlog.Sleep(bounded, wait) {
			return fault.KeysAway.Errorf("the keys of personal data cannot be reached: %w", errors.Join(err, ctx.Err()))
		}
	}
}

// look reads the stream that is in use. It moves on from one that is closed.
func (s *Store) look(ctx context.Context, at place, subjects ...string) (glimpse, error) {
	g, err := s.stream(at.generation).read(ctx, at.floor, subjects...)
	if err == nil && g.mark.ClosedFor != "" {
		s.advance(place{generation: g.mark.ClosedFor})
		return g, errBehind
	}
	return g, err
}

// Get implements journal.Keys.
func (s *Store) Get(ctx context.Context, subject string) (*storepb.SubjectKeys, error) {
	return s.Update(ctx, subject, func(*storepb.SubjectKeys) *storepb.SubjectKeys { return nil })
}

// Provide implements journal.Keys.
func (s *Store) Provide(ctx context.Context, subject string) (*storepb.SubjectKeys, error) {
	return s.Update(ctx, subject, journal.DrawKey(subject))
}

// Update implements journal.Keys. Only a read decides whether a write has won, never its error.
func (s *Store) Update(ctx context.Context, subject string, change func(*storepb.SubjectKeys) *storepb.SubjectKeys) (row *storepb.SubjectKeys, err error) {
	var written place
	err = s.persist(ctx, func(ctx context.Context) error {
		at := s.place()
		if at.generation == written.generation {
			at.floor = max(at.floor, written.floor)
		}
		to := s.stream(at.generation)
		g, err := s.look(ctx, at, to.rowSubject(subject))
		v, next := g.rows[to.rowSubject(subject)], (*storepb.SubjectKeys)(nil)
		if err == nil && v.row == nil && g.mark.FillingFrom != "" {
			next, err = s.inherited(ctx, g.mark.FillingFrom, subject)
		}
		if err != nil {
			return err
		}
		if row = v.row; next == nil {
			if next = change(row); next == nil {
				return nil
			}
		}
		seq, err := to.put(ctx, to.rowSubject(subject), next, v.seq)
		if err == nil {
			written = place{at.generation, seq}
		}
		return errors.Join(err, errBehind) // The next try reads it back.
	})
	return row, err
}

// inherited returns a subject's row in a closed generation, or nil.
func (s *Store) inherited(ctx context.Context, generation, subject string) (*storepb.SubjectKeys, error) {
	from := s.stream(generation)
	g, err := from.read(ctx, 0, from.rowSubject(subject))
	if err == nil && g.mark.ClosedFor == "" {
		err = errBehind
	}
	return g.rows[from.rowSubject(subject)].row, err
}

// Sync implements journal.Keys. Only a committed write is a barrier.
func (s *Store) Sync(ctx context.Context) error {
	_, _, err := s.sync(ctx)
	return err
}

// sync returns the stream in use, with a floor that is past every write before the call, and its mark.
func (s *Store) sync(ctx context.Context) (at place, g glimpse, err error) {
	err = s.persist(ctx, func(ctx context.Context) (err error) {
		if generation := s.place().generation; generation != at.generation || at.floor == 0 {
			at.generation = generation
			if at.floor, err = s.stream(generation).publish(ctx, s.log.Names.KeysBarrier(generation), nil); err != nil {
				return err
			}
		}
		if g, err = s.look(ctx, at); err == nil {
			s.advance(at)
		}
		return err
	})
	return at, g, err
}
