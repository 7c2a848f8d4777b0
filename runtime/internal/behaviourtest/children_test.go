package behaviourtest

import (
	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

func spawn(step *process.Step) { askFlow.For("child").Start(step, Open{"open"}) }

func (both) TestAnAskGoesToItsTagOrToTheSendersID(t suite.T) {
	f := script{"ask": func(step *process.Step) {
		askList.Start(step, Add{"own"})
		askList.For("b").Start(step, Add{"tagged"})
		askList.For("c").Start(step, Add{"no"})
		askList.For("d").Start(step, Add{"quiet"})
	}}.start(t)
	f.publish(Begin{"a", "ask"})
	assert.ElementsMatch(t, []string{"ask", "list=own", "list:b=tagged", "list:c=test.no", "list:d=baton.no_answer"}, f.seen("a"))
	assert.Equal(t, []string{"own"}, f.listed("a"))
	assert.Equal(t, []string{"tagged"}, f.listed("b"))
}

func (both) TestAChildAnswersItsParentAfterARestart(t suite.T) {
	for text, want := range map[string]string{"answer": "yes", "end": "baton.no_answer", "fail": "test.no"} {
		f := script{"spawn": spawn, "answer": emit("yes"), "end": end, "fail": fail}.start(t)
		f.publish(Begin{"parent", "spawn"})
		f.restart(week)
		f.publish(Note{"child", text}, Note{"child", "answer"})
		f.saw("parent", "spawn", "flow:child="+want)
		assert.Equal(t, []journal.Stream{flow("child")}, f.inspect(flow("parent")).Children)
		assert.Equal(t, flow("parent"), f.inspect(flow("child")).Parent)
	}
}

func (both) TestStoppingAnAskStopsOnlyTheWaiting(t suite.T) {
	f := script{"spawn": spawn, "stop": func(step *process.Step) { askFlow.For("child").Stop(step) }, "answer": emit("yes"), "end": end}.start(t)
	f.publish(Begin{"parent", "spawn"})
	f.publish(Note{"parent", "stop"})
	f.publish(Note{"parent", "end"})
	f.publish(Note{"child", "answer"})
	f.saw("parent", "spawn", "stop", "flow:child=baton.gave_up", "end")
	assert.Len(t, f.late("parent"), 1)
	assert.Equal(t, runtime.Running, f.status("child"))
}

func (both) TestAParentIsTakenOverWithoutItsChild(t suite.T) {
	s := script{"spawn": spawn, "answer": emit("yes")}
	v1, v2 := s.version(1), s.version(2)
	f := start(t, runtime.App{list, v1, v2, keep(v1, v2)})
	f.done(f.Promote(f.ctx, v1))
	f.publish(Begin{"parent", "spawn"})
	_, err := f.Rollout(f.ctx, keep(v1, v2), takeover.Options{IDs: []string{"parent"}})
	f.done(err)
	f.publish(Note{"child", "answer"})
	f.saw("parent", "spawn", "flow:child=yes")
	assert.Equal(t, 2, f.inspect(flow("parent")).Version)
	assert.Equal(t, 1, f.inspect(flow("child")).Version)
}
