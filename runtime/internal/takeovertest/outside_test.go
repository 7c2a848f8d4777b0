package takeovertest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime/internal/calls"
)

type (
	Ship    struct{ To string }
	Cancel  struct{}
	Handled struct{ What string }
)

func (Ship) MessageName() string    { return "test.Ship" }
func (Cancel) MessageName() string  { return "test.Cancel" }
func (Handled) MessageName() string { return "test.Handled" }

// warehouse notes each command that takes effect.
var warehouse = actors.Define("warehouse",
	actors.Decide(func(_ diary, d *actors.Decision, c Ship) error {
		d.Emit(Handled{"ship " + c.To})
		return nil
	}),
	actors.Decide(func(_ diary, d *actors.Decision, _ Cancel) error {
		d.Emit(Handled{"cancel"})
		return nil
	}),
	actors.Apply(func(d *diary, e Handled) { d.Seen = append(d.Seen, e.What) }),
)

var fetch = process.NewCall[string, string]("fetch", process.Retry{Attempts: -1, First: time.Minute, Max: time.Hour})

type mood int

const (
	answering mood = iota
	failing        // Attempts fail, and are retried.
	hanging        // Attempts stay in flight until release.
)

// service is what fetch calls.
type service struct {
	mu       sync.Mutex
	mood     mood
	deaf     bool                // The node that calls has lost its power, so its calls never happened.
	keys     map[string][]string // The distinct idempotency keys of each input.
	inFlight []func()
}

func (s *service) set(m mood) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mood = m
}

func (s *service) deafen(deaf bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deaf = deaf
}

func (s *service) keysOf(input string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.keys[input])
}

func (s *service) note(input, key string) {
	if s.keys == nil {
		s.keys = map[string][]string{}
	}
	if !s.deaf && !slices.Contains(s.keys[input], key) {
		s.keys[input] = append(s.keys[input], key)
	}
}

func (s *service) fetch(_ context.Context, a process.Attempt, input string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.note(input, a.IdempotencyKey); s.mood == failing {
		return "", errors.New("the service is down")
	}
	return input, nil
}

func (s *service) intercept(a *calls.Attempt, finish func(messages.Encoded, error)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mood == hanging {
		input, err := messages.Decode[string](a.Input)
		s.note(input, a.IdempotencyKey)
		s.inFlight = append(s.inFlight, func() { finish(a.Input, err) })
	}
	return s.mood == hanging
}

// release answers the attempts in flight, and those to come.
func (s *service) release() {
	s.mu.Lock()
	inFlight := s.inFlight
	s.mood, s.inFlight = answering, nil
	s.mu.Unlock()
	for _, answer := range inFlight {
		answer()
	}
}
