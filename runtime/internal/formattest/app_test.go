package formattest

import (
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// The stores in testdata were written with this app. Its names and shapes must never change.

type (
	add   struct{ By int64 }
	begin struct {
		Does  string
		Email messages.Personal[string]
	}
	poke struct{ Job string }
	paid struct{ Charge string }
	done struct{ By, Email string }
)

func (add) MessageName() string   { return "format.Add" }
func (begin) MessageName() string { return "format.Begin" }
func (poke) MessageName() string  { return "format.Poke" }
func (paid) MessageName() string  { return "format.Paid" }
func (done) MessageName() string  { return "format.Done" }

var (
	counter = actors.Define("counter",
		actors.Decide(func(_ int64, d *actors.Decision, c add) error { d.Emit(wrapperspb.Int64(c.By)); return nil }),
		actors.Apply(func(total *int64, e *wrapperspb.Int64Value) { *total += e.GetValue() }),
	)
	sums = projection.Define("sums", 1,
		projection.OnAt(projection.ByStream[*wrapperspb.Int64Value], func(sum *int64, e *wrapperspb.Int64Value, _ projection.At) { *sum += e.GetValue() }))

	charge = process.NewCall[string, string]("charge", process.Retry{Timeout: time.Hour})
	notify = process.NewCall[string, string]("notify", process.Retry{Attempts: 1})
)

const (
	deadline process.Timer = "deadline"
	chargeID process.Key   = "charge"
)

type job struct{ Email messages.Personal[string] }

// begin leaves the job waiting for what its ID says.
func (j *job) begin(step *process.Step, c begin) error {
	switch j.Email = c.Email; c.Does {
	case "timer":
		deadline.Start(step, 24*time.Hour)
	case "call":
		charge.Start(step, step.ID())
	case "claim":
		chargeID.Claim(step, "ch-1")
	case "problem":
		notify.Fire(step, step.ID())
	}
	return nil
}

func (j *job) end(step *process.Step, by string) {
	email, _ := j.Email.Get()
	step.Emit(done{by, email})
	step.Send("finished", add{1})
	step.End()
}

// jobs parks on a poke unless it is mended.
func jobs(version int, mended bool) *process.Version[job] {
	return process.Define("job", version,
		process.StartOnCommand((*job).begin),
		process.OnTimer(deadline, func(j *job, step *process.Step) { j.end(step, "timer") }),
		process.OnCall(charge, func(j *job, step *process.Step, key string, _ error) { j.end(step, key) }),
		process.On(func(e paid) string { return e.Charge }, func(j *job, step *process.Step, _ paid) { j.end(step, "claim") }).By(chargeID),
		process.On(func(e poke) string { return e.Job }, func(j *job, step *process.Step, _ poke) {
			if !mended {
				step.Park(errors.New("not yet"))
			}
			j.end(step, "poke")
		}),
	)
}

func app(mended bool) runtime.App {
	v1, v2 := jobs(1, mended), jobs(2, mended)
	return runtime.App{v1, v2, takeover.Define(v1, v2, func(_ *takeover.Handoff, j job) (job, error) { return j, nil }), counter, sums}
}
