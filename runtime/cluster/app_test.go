package cluster_test

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// The process "job" notes the text of each input, and does what some texts say.
type (
	Begin struct{ ID, Text string }    // An event that starts a job.
	Note  struct{ ID, Text string }    // An event that continues it.
	Hook  struct{ Value, Text string } // An event that finds it by a key.
	Open  struct{ Text string }        // A command that starts it.
	Do    struct{ Text string }        // A command that continues it.
	Redo  struct{}                     // A command that only version 2 takes.
	Done  struct{ Text string }        // An event that it emits.
)

func (Begin) MessageName() string { return "test.Begin" }
func (Note) MessageName() string  { return "test.Note" }
func (Hook) MessageName() string  { return "test.Hook" }
func (Open) MessageName() string  { return "test.Open" }
func (Do) MessageName() string    { return "test.Do" }
func (Redo) MessageName() string  { return "test.Redo" }
func (Done) MessageName() string  { return "test.Done" }

const (
	alarm  process.Timer = "alarm"
	ticket process.Key   = "ticket"
)

var work = process.NewCall[string, string]("work", process.Retry{Attempts: -1, Timeout: patience})

type diary struct{ Texts []string }

func (d *diary) note(step *process.Step, text string) {
	switch d.Texts = append(d.Texts, text); text {
	case "arm":
		alarm.Start(step, time.Hour)
	case "work":
		work.Start(step, "")
	case "claim":
		ticket.Claim(step, "ticket of "+step.ID())
	case "answer":
		step.Emit(Done{step.ID()})
	case "alarm", "worked":
		step.Send("total", counter.Add{By: 1})
	case "end":
		step.End()
	}
}

func jobVersion[S any](number int, note func(*S, *process.Step, string), more ...process.Rule[S]) *process.Version[S] {
	return process.Define("job", number, append(more,
		process.StartOn(func(e Begin) string { return e.ID }, func(s *S, step *process.Step, e Begin) { note(s, step, e.Text) }),
		process.On(func(e Note) string { return e.ID }, func(s *S, step *process.Step, e Note) { note(s, step, e.Text) }),
		process.On(func(e Hook) string { return e.Value }, func(s *S, step *process.Step, e Hook) { note(s, step, e.Text) }).By(ticket),
		process.StartOnCommand(func(s *S, step *process.Step, c Open) error { note(s, step, c.Text); return nil }),
		process.OnCommand(func(s *S, step *process.Step, c Do) error { note(s, step, c.Text); return nil }),
		process.OnTimer(alarm, func(s *S, step *process.Step) { note(s, step, "alarm") }),
		process.OnCall(work, func(s *S, step *process.Step, out string, _ error) { note(s, step, out) }),
	)...)
}

var (
	v1 = jobVersion(1, (*diary).note)
	v2 = jobVersion(2, (*diary).note, process.OnCommand(func(d *diary, step *process.Step, _ Redo) error { d.note(step, "redo"); return nil }))
	up = takeover.Define(v1, v2, func(_ *takeover.Handoff, old diary) (diary, error) { return old, nil })
)

func firstBuild() runtime.App  { return runtime.App{counter.Entity, v1} }
func secondBuild() runtime.App { return runtime.App{counter.Entity, v1, v2, up} }

func job(id string) journal.Stream { return journal.Stream{Name: "job", ID: id} }

// service is the outside world. Until release, its attempts hang.
type service struct {
	mu       sync.Mutex
	released bool
	keys     map[string][]string // Those of the attempts, by instance.
}

func (s *service) call(ctx context.Context, a process.Attempt, _ string) (string, error) {
	s.mu.Lock()
	if s.keys == nil {
		s.keys = map[string][]string{}
	}
	s.keys[a.Instance.ID] = append(s.keys[a.Instance.ID], a.IdempotencyKey)
	released := s.released
	s.mu.Unlock()
	if released {
		return "worked", nil
	}
	<-ctx.Done()
	return "", ctx.Err()
}

// release has the attempts that begin from now on succeed.
func (s *service) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = true
}

func (s *service) attempts(id string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.keys[id])
}

func (s *site) submit(via string, inputs ...runtime.Input) {
	s.t.Helper()
	_, err := s.node(via).Submit(s.ctx, inputs...)
	s.NoError(err)
}

// publish publishes an event for each ID, to streams that lie in other partitions than the jobs'.
func (s *site) publish(via string, ids []string, event func(id string) any) {
	s.t.Helper()
	s.submit(via, each(ids, func(id string) runtime.Input {
		return runtime.Event(journal.Stream{Name: "outside", ID: "about " + id}, event(id))
	})...)
}

func (s *site) command(via string, ids []string, command any) {
	s.t.Helper()
	s.submit(via, each(ids, func(id string) runtime.Input { return runtime.Command(id, command) })...)
}

func (s *site) settle(via string) {
	s.t.Helper()
	s.NoError(s.node(via).Settle(s.ctx))
}

func (s *site) seen(via, id string) []string {
	s.t.Helper()
	in, err := s.node(via).Inspect(s.ctx, job(id))
	s.NoError(err)
	var d diary
	s.NoError(json.Unmarshal(in.State, &d))
	return d.Texts
}

// saw requires what each job has handled, once the cluster has settled.
func (s *site) saw(via string, ids []string, want ...string) {
	s.t.Helper()
	s.settle(via)
	for _, id := range ids {
		s.Equal(want, s.seen(via, id), id)
	}
}

// total returns a counter that has been counted up in ones.
func (s *site) total(via, id string) int {
	s.t.Helper()
	state, seq, err := counter.Entity.Load(s.ctx, s.node(via), id)
	s.NoError(err)
	s.EqualValues(state.Total, seq, id)
	return int(state.Total)
}

func counters() []string { return numbered("c", 24) }

// count adds 1 to counters in every partition.
func (s *site) count(via string) {
	s.t.Helper()
	s.command(via, counters(), counter.Add{By: 1})
}

func (s *site) counted(via string, want int) {
	s.t.Helper()
	for _, id := range counters() {
		s.Equal(want, s.total(via, id), id)
	}
}

func (s *site) live(via string, v process.Definition) int {
	s.t.Helper()
	n, err := s.node(via).Live(s.ctx, v)
	s.NoError(err)
	return n
}
