// Package runtimetest tests an app on the real engine, with a store in memory and a clock that only the test moves.
//
// Each verb of a Scenario runs until nothing is left to do, on the test's goroutine and in an order drawn from a seed.
// So a test never sleeps, and a failure repeats. Fake stands in for the outside world, and Sweep tries a takeover
// at every point of a scenario.
package runtimetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
)

// Option changes how a scenario runs.
type Option struct{ apply func(*settings) }

type settings struct {
	seed     uint64
	start    time.Time
	config   runtime.Config
	point    int
	maxSteps int
}

// Seed decides the order of concurrent work and the jitter of retries. The default is 1.
func Seed(seed uint64) Option { return Option{func(s *settings) { s.seed = seed }} }

// StartAt sets the clock's first time. The default is 2030-01-01 09:00 UTC.
func StartAt(at time.Time) Option { return Option{func(s *settings) { s.start = at }} }

// Config gives the node's settings. The scenario replaces Dir, FS, Clock and Wiring. A call that is bound
// in Calls needs no fake. With no Logger, errors such as a rule's panic go to the test's output.
func Config(c runtime.Config) Option { return Option{func(s *settings) { s.config = c }} }

// MaxSteps bounds the engine's steps at one instant, so that an endless exchange of messages fails the test.
// The default is 100,000, and zero is no bound.
func MaxSteps(n int) Option { return Option{func(s *settings) { s.maxSteps = n }} }

func settingsOf(options []Option) settings {
	s := settings{seed: 1, maxSteps: 100_000, start: time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)}
	for _, o := range options {
		if o.apply != nil {
			o.apply(&s)
		}
	}
	return s
}

// Scenario is one test's node. A verb or check that fails ends the test. Use it from the test's goroutine only.
type Scenario struct {
	settings
	t     testing.TB
	ctx   context.Context
	app   runtime.App
	files *vfs.MemFS
	clock *runtime.ManualClock
	node  *runtime.Node
	work  *work
	fakes map[string]*fake

	// verbs counts the verbs so far, and latest describes the last.
	verbs  int
	latest string
	// refusal is the last verb's error, until ThenRejected takes it.
	refusal error
	// faults is what went wrong within the engine's steps, where the test cannot be ended.
	faults []error
	// checked has the feed position up to which each partition's events are dealt with.
	checked map[int]uint64
	// parkings has the reason of each parking that ThenParked has seen.
	parkings map[journal.Stream]string
	rollout  string
	// landing is nil outside a sweep.
	landing *landing
}

// New opens an app for a test, and closes it when the test ends.
func New(t testing.TB, app runtime.App, options ...Option) *Scenario {
	t.Helper()
	s := newScenario(t, app, settingsOf(options))
	t.Cleanup(s.Close)
	return s
}

func newScenario(t testing.TB, app runtime.App, set settings) *Scenario {
	t.Helper()
	s := &Scenario{
		settings: set, t: t, ctx: context.WithoutCancel(t.Context()), files: vfs.NewCrashableMem(), clock: runtime.NewManualClock(set.start),
		fakes: map[string]*fake{}, checked: map[int]uint64{}, parkings: map[journal.Stream]string{}, latest: "New",
	}
	s.must(s.open(app, false))
	return s
}

// Node returns the node, for what the verbs do not cover. Call Settle after changing anything through it.
// A restart replaces the node. A wait for something that needs a later verb never returns.
func (s *Scenario) Node() *runtime.Node { return s.node }

// Now returns the time on the scenario's clock.
func (s *Scenario) Now() time.Time { return s.clock.Now().UTC() }

// Close fails the test if an error is unchecked or an instance is left parked, and stops the node.
// The test's end does this too. A benchmark calls it after each round.
func (s *Scenario) Close() {
	s.t.Helper()
	if s.node == nil {
		return
	}
	var err error
	if !s.t.Failed() && !s.t.Skipped() {
		err = errors.Join(s.unchecked(), s.node.Settle(s.ctx), errors.Join(s.faults...), s.leftParked())
	}
	if err = errors.Join(err, s.stop()); err != nil {
		s.t.Errorf("at the end of the scenario: %v", err)
	}
	if s.t.Failed() {
		s.t.Logf("the scenario ran with runtimetest.Seed(%d), and its clock showed %s", s.seed, s.Now().Format(time.RFC3339))
	}
}

// open starts a node on the scenario's files. If holding is set, it starts with its messages held up.
func (s *Scenario) open(app runtime.App, holding bool) error {
	c := s.config
	s.work = newWork(s, holding)
	c.Dir, c.FS, c.Clock, c.Wiring = "data", s.files, s.clock, s.work.wiring()
	if c.CacheBytes == 0 {
		c.CacheBytes = 4 << 20
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.NewTextHandler(s.t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	}
	node, err := runtime.Open(s.ctx, app, c)
	if err == nil {
		s.node, s.app = node, app
	}
	return err
}

// stop closes the node, and drops the work that it has not done.
func (s *Scenario) stop() error {
	node := s.node
	s.node = nil
	s.work.Close()
	return node.Close()
}

// crash replaces the node with one that has only what was fsynced.
func (s *Scenario) crash() error {
	s.files = s.files.CrashClone(vfs.CrashCloneCfg{})
	return errors.Join(s.stop(), s.open(s.app, s.work.holding))
}

func (s *Scenario) unchecked() error {
	if s.refusal == nil {
		return nil
	}
	return fmt.Errorf("%s was refused, and no ThenRejected expects that: %w", s.latest, s.refusal)
}

// ready ends the test unless the scenario can go on.
func (s *Scenario) ready() {
	s.t.Helper()
	if s.node == nil {
		s.t.Fatalf("the scenario is closed")
	}
	if err := s.unchecked(); err != nil {
		s.t.Fatalf("%v", err)
	}
}

func (s *Scenario) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%s: %v", s.latest, err)
	}
}
