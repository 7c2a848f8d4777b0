package process

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/messages"
)

// Retry says how a call is tried. The zero value makes 20 attempts of up to 30 seconds each, over about an hour.
//
//	Attempts  how many are made before the outcome is ErrGaveUp; negative never gives up
//	First     the wait after the first failure (1 second), which doubles each time and is jittered
//	Max       the longest wait (5 minutes)
//	Timeout   the bound on one attempt, in real time
type Retry = machine.Retry

// Attempt tells a bound function which try it is making. Pass its IdempotencyKey to the service.
type Attempt = machine.Attempt

// Call is work outside the process, with input In and result Out.
// It runs at least once, under one idempotency key, and only after the step that started it is durable.
type Call[In, Out any] struct {
	machine *machine.Call
	tag     string
}

// NewCall declares a call to the outside world. The name is stored, and must never change. Bind gives it its code.
func NewCall[In, Out any](name string, retry Retry) *Call[In, Out] {
	c := &machine.Call{Name: name, In: messages.TypeOf[In](), Out: messages.TypeOf[Out]()}
	if retry.First < 0 || retry.Max < 0 || retry.Timeout < 0 {
		c.Faults = append(c.Faults, errors.New("its Retry has a negative duration"))
	}
	first := cmp.Or(retry.First, time.Second)
	c.Retry = Retry{
		Attempts: cmp.Or(retry.Attempts, 20), Timeout: cmp.Or(retry.Timeout, 30*time.Second),
		First: first, Max: cmp.Or(retry.Max, max(first, 5*time.Minute)),
	}
	return &Call[In, Out]{machine: c}
}

// NewAsk declares a call that an entity or another instance serves: the command C goes out, and the first
// event E from then on comes back. The tag is the receiver's ID. With no tag it is the sender's.
func NewAsk[C, E any](name string) *Call[C, E] {
	command, commandErr := messages.MessageType[C]()
	event, eventErr := messages.MessageType[E]()
	c := &machine.Call{Name: name, In: command, Out: event, Ask: true}
	for _, err := range []error{commandErr, eventErr} {
		if err != nil {
			c.Faults = append(c.Faults, err)
		}
	}
	return &Call[C, E]{machine: c}
}

// Name returns the call's name.
func (c *Call[In, Out]) Name() string { return c.machine.Name }

// Machine is what the runtime drives.
func (c *Call[In, Out]) Machine() *machine.Call { return c.machine }

// For returns the call with a tag, so that many of one name can be open at once.
func (c *Call[In, Out]) For(tag string) *Call[In, Out] { return &Call[In, Out]{c.machine, tag} }

// Start starts the call. Its one outcome goes to the OnCall rule. Starting a call that is open parks the instance.
func (c *Call[In, Out]) Start(step *Step, in In) {
	if input, err := c.encode(step.inner().Host(), in); step.inner().Ok(err) {
		step.inner().StartCall(c.machine, c.tag, input)
	}
}

func (c *Call[In, Out]) encode(host *machine.Host, in In) (messages.Encoded, error) {
	if c.machine.Ask {
		return host.Encode(in)
	}
	return messages.Marshal(host.Context, &in)
}

// Fire starts a call whose outcome no rule needs. Any number may be open. One that fails is listed as a problem.
func (c *Call[In, Out]) Fire(step *Step, in In) {
	if input, err := messages.Marshal(step.inner().Host().Context, &in); step.inner().Ok(err) {
		step.inner().FireCall(c.machine, input)
	}
}

// Stop ends the call's retries. Its outcome still comes: that of an attempt in flight, or else ErrGaveUp.
// For an ask it stops only the waiting. If the instance ends or starts the call again first, the outcome is late.
func (c *Call[In, Out]) Stop(step *Step) { step.inner().StopCall(c.machine.Name, c.tag) }

// Bind gives the call its code, for runtime.Config.Calls. A rejection is a final outcome.
// Any other error, a panic or a time-out is retried.
func (c *Call[In, Out]) Bind(do func(context.Context, Attempt, In) (Out, error)) Binding {
	b := Binding{machine.Binding{Call: c.machine}}
	if do == nil {
		return b
	}
	b.machine.Do = func(ctx context.Context, attempt Attempt, input messages.Encoded) (messages.Encoded, error) {
		input = input.Pin() // An erasure may come while the call runs.
		in, err := messages.Decode[In](input)
		if err != nil {
			return messages.Encoded{}, err
		}
		out, err := do(ctx, attempt, in)
		if err != nil {
			return messages.Encoded{}, err
		}
		return messages.Marshal(input.Context(), &out)
	}
	return b
}

// Binding is a call with its code.
type Binding struct{ machine machine.Binding }

// Concurrency returns the binding with at most n attempts in flight on a node. The default is 1,024.
// Calls over the limit wait on disk, and hold up no other call.
func (b Binding) Concurrency(n int) Binding {
	b.machine.Concurrency = n
	return b
}

// PerSecond returns the binding with at most this many attempts begun each second on a node, evenly spaced.
func (b Binding) PerSecond(rate float64) Binding {
	b.machine.PerSecond = rate
	return b
}

// Machine is what the runtime drives.
func (b Binding) Machine() *machine.Binding { return &b.machine }
