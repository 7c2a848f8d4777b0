package harness_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/bench/harness"
	"github.com/baton/baton/bench/report"
)

// bug is a way in which the fake runtime misbehaves.
type bug string

const (
	none           bug = "none"
	skipsCall      bug = "skips a call"
	repeatsCall    bug = "repeats a call"
	losesIncrement bug = "loses an increment"
	repeatsAnswer  bug = "repeats an answer"
	losesPayment   bug = "loses a payment"
	losesState     bug = "loses state"
	losesTimer     bug = "loses a timer"
	restartsTimer  bug = "restarts a timer"
)

// fake is a runtime in memory.
type fake struct {
	env harness.Env
	bug bug

	mu        sync.Mutex
	counters  map[string]int64
	instances map[string]*instance
}

type instance struct {
	state   harness.StateV1
	version int
	timer   *time.Timer
}

func open(b bug, bulk bool) harness.Open {
	return func(_ context.Context, env harness.Env) (harness.Peer, error) {
		f := &fake{env: env, bug: b, counters: map[string]int64{}, instances: map[string]*instance{}}
		takeover := &harness.Takeover{Start: f.start, Move: f.move, Pay: f.pay}
		if bulk {
			takeover.Move, takeover.MoveAll = nil, f.moveAll
		}
		return harness.Peer{Saga: f.saga, Incr: f.incr, Takeover: takeover}, nil
	}
}

func (f *fake) saga(_ context.Context, order harness.Order) error {
	for _, step := range harness.Steps() {
		if f.bug != skipsCall || order.ID != "order-1" || step != harness.Charge {
			f.env.Calls.Run(step)
		}
	}
	if f.bug == repeatsCall && order.ID == "order-1" {
		f.env.Calls.Run(harness.Charge)
	}
	return nil
}

func (f *fake) incr(_ context.Context, key string) (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bug == losesIncrement && key == "key-7" {
		return 1, nil
	}
	f.counters[key]++
	if f.bug == repeatsAnswer && f.counters[key] == 2 {
		return 1, nil
	}
	return f.counters[key], nil
}

func (f *fake) start(_ context.Context, id string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	state := f.env.Ledger.Reserve(id)
	timer := time.AfterFunc(time.Until(state.Deadline), func() { f.finish(id, false) })
	f.instances[id] = &instance{state: state, version: 1, timer: timer}
	return nil
}

func (f *fake) move(_ context.Context, id string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if in := f.instances[id]; in != nil {
		f.adopt(in)
	}
	return nil
}

func (f *fake) moveAll(context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, in := range f.instances {
		f.adopt(in)
	}
	return nil
}

func (f *fake) adopt(in *instance) {
	state := in.state.Convert()
	switch f.bug {
	case losesState:
		state.Holds = nil
	case losesTimer:
		in.timer.Stop()
	case restartsTimer:
		in.timer.Reset(f.env.PayWithin)
	}
	in.version = 2
	f.env.Ledger.Fraud(state)
}

func (f *fake) pay(_ context.Context, id string) error {
	if f.bug != losesPayment || id != "order-5" {
		f.finish(id, true)
	}
	return nil
}

func (f *fake) finish(id string, paid bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if in := f.instances[id]; in != nil {
		in.timer.Stop()
		delete(f.instances, id)
		f.env.Ledger.Finish(id, in.version, paid)
	}
}

func TestOnlyACorrectRuntimeGetsFigures(t *testing.T) {
	for _, c := range []struct {
		workload report.Workload
		bug      bug
		bulk     bool
	}{
		{report.Saga, none, false},
		{report.Saga, skipsCall, false},
		{report.Saga, repeatsCall, false},
		{report.Commands, none, false},
		{report.Commands, losesIncrement, false},
		{report.Commands, repeatsAnswer, false},
		{report.Takeover, none, false},
		{report.Takeover, none, true},
		{report.Takeover, losesPayment, false},
		{report.Takeover, losesState, true},
		{report.Takeover, losesTimer, true},
		{report.Takeover, restartsTimer, true},
	} {
		t.Run(string(c.workload)+"/"+string(c.bug), func(t *testing.T) {
			t.Parallel()
			settings := harness.Settings{
				Workload: c.workload, DataDir: t.TempDir(), Duration: 10 * time.Millisecond, Clients: []int{1, 4},
				Sustain: 30 * time.Millisecond, Rate: 1000,
				Instances: 50, PayWithin: 2 * time.Second, Slack: time.Second,
			}
			figures, err := harness.Run(t.Context(), settings, open(c.bug, c.bulk))
			if c.bug == none && (err != nil || len(figures) == 0) {
				t.Fatalf("got %v, %v; want figures", figures, err)
			}
			if c.bug != none && (!errors.Is(err, harness.ErrWrong) || figures != nil) {
				t.Fatalf("got %v, %v; want ErrWrong", figures, err)
			}
		})
	}
}

func TestAFailedOperationFailsTheRun(t *testing.T) {
	refused := errors.New("refused")
	settings := harness.Settings{Workload: report.Saga, DataDir: t.TempDir(), Duration: time.Hour, Clients: []int{1}}
	_, err := harness.Run(t.Context(), settings, func(context.Context, harness.Env) (harness.Peer, error) {
		return harness.Peer{Saga: func(context.Context, harness.Order) error { return refused }}, nil
	})
	if !errors.Is(err, refused) {
		t.Fatalf("got %v, want %v", err, refused)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	bad := map[string]string{
		"WORKLOAD": "nap", "DATA_DIR": "", "DURATION": "10", "CLIENTS": "4 x", "INSTANCES": "0", "PAY_WITHIN": "-1s",
		"SUSTAIN": "long", "RATE": "0",
	}
	_, err := harness.ReadSettings(func(name string) string { return bad[name] })
	for name := range bad {
		if err == nil || !strings.Contains(err.Error(), name+":") {
			t.Errorf("%s is not named in: %v", name, err)
		}
	}
}
