package takeovertest

import (
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

func (both) TestAHandoffOvertakesAParkedInputAndTheNewVersionGetsIt(t suite.T) {
	w := open(t, v1, v2, up)
	w.publish(Begin{ID: "a", Note: "1"}, Do{ID: "a", Note: "2", PanicOn: 1}, Do{ID: "a", Note: "3", End: true})
	w.on("a", 1, runtime.Parked)
	w.done(w.rollout(up, everyone), 1, 0)
	w.Equal([]string{"1:1", "2:2", "2:3"}, w.seen("a"))
	w.on("a", 2, runtime.Ended)
	w.Empty(w.problems())
}

func (both) TestALongBacklogIsWorkedOffInOrderAfterAHandoff(t suite.T) {
	w := open(t, v1, v2, up)
	w.publish(Begin{ID: "a"}, Do{ID: "a", PanicOn: 1})
	publishEach(w, numbered("n", 200), func(note string) Do { return Do{ID: "a", Note: note} })
	w.done(w.rollout(up, everyone), 1, 0)
	w.Equal(numbered("2:n", 200), w.seen("a"))
}

func (both) TestAnInstanceParkedAtItsStartStartsOnTheNewVersionWithoutAdopt(t suite.T) {
	plan := takeover.Define(v1, v2, doing(func(*process.Step) { panic("there is no state to adopt") }))
	w := open(t, v1, v2, plan)
	w.publish(Do{ID: "a", Note: "early"}, Begin{ID: "a", Note: "start", PanicOn: 1}, Do{ID: "a", Note: "behind"})
	w.True(w.preview(plan, everyone)["a"].Moves())
	w.done(w.rollout(plan, everyone), 1, 0)
	w.Equal([]string{"2:start", "2:early", "2:behind"}, w.seen("a"))
	w.on("a", 2, runtime.Running)
	w.Zero(w.info(v1).Running + w.info(v1).Parked)
}

func (both) TestAnInstanceParkedAtItsStartStaysIfTheNewVersionCannotStartOnThatInput(t suite.T) {
	to := scripted(2, "Begin")
	plan := takeover.Define(v1, to, keep)
	w := open(t, v1, to, plan)
	w.publish(Begin{ID: "a", PanicOn: 1})
	r := w.rollout(plan, everyone)
	w.done(r, 0, 1)
	w.Contains(w.stayed(r)["a"], "test.Begin")
	w.on("a", 1, runtime.Parked)
}

func (both) TestAPinEndsWithTheInputThatItWasFor(t suite.T) {
	parent := process.Define("parent", 1,
		process.StartOn(func(e Placed) string { return e.Order }, func(_ *diary, step *process.Step, _ Placed) {
			step.Send("child", Spawn{PanicOn: 1, RejectOn: 2})
		}),
		process.OnRejected(func(*diary, *process.Step, Spawn, error) {}),
	)
	w := open(t, v1, v2, up, parent)
	w.publish(placed("p"))
	w.on("child", 1, runtime.Parked)
	w.done(w.rollout(up, everyone), 1, 0)
	w.Empty(w.info(v2).Needed)

	w.deploy(v1, parent)
	_, err := w.node.Send(w.ctx, "child", Spawn{})
	w.NoError(err)
	w.on("child", 1, runtime.Running)
}

func (both) TestAnInstanceThatParksAtItsStartBehindTheCursorIsOffered(t suite.T) {
	w := open(t, v1, v2, up)
	r := w.halfway(20)
	publishEach(w, numbered("late", 20), func(id string) Begin { return Begin{ID: id, PanicOn: 1} })
	w.advance(paceOf(40))
	w.done(r, 40, 0)
	w.Empty(w.problems())
}
