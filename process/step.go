package process

import (
	"errors"
	"strings"
	"time"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/messages/storepb"
)

// Step gathers what an instance does for one input. Nothing happens until the step is durable.
// A Step is valid until its rule returns.
type Step machine.Step

func (s *Step) inner() *machine.Step { return (*machine.Step)(s) }

// ID returns the instance's ID.
func (s *Step) ID() string { return s.inner().ID() }

// Now returns the node's time, in UTC. It never goes back within a stream.
func (s *Step) Now() time.Time { return nanos.Time(s.inner().Now()) }

// Tag returns the tag of the timer or call that the step is for, or "".
func (s *Step) Tag() string { return s.inner().Tag() }

// Send sends a command to the entity or instance with this ID. The command's type says of which kind.
// It takes effect once. A rejection comes back to the OnRejected rule.
func (s *Step) Send(id string, command any) { s.inner().Send(id, command) }

// Emit adds an event to the instance's stream. It reaches other processes, and answers whoever waits for its type.
func (s *Step) Emit(event any) { s.inner().Emit(event) }

// End ends the instance after this step, and stops its timers. The end is complete once its sent commands and
// fired calls are done. Ending with a started call that is neither answered nor stopped parks the instance.
func (s *Step) End() { s.inner().End(nil) }

// Fail is End with a rejection, which goes to whoever waits on the instance.
func (s *Step) Fail(rejection error) {
	if rejection == nil {
		s.Park(errors.New("the step called Fail with a nil error"))
	}
	s.inner().End(rejection)
}

// Park discards the step and parks the instance, with its input, until an operator or a takeover moves it on.
func (s *Step) Park(reason error) { s.inner().Park(reason) }

// Key names a second way to find an instance, such as by the ID of a charge. See Rule.By.
type Key string

// Claim makes the instance the owner of a value. Events that were held for it are delivered next, ahead of every newer input.
// If another live instance of the process owns the value, this one parks after its step.
func (k Key) Claim(step *Step, value string) { step.inner().Claim(string(k), value) }

// Release forgets a claim. Without it, a claim outlasts its instance, so that late events find its history.
func (k Key) Release(step *Step, value string) { step.inner().Release(string(k), value) }

// Timer names a durable timer. An overdue timer fires once, and a stopped or replaced one never does.
type Timer string

const tagSeparator = "\x00"

// For returns the timer with a tag, so that many of one name can be set at once.
func (t Timer) For(tag string) Timer { return Timer(t.Name() + tagSeparator + tag) }

// Name returns the timer's name.
func (t Timer) Name() string {
	name, _, _ := strings.Cut(string(t), tagSeparator)
	return name
}

// Tag returns what For was given, or "".
func (t Timer) Tag() string {
	_, tag, _ := strings.Cut(string(t), tagSeparator)
	return tag
}

// Start sets the timer to fire after a time. If it is set already, this replaces it.
func (t Timer) Start(step *Step, after time.Duration) { t.StartAt(step, step.Now().Add(after)) }

// StartAt is Start with an absolute time.
func (t Timer) StartAt(step *Step, at time.Time) {
	step.inner().StartTimer(t.Name(), t.Tag(), nanos.Of(at))
}

// Stop stops the timer, if it is set.
func (t Timer) Stop(step *Step) { step.inner().StopTimer(t.Name(), t.Tag()) }

// Due returns when the timer fires, if it is set.
func (t Timer) Due(step *Step) (at time.Time, set bool) {
	entry, set := step.inner().Lookup(machine.Item{Kind: storepb.Pending_TIMER, Name: t.Name(), Tag: t.Tag()})
	if !set {
		return time.Time{}, false
	}
	return nanos.Time(entry.Due), true
}
