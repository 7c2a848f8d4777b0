package runtimetest_test

import (
	"fmt"
	"io"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

type (
	placed   struct{ Order string }
	reserve  struct{ Order string }
	reserved struct{ Order string }
	scribble struct{}
	say      struct{ Words []string }
	shipped  struct{ Receipt string }
	expired  struct{ At time.Time }
)

func (placed) MessageName() string   { return "test.Placed" }
func (reserve) MessageName() string  { return "test.Reserve" }
func (reserved) MessageName() string { return "test.Reserved" }
func (scribble) MessageName() string { return "test.Scribble" }
func (say) MessageName() string      { return "test.Say" }
func (shipped) MessageName() string  { return "test.Shipped" }
func (expired) MessageName() string  { return "test.Expired" }

type shelf struct{ Orders []string }

var errSoldOut = messages.Reject("test.sold_out", "sold out")

var stock = actors.Define("stock",
	actors.Decide(func(s shelf, d *actors.Decision, c reserve) error {
		if len(s.Orders) == 2 {
			return errSoldOut
		}
		d.Emit(reserved(c))
		return nil
	}),
	actors.Decide(func(s shelf, _ *actors.Decision, _ scribble) error {
		s.Orders[0] = "scribbled"
		return nil
	}),
	actors.Decide(func(_ shelf, d *actors.Decision, c say) error {
		for _, word := range c.Words {
			d.Emit(wrapperspb.String(word))
		}
		return nil
	}),
	actors.Apply(func(s *shelf, e reserved) { s.Orders = append(s.Orders, e.Order) }),
)

type order struct{ Reserved bool }

const deadline process.Timer = "deadline"

var charge = process.NewCall[string, string]("test.charge", process.Retry{})

// defineOrder has no OnRejected rule, so an order parks when the stock is sold out.
func defineOrder(version int) *process.Version[order] {
	return process.Define("order", version,
		process.StartOn(func(e placed) string { return e.Order }, func(_ *order, step *process.Step, _ placed) {
			step.Send("main", reserve{step.ID()})
			deadline.Start(step, time.Hour)
		}),
		process.On(func(e reserved) string { return e.Order }, func(s *order, step *process.Step, _ reserved) {
			if !s.Reserved {
				charge.Start(step, step.ID())
			}
			s.Reserved = true
		}),
		process.OnCall(charge, func(_ *order, step *process.Step, receipt string, err error) {
			if err != nil {
				step.Fail(err)
				return
			}
			step.Emit(shipped{receipt})
			step.End()
		}),
		process.OnTimer(deadline, func(_ *order, step *process.Step) {
			charge.Stop(step)
			step.Emit(expired{step.Now()})
			step.End()
		}),
	)
}

var (
	v1, v2 = defineOrder(1), defineOrder(2)
	keep   = takeover.Define(v1, v2, func(_ *takeover.Handoff, s order) (order, error) { return s, nil })
	app    = appWith(keep)
)

func appWith(plan takeover.Definition) runtime.App { return runtime.App{stock, v1, v2, plan} }

// recorder is a test whose failures are the subject of another.
type recorder struct {
	testing.TB
	text     strings.Builder
	failed   bool
	cleanups []func()
}

func (r *recorder) Logf(format string, args ...any) { fmt.Fprintf(&r.text, format+"\n", args...) }
func (r *recorder) Output() io.Writer               { return &r.text }
func (r *recorder) Failed() bool                    { return r.failed }
func (r *recorder) Cleanup(f func())                { r.cleanups = append(r.cleanups, f) }

func (r *recorder) Errorf(format string, args ...any) {
	r.failed = true
	r.Logf(format, args...)
}

func (r *recorder) FailNow() {
	r.failed = true
	goruntime.Goexit()
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Logf(format, args...)
	r.FailNow()
}

// failureOf runs a test that must fail, and returns its output with plain, single spaces.
func failureOf(t *testing.T, test func(testing.TB)) string {
	t.Helper()
	r, done := &recorder{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			for _, cleanup := range slices.Backward(r.cleanups) {
				cleanup()
			}
		}()
		test(r)
	}()
	if <-done; !r.failed {
		t.Fatalf("the test passed, and should have failed:\n%s", &r.text)
	}
	t.Log(&r.text)
	return strings.Join(strings.Fields(r.text.String()), " ")
}
