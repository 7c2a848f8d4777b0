package behaviourtest

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

// Most tests use one process, "flow", that notes the text of each input and then does what the test's script
// says for that text, and one entity, "list", that keeps the texts it is sent.
type (
	Begin struct{ ID, Text string }    // An event that starts a flow.
	Note  struct{ ID, Text string }    // An event that continues it.
	Hook  struct{ Value, Text string } // An event that finds it by a key.
	Extra struct{ ID, Text string }    // An event for the rules that single tests add.
	Open  struct{ Text string }        // A command that starts it.
	Do    struct{ Text string }        // A command that continues it.
	Done  struct{ Text string }        // An event that it emits.
	Add   struct{ Text string }        // The list's command.
	Added struct{ Text string }        // The list's event.
)

func (Begin) MessageName() string { return "test.Begin" }
func (Note) MessageName() string  { return "test.Note" }
func (Hook) MessageName() string  { return "test.Hook" }
func (Extra) MessageName() string { return "test.Extra" }
func (Open) MessageName() string  { return "test.Open" }
func (Do) MessageName() string    { return "test.Do" }
func (Done) MessageName() string  { return "test.Done" }
func (Add) MessageName() string   { return "test.Add" }
func (Added) MessageName() string { return "test.Added" }

func (e Extra) id() string { return e.ID }

const (
	alarm  process.Timer = "alarm"
	charge process.Key   = "charge"
)

var (
	errNo     = messages.Reject("test.no", "no")
	errBroken = errors.New("broken")

	work    = process.NewCall[string, string]("work", process.Retry{Attempts: 3, Timeout: patience})
	askList = process.NewAsk[Add, Added]("list")
	askFlow = process.NewAsk[Open, Done]("flow")

	list = actors.Define("list", actors.Decide(add), actors.Apply(func(s *texts, e Added) { s.Texts = append(s.Texts, e.Text) }))
)

// verdict is what a command's rule returns: "no..." is rejected, and "broken" fails.
func verdict(text string) error {
	switch {
	case strings.HasPrefix(text, "no"):
		return errNo
	case text == "broken":
		return errBroken
	}
	return nil
}

type texts struct{ Texts []string }

func add(_ texts, d *actors.Decision, c Add) error {
	if c.Text != "quiet" {
		d.Emit(Added(c))
	}
	return verdict(c.Text)
}

type script map[string]func(*process.Step)

func (s script) run(state *texts, step *process.Step, text string) {
	state.Texts = append(state.Texts, text)
	if do := s[text]; do != nil {
		do(step)
	}
}

// tagged returns "name", or "name:tag".
func tagged(name string, step *process.Step) string {
	return strings.TrimSuffix(name+":"+step.Tag(), ":")
}

// outcome runs the script for "name=result", where a rejection's result is its code.
func (s script) outcome(state *texts, step *process.Step, name, result string, err error) {
	if rejection, ok := errors.AsType[messages.Rejection](err); ok {
		result = rejection.Code
	}
	s.run(state, step, tagged(name, step)+"="+result)
}

func (s script) version(number int, more ...process.Rule[texts]) *process.Version[texts] {
	return process.Define("flow", number, append(more,
		process.StartOn(func(e Begin) string { return e.ID }, func(t *texts, step *process.Step, e Begin) { s.run(t, step, e.Text) }),
		process.On(func(e Note) string { return e.ID }, func(t *texts, step *process.Step, e Note) { s.run(t, step, e.Text) }),
		process.On(func(e Hook) string { return e.Value }, func(t *texts, step *process.Step, e Hook) { s.run(t, step, e.Text) }).By(charge),
		process.StartOnCommand(func(t *texts, step *process.Step, c Open) error { s.run(t, step, c.Text); return verdict(c.Text) }),
		process.OnCommand(func(t *texts, step *process.Step, c Do) error { s.run(t, step, c.Text); return verdict(c.Text) }),
		process.OnRejected(func(t *texts, step *process.Step, c Do, err error) { s.outcome(t, step, c.Text, "", err) }),
		process.OnTimer(alarm, func(t *texts, step *process.Step) { s.run(t, step, tagged("alarm", step)) }),
		process.OnCall(work, func(t *texts, step *process.Step, out string, err error) { s.outcome(t, step, "work", out, err) }),
		process.OnCall(askList, func(t *texts, step *process.Step, e Added, err error) { s.outcome(t, step, "list", e.Text, err) }),
		process.OnCall(askFlow, func(t *texts, step *process.Step, e Done, err error) { s.outcome(t, step, "flow", e.Text, err) }),
	)...)
}

func (s script) app(more ...process.Rule[texts]) runtime.App {
	return runtime.App{list, s.version(1, more...)}
}

func (s script) extra(t *texts, step *process.Step, e Extra) { s.run(t, step, e.Text) }

func (s script) start(t suite.T, settings ...setting) *fixture {
	t.Helper()
	return start(t, s.app(), settings...)
}

func keep(from, to *process.Version[texts]) *takeover.Plan[texts, texts] {
	return takeover.Define(from, to, func(_ *takeover.Handoff, old texts) (texts, error) { return old, nil })
}

func end(step *process.Step) { step.End() }

func flow(id string) journal.Stream { return journal.Stream{Name: "flow", ID: id} }

func (f *fixture) status(id string) runtime.Status {
	f.t.Helper()
	return f.inspect(flow(id)).Status
}

// seen returns the inputs that a flow has handled.
func (f *fixture) seen(id string) []string {
	f.t.Helper()
	var state texts
	if text := f.inspect(flow(id)).State; text != nil {
		require.NoError(f.t, json.Unmarshal(text, &state))
	}
	return state.Texts
}

func (f *fixture) saw(id string, want ...string) {
	f.t.Helper()
	require.Equal(f.t, want, f.seen(id))
}

// listed returns the texts of a list.
func (f *fixture) listed(id string) []string {
	f.t.Helper()
	state, _, err := list.Load(f.ctx, f.Node, id)
	require.NoError(f.t, err)
	return state.Texts
}

// service is the outside world. Until it is told otherwise, it answers "ok".
type service struct {
	mu       sync.Mutex
	attempts []process.Attempt
	do       func(context.Context, process.Attempt) (string, error)
}

func (s *service) call(ctx context.Context, a process.Attempt, _ string) (string, error) {
	s.mu.Lock()
	s.attempts = append(s.attempts, a)
	do := s.do
	s.mu.Unlock()
	if do == nil {
		return "ok", nil
	}
	return do(ctx, a)
}

func (s *service) answer(do func(context.Context, process.Attempt) (string, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.do = do
}

func (s *service) fail(err error) {
	s.answer(func(context.Context, process.Attempt) (string, error) { return "", err })
}

// hang has attempts wait for release, and then succeed.
func (s *service) hang() (release func()) {
	released := make(chan struct{})
	s.answer(func(ctx context.Context, _ process.Attempt) (string, error) {
		select {
		case <-released:
			return "ok", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
	return func() { close(released) }
}

func (s *service) made() []process.Attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.attempts)
}

// keys returns the distinct idempotency keys of the attempts.
func (s *service) keys() []string {
	all := each(s.made(), func(a process.Attempt) string { return a.IdempotencyKey })
	slices.Sort(all)
	return slices.Compact(all)
}

func startWork(step *process.Step)  { work.Start(step, "") }
func startAlarm(step *process.Step) { alarm.Start(step, time.Hour) }
