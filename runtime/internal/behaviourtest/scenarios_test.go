package behaviourtest

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

// An order starts on Placed and sets a timer. Paid makes it ship and end, and the timer makes it cancel and end.
// Its commands go to the list "depot/ID".
type (
	Placed struct{ Order string }
	Paid   struct{ Order string }
	order  struct{ Item string }
	basket struct{ Items []string } // The state of version 2.
)

func (Placed) MessageName() string { return "test.Placed" }
func (Paid) MessageName() string   { return "test.Paid" }

const expiry process.Timer = "expiry"

func tellDepot(step *process.Step, text string) { step.Send("depot/"+step.ID(), Add{text}) }

func finish(step *process.Step, text string) {
	tellDepot(step, text)
	step.End()
}

func orders[S any](version int, more ...process.Rule[S]) *process.Version[S] {
	return process.Define("order", version, append(more,
		process.StartOn(func(e Placed) string { return e.Order }, func(_ *S, step *process.Step, _ Placed) { expiry.Start(step, 30*time.Minute) }),
		process.On(func(e Paid) string { return e.Order }, func(_ *S, step *process.Step, _ Paid) { finish(step, "ship") }),
		process.OnTimer(expiry, func(_ *S, step *process.Step) { finish(step, "cancel") }),
	)...)
}

func toBasket(from *process.Version[order], to *process.Version[basket]) *takeover.Plan[order, basket] {
	return takeover.Define(from, to, func(_ *takeover.Handoff, old order) (basket, error) {
		return basket{strings.Fields(old.Item)}, nil
	})
}

func (f *fixture) depot(order string, want ...string) {
	f.t.Helper()
	require.Equal(f.t, want, f.listed("depot/"+order))
}

type (
	renamedPlaced struct{ Order string }
	renamedOrder  struct{ Item string }
)

func (renamedPlaced) MessageName() string { return "test.Placed" }

func (both) TestRenamedGoTypesStillCancelOnce(t suite.T) {
	f := start(t, runtime.App{list, orders[order](1)})
	f.publish(Placed{"o"})
	f.redeploy(runtime.App{list, process.Define("order", 1,
		process.StartOn(func(e renamedPlaced) string { return e.Order }, func(*renamedOrder, *process.Step, renamedPlaced) {}),
		process.OnTimer(expiry, func(_ *renamedOrder, step *process.Step) { finish(step, "cancel") }),
	)})
	f.advance(30 * time.Minute)
	f.depot("o", "cancel")
}

func (both) TestAPaidOrderIsNeverCancelled(t suite.T) {
	f := start(t, runtime.App{list, orders[order](1)})
	f.publish(Placed{"o"})
	f.advance(time.Minute)
	f.publish(Paid{"o"})
	f.advance(time.Hour)
	f.depot("o", "ship")
	f.problems()
	assert.Equal(t, 1, f.count(runtime.Query{}))
}

func (both) TestPaidAtTheDeadlineShipsOrCancels(t suite.T) {
	f, ids := start(t, runtime.App{list, orders[order](1)}), numbered("o", 100)
	f.publish(each(ids, func(id string) any { return Placed{id} })...)
	moved := background(func() error { f.clock.Advance(30 * time.Minute); return nil })
	f.post(each(ids, func(id string) any { return Paid{id} })...)
	f.done(moved())
	for _, id := range ids {
		assert.Len(t, f.listed("depot/"+id), 1)
	}
	assert.Equal(t, len(ids), f.count(runtime.Query{Status: runtime.Ended}))
}

func (both) TestAThousandCommandsThatAreAnsweredAtOnceAllFinish(t suite.T) {
	f := script{"ask": func(step *process.Step) { askList.Start(step, Add{"x"}) }, "list=x": end}.start(t)
	f.publish(each(numbered("a", 1000), func(id string) any { return Begin{id, "ask"} })...)
	assert.Equal(t, 1000, f.count(runtime.Query{Status: runtime.Ended}))
}

func TestNoCommandEscapesACrashBeforeTheFirstCommit(t *testing.T) {
	d := newDisk()
	s := script{"go": func(step *process.Step) {
		startWork(step)
		for _, id := range numbered("l", 8) {
			step.Send(id, Add{"x"})
		}
	}}
	f := s.start(suite.Embedded(t), on(d))
	f.settle()
	held, release := d.hold(t)
	sent := background(func() error { return f.try("a", Open{"go"}) })
	<-held
	after := s.start(suite.Embedded(t), on(d.crash(0, 0)))
	after.settle()
	assert.Empty(t, f.service.made())
	assert.Empty(t, after.everything())
	release()
	require.NoError(t, sent())
}

func (both) TestOneCommitThatPlacesBooksAndDeliversIsSeenWhole(t suite.T) {
	s := script{"booked": func(step *process.Step) { charge.Claim(step, "s"+step.ID()) }}
	s["all"] = func(step *process.Step) {
		id := "o" + step.ID()
		step.Emit(Begin{id, "placed"})
		step.Emit(Note{id, "booked"})
		step.Emit(Hook{"s" + id, "delivered"})
	}
	f, ids := s.start(t, partitions(16)), numbered("", 1000)
	_, err := f.Submit(f.ctx, each(ids, func(id string) runtime.Input { return runtime.Command(id, Open{"all"}) })...)
	f.done(err)
	for _, id := range ids {
		f.saw("o"+id, "placed", "booked", "delivered")
	}
}

func (both) TestPaidForAnOrderNeverPlacedIsHeldThenUnmatched(t suite.T) {
	v := orders[order](1)
	f := start(t, runtime.App{list, v})
	f.publish(Paid{"o"})
	f.advance(week - time.Second)
	f.problems()
	assert.Len(t, f.inspect(v.Stream("o")).Held, 1)
	f.advance(time.Second)
	problem := f.problems(runtime.Unmatched)[0]
	assert.Equal(t, v.Stream("o"), problem.Stream)
	assert.Equal(t, "test.Paid", problem.Message.Type)
}

func (both) TestOneOrderInAHundredPanicsAndIsMendedByTakeover(t suite.T) {
	v1 := orders(1, process.On(Extra.id, func(_ *order, step *process.Step, e Extra) {
		if e.ID == "o7" {
			panic("boom")
		}
		tellDepot(step, e.Text)
	}))
	v2 := orders(2, process.On(Extra.id, func(_ *basket, step *process.Step, e Extra) { tellDepot(step, e.Text) }))
	f, ids := start(t, runtime.App{list, v1}), numbered("o", 100)
	for _, id := range ids {
		f.post(Placed{id}, Extra{id, "pack"}, Paid{id})
	}
	f.settle()
	assert.Equal(t, 99, f.count(runtime.Query{Status: runtime.Ended}))
	assert.Equal(t, []string{"test.Extra", "test.Paid"}, each(f.inspect(v1.Stream("o7")).Held, func(h runtime.Held) string { return h.Type }))
	problems := f.problems(runtime.ParkedInstance)

	f.redeploy(runtime.App{list, v1, v2, toBasket(v1, v2)})
	f.takeOver(toBasket(v1, v2))
	f.done(f.Retry(f.ctx, problems...))
	for _, id := range ids {
		f.depot(id, "pack", "ship")
	}
	assert.Equal(t, 100, f.count(runtime.Query{Status: runtime.Ended}))
}

func (both) TestARejectedShipmentIsCompensatedOnce(t suite.T) {
	// The carrier is a flow. While it is parked it queues the command, which leaves room for the takeover.
	v1 := orders(1,
		process.On(Extra.id, func(_ *order, step *process.Step, _ Extra) { step.Send("carrier", Do{"no shipping"}) }),
		process.OnRejected(func(_ *order, step *process.Step, _ Do, err error) { finish(step, "1: "+err.Error()) }))
	v2 := orders(2,
		process.On(Extra.id, func(*basket, *process.Step, Extra) {}),
		process.OnRejected(func(_ *basket, step *process.Step, _ Do, err error) { finish(step, "2: "+err.Error()) }))
	f := start(t, append(script{"bad": park}.app(), v1, v2, toBasket(v1, v2)))
	f.done(f.Promote(f.ctx, v1))
	f.publish(Begin{"carrier", "begin"})
	f.publish(Placed{"plain"}, Extra{ID: "plain"})
	f.depot("plain", "1: no")

	f.publish(Note{"carrier", "bad"})
	f.publish(Placed{"moved"}, Extra{ID: "moved"})
	f.takeOver(toBasket(v1, v2))
	f.done(f.Skip(f.ctx, flow("carrier")))
	f.advance(time.Hour)
	f.depot("moved", "2: no")
}

func (both) TestAMovedTimerFiresOnlyAtItsNewTime(t suite.T) {
	v := orders[order](1)
	f := start(t, runtime.App{list, v})
	f.publish(Placed{"o"})
	assert.Equal(t, []runtime.Timer{{Name: "expiry", Due: epoch().Add(30 * time.Minute)}}, f.inspect(v.Stream("o")).Timers)
	f.done(f.MoveTimer(f.ctx, v.Stream("o"), expiry, epoch().Add(time.Hour)))
	f.advance(time.Hour - time.Second)
	f.depot("o")
	f.advance(time.Second)
	f.depot("o", "cancel")
	assert.ErrorIs(t, f.MoveTimer(f.ctx, v.Stream("o"), expiry, epoch()), runtime.ErrNotFound)
}

func (both) TestACyclicInstanceStartsAfreshAfterARestart(t suite.T) {
	f := start(t, runtime.App{list, script{"set": startAlarm, "end": end}.version(1).Cyclic()})
	f.publish(Begin{"a", "set"})
	f.restart(0)
	require.Zero(t, f.Stats().ActiveActors)
	f.publish(Note{"a", "end"})
	f.restart(0)
	f.publish(Begin{"a", "again"})
	f.advance(2 * time.Hour)
	f.saw("a", "again")
	assert.Equal(t, runtime.Running, f.status("a"))
	assert.Equal(t, 1, f.count(runtime.Query{}))
}
