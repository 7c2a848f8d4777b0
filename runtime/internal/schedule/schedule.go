// Package schedule is the actor of a schedule. Its stream records each command that it sent.
package schedule

import (
	"fmt"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// Schedule is the actor of one schedule.
type Schedule struct {
	env *turn.Env
	// def is nil if this build lacks the schedule, which then lapses.
	def  *machine.Schedule
	head *storepb.Head
	tail *journal.Tail
}

// Load returns the actor of a schedule's stream.
func Load(env *turn.Env, s journal.Stream) *Schedule {
	head := journal.Load[storepb.Head](env.W, env.W.Partition().Head(s))
	if head.GetTimetable() == nil {
		head = &storepb.Head{Timetable: &storepb.Timetable{Due: nanos.Never}}
	}
	return &Schedule{env, env.App.Schedules[s.ID], head, journal.TailFromHead(s, head)}
}

// Weight implements turn.Actor.
func (*Schedule) Weight() int { return -1 }

// Receive implements turn.Actor. A NUDGE brings the timetable in line with the definition.
func (s *Schedule) Receive(m *storepb.Message) turn.Result {
	table := s.head.Timetable
	switch {
	case m.Kind == storepb.Message_REJECTED:
		reason := fmt.Sprintf("%s to %q was refused: %s", m.Record.Type, m.Record.Tag, m.Record.Failure.Text)
		s.list(m.Id, reason)
	case m.Kind == storepb.Message_REFIRE:
		s.run(nanos.Time(int64(m.Id)))
	case m.Kind != storepb.Message_TICK && m.Kind != storepb.Message_NUDGE:
	case s.def == nil:
		table.Spec, table.Due = "", nanos.Never
	case m.Kind == storepb.Message_NUDGE && s.def.Spec != table.Spec:
		s.env.Timers.Remove(table.Due, s.tail.Stream, 0)
		s.setNext(nanos.Time(s.env.Now))
	case m.Kind == storepb.Message_TICK:
		at := nanos.Time(table.Due)
		if !s.def.CatchUp {
			at = s.latest(at)
		}
		s.run(at)
		s.setNext(at)
	}
	s.head.Seq, s.head.Time = uint64(s.tail.Seq), s.tail.Time
	s.env.W.Put(s.env.W.Partition().Head(s.tail.Stream), s.head)
	return turn.ResultOf(s.tail, journal.Turn{}, s.env.Now, nil)
}

// latest returns the last time, from at on, that has come.
func (s *Schedule) latest(at time.Time) time.Time {
	missed := 0
	for next := s.def.Next(at); !next.IsZero() && nanos.Of(next) <= s.env.Now; next = s.def.Next(at) {
		at, missed = next, missed+1
	}
	if missed > 0 {
		s.env.Log.Warn("a schedule missed times, and runs only the latest", "schedule", s.def.Name, "missed", missed)
	}
	return at
}

func (s *Schedule) setNext(after time.Time) {
	table := s.head.Timetable
	table.Spec, table.Due = s.def.Spec, nanos.Never
	if next := s.def.Next(after); !next.IsZero() {
		table.Due = nanos.Of(next)
		s.env.Timers.Add(table.Due, &storepb.Message{Kind: storepb.Message_TICK, To: turn.Address(s.tail.Stream)})
	}
}

// run sends the command of one time, which is also the command's number.
func (s *Schedule) run(at time.Time) {
	number := uint64(nanos.Of(at))
	r, err := s.command(at)
	if err != nil {
		s.list(number, fault.Text(err))
		return
	}
	r.Due = nanos.Of(at)
	t := s.env.Append(s.tail, &storepb.Turn{Records: []*storepb.Record{r}})
	m := turn.From(t, 0, storepb.Message_COMMAND, journal.Stream{Name: s.env.App.Owners[r.Type], ID: r.Tag})
	m.Id, m.Record = number, journal.NewRecord(storepb.Record_COMMAND_RECEIVED, journal.Payload(r))
	s.env.Send(m)
}

func (s *Schedule) command(at time.Time) (_ *storepb.Record, err error) {
	defer fault.Recover(&err)
	if s.def == nil {
		return nil, fmt.Errorf("this build has no schedule %s", s.tail.Stream.ID)
	}
	step := machine.NewStep(&s.env.App.Host, s.def.Name, s.env.Now, &machine.Set{})
	step.Send(s.def.Command(at))
	records, err := step.Outputs()
	if err != nil {
		return nil, err
	}
	return records[0], nil
}

func (s *Schedule) list(number uint64, reason string) {
	retry := &storepb.Message{Kind: storepb.Message_REFIRE, To: turn.Address(s.tail.Stream), Id: number}
	s.env.List(storepb.Problem_FAILED_SCHEDULE, s.tail.Stream, reason, retry)
}
