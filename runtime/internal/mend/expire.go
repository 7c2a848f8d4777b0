package mend

import (
	"time"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// expiryRetry is the pause of an expiry that has to wait for a repair or a projection.
const expiryRetry = time.Second

// Watch sees to it that an entity which expires is looked at when its time may be up. The actor must then find its tail again.
func Watch(env *turn.Env, s journal.Stream) {
	subject := SubjectOf(env.App, env.W, s)
	subject.watch(env, nanos.Add(subject.Time, subject.Def.Lifetime))
	SaveHead(env.W, subject.Tail, subject.Head)
}

func (s Subject) watch(env *turn.Env, at int64) {
	if s.Head.Hold == nil {
		s.Head.Hold = &storepb.Hold{}
	}
	s.Head.Hold.Due = max(at, 1)
	env.Timers.Add(s.Head.Hold.Due, &storepb.Message{Kind: storepb.Message_REPAIR, To: turn.Address(s.Stream), Step: &storepb.Step{Kind: storepb.Step_EXPIRE}})
}

// expire ends the history of an entity that has had no event for its lifetime, and removes that history in slices.
func expire(env *turn.Env, stream journal.Stream) {
	s := SubjectOf(env.App, env.W, stream)
	hold := s.Head.Hold
	if hold == nil {
		return
	}
	defer SaveHead(env.W, s.Tail, s.Head)
	if hold.Due = 0; hold.Invalidated {
		return
	} else if hold.Repair != 0 {
		s.watch(env, nanos.Add(env.Now, expiryRetry))
		return
	}
	expires := s.Def != nil && s.Def.Lifetime > 0
	if expires && !s.hasExpired() && nanos.Add(s.Time, s.Def.Lifetime) <= env.Now {
		record, err := s.record(repair.StreamExpired{Stream: repair.Stream(stream)})
		env.W.Fail(err)
		hold.Expired = uint64(env.Append(s.Tail, &storepb.Turn{Records: []*storepb.Record{record}}).Last)
	}
	next := s.removeExpired(env)
	if expires && !s.hasExpired() {
		next = min(next, nanos.Add(s.Time, s.Def.Lifetime))
	}
	if next != nanos.Never {
		s.watch(env, next)
	}
}

func (s Subject) hasExpired() bool {
	for last := range journal.Records(s.View, s.Stream, 0, journal.Descending) {
		return last.Type == repair.ExpiredType
	}
	return true
}

// removeExpired returns when to go on.
func (s Subject) removeExpired(env *turn.Env) int64 {
	before := journal.Seq(s.Head.Hold.Expired)
	if uint64(before) > s.Head.Base+1 {
		if CheckFolded(env, s.Stream, before) != nil {
			return nanos.Add(env.Now, expiryRetry)
		}
		forgetSnapshots(env.W, s.Stream, before)
		if !env.W.Truncate(s.Stream, s.Head, before, SliceRows, env.Losing(false)) {
			return env.Now
		}
	}
	s.Head.Hold.Expired = 0
	return nanos.Never
}
