package jetkeys

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
)

// writers is how many rows are copied at once, so that they share fsyncs.
const writers = 64

// Each implements journal.Keys. A sweep that ends meanwhile makes it fail.
func (s *Store) Each(ctx context.Context, visit func(*storepb.SubjectKeys) error) error {
	at, _, err := s.whole(ctx, func(int) {})
	if err != nil {
		return err
	}
	return s.scan(ctx, at, visit)
}

// scan visits the rows that a stream's messages have written, up to the floor.
func (s *Store) scan(ctx context.Context, at place, visit func(*storepb.SubjectKeys) error) error {
	for after := uint64(0); after < at.floor; {
		var rows []*storepb.SubjectKeys
		err := s.persist(ctx, func(ctx context.Context) error {
			page, last, err := s.stream(at.generation).page(ctx, after, at.floor)
			if err == nil {
				rows, after = page, last
			}
			return err
		})
		for i := 0; err == nil && i < len(rows); i++ {
			err = visit(rows[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// whole is sync for a stream that has every row. It finishes a copy that is under way, or was cut short.
func (s *Store) whole(ctx context.Context, progress func(rows int)) (place, glimpse, error) {
	for {
		at, g, err := s.sync(ctx)
		if err != nil || g.mark.FillingFrom == "" {
			return at, g, err
		}
		if err := s.fill(ctx, g.mark.FillingFrom, progress); err != nil {
			// Another node may have finished first, and deleted the old stream.
			if now, mark, syncErr := s.sync(ctx); syncErr != nil || now.generation == at.generation && mark.markSeq == g.markSeq {
				return at, g, err
			}
			continue
		}
		to := s.stream(at.generation)
		_, _ = to.put(ctx, to.markSubject(), &storepb.KeyMark{}, g.markSeq) // The next round reads what came of it.
	}
}

// fill has the stream in use inherit every row of a closed one.
func (s *Store) fill(ctx context.Context, from string, progress func(rows int)) error {
	closed := place{generation: from}
	err := s.persist(ctx, func(ctx context.Context) error {
		g, err := s.stream(from).read(ctx, 0)
		if closed.floor = g.markSeq; err == nil && g.mark.ClosedFor == "" {
			return errBehind
		}
		return err
	})
	if err != nil {
		return err
	}
	copied := 0
	return together(ctx, func(ctx context.Context, visit func(*storepb.SubjectKeys) error) error {
		return s.scan(ctx, closed, func(row *storepb.SubjectKeys) error {
			copied++
			progress(copied)
			return visit(row)
		})
	}, func(ctx context.Context, row *storepb.SubjectKeys) error {
		_, err := s.Get(ctx, row.Subject)
		return err
	})
}

// together does something with many rows at once.
func together(ctx context.Context, each func(context.Context, func(*storepb.SubjectKeys) error) error, do func(context.Context, *storepb.SubjectKeys) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	err := each(ctx, func(row *storepb.SubjectKeys) error {
		group.Go(func() error { return do(ctx, row) })
		return ctx.Err()
	})
	return errors.Join(group.Wait(), err)
}

// Load merges every row of another store, such as that of the embedded node from which a cluster begins.
func (s *Store) Load(ctx context.Context, from journal.Keys) error {
	return together(ctx, from.Each, func(ctx context.Context, row *storepb.SubjectKeys) error { return journal.LoadKeys(ctx, s, row) })
}

// Sweep implements journal.Keys. Any number of nodes may sweep at once: one closes the stream, and all finish that copy.
func (s *Store) Sweep(ctx context.Context, progress func(rows int)) error {
	old, g, err := s.whole(ctx, progress)
	if err != nil {
		return err
	}
	next := s.stream(fmt.Sprintf("%08d-%s", number(old.generation)+1, rand.Text()[:8]))
	if err := s.close(ctx, old, g.markSeq, next); err != nil {
		return err
	}
	now, _, err := s.whole(ctx, progress)
	if err != nil {
		return err
	}
	return s.persist(ctx, func(ctx context.Context) error { return s.keepOnly(ctx, now.generation) })
}

func number(generation string) int {
	n, _ := strconv.Atoi(generation[:min(len(first), len(generation))])
	return n
}

// close returns once the old stream is closed, for next or for another sweeper's.
func (s *Store) close(ctx context.Context, old place, markSeq uint64, next stream) error {
	from := s.stream(old.generation)
	return s.persist(ctx, func(ctx context.Context) error {
		if _, err := s.look(ctx, old); s.place().generation != old.generation {
			return nil
		} else if err != nil {
			return err
		}
		info, err := s.log.Info(ctx, from.name())
		if err == nil {
			err = next.create(ctx, info.Config.Replicas, &storepb.KeyMark{FillingFrom: old.generation})
		}
		if err == nil {
			_, err = from.put(ctx, from.markSubject(), &storepb.KeyMark{ClosedFor: next.generation}, markSeq)
		}
		return errors.Join(err, errBehind) // The next try reads it back.
	})
}

// keepOnly deletes the streams before a whole one, and its rivals. A later one may be a sweep's that has just begun.
func (s *Store) keepOnly(ctx context.Context, kept string) error {
	ctx, cancel := context.WithTimeout(ctx, adminPatience)
	defer cancel()
	generations, err := s.log.KeyGenerations(ctx)
	for _, generation := range generations {
		if generation != kept && number(generation) <= number(kept) {
			if failure := s.log.JetStream().DeleteStream(ctx, s.log.Names.Keys(generation)); !errors.Is(failure, jetstream.ErrStreamNotFound) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}
