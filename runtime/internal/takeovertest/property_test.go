package takeovertest

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

var seeds = flag.Uint64("seeds", 40, "how many seeds the property test runs")

func TestNothingIsLostOrDoubledAmidRolloutsRollbacksAndCrashes(t *testing.T) {
	for seed := uint64(1); seed <= *seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("repeat with: go test ./runtime/internal/takeovertest -seeds %d -run '%s$'", seed, t.Name())
				}
			})
			s := &storm{world: newWorld(suite.Embedded(t), seed), random: rand.New(rand.NewPCG(seed, 2)), model: model{}}
			s.deploy(stormBuild(false)...)
			s.promote(stormVersions[0])
			for range 80 {
				s.act()
			}
			s.calm()
			s.checkPending()
			s.advance(3 * time.Hour)
			s.checkDelivered()
			s.checkIndexes()
		})
	}
}

// storm does random things to a world, without waiting for one to settle before the next.
type storm struct {
	*world
	random *rand.Rand
	model  model
	ids    []string
	serial int
}

func pick[T any](s *storm, from []T) T { return from[s.random.IntN(len(from))] }

func (s *storm) act() {
	if len(s.ids) < 2 {
		s.start()
		return
	}
	pick(s, []func(){
		s.start, s.message, s.message, s.message, s.message, s.message, s.message, s.launch, s.launch, s.steer, s.steer, s.mend, s.restart,
		func() { s.clock.Advance(time.Duration(s.random.IntN(600)) * time.Second) },
		func() { s.service.set(pick(s, []mood{answering, failing, hanging})) },
		func() { s.attempt(func() error { return s.node.Settle(s.ctx) }) },
		s.promoteAny, s.checkIndexes,
	})()
}

// attempt runs an operation. Now and then the power fails at one of its writes, and it is repeated on a new node.
func (s *storm) attempt(operation func() error) {
	var left atomic.Pointer[vfs.MemFS]
	if s.random.IntN(8) == 0 {
		writes, unsynced := s.random.IntN(8), pick(s, []int{0, 0, 100})
		s.beforeWrite.Store(new(func() {
			if writes--; writes == -1 {
				left.Store(image(s.disk, unsynced))
				s.service.deafen(true)
			}
		}))
	}
	err := operation()
	if s.beforeWrite.Store(nil); left.Load() != nil {
		s.reopen(left.Load(), s.app)
		err = operation()
	}
	// An operator is refused what does not fit the present state, such as resuming a stopped rollout.
	if !errors.Is(err, runtime.ErrConflict) {
		s.NoError(err)
	}
}

// reopen goes on from a disk's image. Nothing that the old node does meanwhile reaches the service.
func (s *storm) reopen(disk *vfs.MemFS, build runtime.App) {
	s.service.deafen(true)
	s.close()
	s.service.deafen(false)
	s.disk = disk
	if err := s.tryDeploy(build...); err != nil {
		s.ErrorIs(err, runtime.ErrIncompatible) // The retired version is promoted.
		s.deploy(s.app...)
	}
}

func (s *storm) restart() { s.reopen(image(s.disk, 0), stormBuild(s.random.IntN(3) == 0)) }

func (s *storm) name() string {
	s.serial++
	return fmt.Sprint("n", s.serial)
}

func (s *storm) send(event any) {
	key := runtime.IdempotencyKey(s.name())
	s.attempt(func() error {
		_, err := s.node.Publish(s.ctx, outside, event, key)
		return err
	})
}

func (s *storm) start() {
	id := s.name()
	s.model[id] = &expected{timers: map[string]time.Duration{}}
	if s.random.IntN(5) == 0 {
		s.send(Begin{ID: id, End: true})
		return
	}
	s.ids = append(s.ids, id)
	s.send(Begin{ID: id, Claim: id, PanicOn: pick(s, []int{0, 0, 0, 1})})
}

func (s *storm) message() {
	id, name := pick(s, s.ids), s.name()
	want := s.model[id]
	switch s.random.IntN(6) {
	case 0, 1:
		at := s.clock.Now().Sub(epoch) + time.Duration(s.random.IntN(1200))*time.Second
		want.notes, want.timers[name] = append(want.notes, "set "+name), at
		s.send(Alarm{id, name, at})
	case 2:
		want.notes, want.calls = append(want.notes, name), append(want.calls, name)
		s.send(Do{ID: id, Note: name, Fetch: name})
	case 3:
		want.notes, want.ships = append(want.notes, name), append(want.ships, "ship "+name)
		s.send(Do{ID: id, Note: name, Ship: name})
	case 4:
		want.hits++
		s.send(Hit{id})
	default:
		want.notes = append(want.notes, name)
		s.send(Do{ID: id, Note: name, PanicOn: s.random.IntN(5)})
	}
}

func (s *storm) options() takeover.Options {
	o := pick(s, []takeover.Options{everyone, everyone, {Percent: 50}, only(pick(s, s.ids), pick(s, s.ids))})
	o.Lazy, o.PerSecond, o.MaxParked = s.random.IntN(3) == 0, pick(s, []float64{0, 0, 0.01}), s.random.IntN(3)
	return o
}

func (s *storm) launch() {
	plan, o := pick(s, s.app[len(stormVersions):]).(takeover.Definition), s.options()
	o.IdempotencyKey = s.name()
	s.attempt(func() error {
		_, err := s.node.Rollout(s.ctx, plan, o)
		return err
	})
}

func (s *storm) rollouts() []*runtime.Rollout {
	all, err := s.node.Rollouts(s.ctx)
	s.NoError(err)
	return all
}

func (s *storm) steer() {
	all := s.rollouts()
	if len(all) == 0 {
		return
	}
	r, o := pick(s, all[max(0, len(all)-3):]), s.options()
	rollback := func() error {
		_, err := s.found(r).Rollback(s.ctx)
		return err
	}
	s.attempt(pick(s, []func() error{
		rollback, rollback, rollback,
		func() error { return s.found(r).Pause(s.ctx) },
		func() error { return s.found(r).Resume(s.ctx) },
		func() error { return s.found(r).Stop(s.ctx) },
		func() error { return s.found(r).Widen(s.ctx, o) },
	}))
}

func (s *storm) promoteAny() {
	v, percent := pick(s, s.app[:len(stormVersions)]).(process.Definition), pick(s, []int{100, 50, 0})
	if !v.Machine().Retired() {
		s.attempt(func() error { return s.node.Promote(s.ctx, v, runtime.Percent(percent)) })
	}
}

func (s *storm) mend() {
	id := pick(s, s.ids)
	s.attempt(func() error {
		if err := s.node.Resume(s.ctx, stream(id)); !errors.Is(err, runtime.ErrNotFound) {
			return err
		}
		return nil // Its start is still on the way.
	})
}

// calm stops the rollouts, and skips each input that still panics.
func (s *storm) calm() {
	s.settle()
	s.checkRollouts()
	for _, r := range s.rollouts() {
		s.NoError(r.Stop(s.ctx))
	}
	s.service.set(answering)
	s.reopen(image(s.disk, 0), stormBuild(false))
	s.promote(stormVersions[1])
	for s.settle(); len(s.problems()) > 0; s.settle() {
		p := s.problems()[0]
		s.Equal(runtime.ParkedInstance, p.Kind, p.Reason)
		s.Contains(p.Reason, "a bug")
		s.NoError(s.node.Skip(s.ctx, p.Stream))
		do, err := messages.Decode[Do](p.Message.Encoded)
		s.NoError(err)
		if p.Message.Type == (Begin{}).MessageName() {
			s.publish(Begin{ID: do.ID, Claim: do.Claim})
		}
		s.model[do.ID].skipped(do.Note)
	}
}
