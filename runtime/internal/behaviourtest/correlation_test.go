package behaviourtest

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

func claim(value string) func(*process.Step) {
	return func(step *process.Step) { charge.Claim(step, value) }
}

func (both) TestAnEmptyIDMeansNotForThisProcess(t suite.T) {
	f := script{}.start(t)
	f.publish(Begin{}, Note{}, Hook{})
	f.advance(2 * week)
	assert.Zero(t, f.count(runtime.Query{}))
	f.problems()
}

func (both) TestTheHighestVersionRoutes(t suite.T) {
	s := script{}
	v1 := s.version(1, process.On(func(Extra) string { return "wrong" }, s.extra))
	f := start(t, runtime.App{list, v1, s.version(2, process.On(Extra.id, s.extra))})
	f.done(f.Promote(f.ctx, v1))
	f.publish(Begin{"a", "begin"}, Extra{"a", "routed"})
	f.saw("a", "begin", "routed")
}

func (both) TestAnIDFunctionThatPanicsListsTheEvent(t suite.T) {
	s := script{}
	f := start(t, s.app(process.On(func(Extra) string { panic("boom") }, s.extra)))
	f.publish(Begin{"a", "begin"}, Extra{"a", "routed"})
	f.redeploy(s.app(process.On(Extra.id, s.extra)))
	f.done(f.Retry(f.ctx, f.problems(runtime.Unmatched)...))
	f.saw("a", "begin", "routed")
}

func (both) TestASecondClaimantParksAfterItsStep(t suite.T) {
	f := script{"claim": claim("v"), "end": end}.start(t)
	f.publish(Begin{"owner", "claim"})
	f.publish(Begin{"rival", "claim"}, Hook{"v", "1"})
	assert.Contains(t, f.problems(runtime.ParkedInstance)[0].Reason, `"owner"`)
	f.saw("rival", "claim")

	f.publish(Note{"owner", "end"})
	f.done(f.Resume(f.ctx, flow("rival")))
	f.publish(Hook{"v", "2"})
	f.saw("owner", "claim", "1", "end")
	f.saw("rival", "claim", "2")
}

func (both) TestAClaimOutlastsItsInstanceButIsFreeToTake(t suite.T) {
	f := script{"claim": claim("v"), "end": end}.start(t)
	f.publish(Begin{"a", "claim"}, Note{"a", "end"})
	f.publish(Hook{"v", "late"})
	assert.Len(t, f.late("a"), 1)
	f.publish(Begin{"b", "claim"})
	f.publish(Hook{"v", "next"})
	f.saw("b", "claim", "next")
	f.problems()
}

func (both) TestReleaseForgetsAClaim(t suite.T) {
	f := script{"claim": claim("v"), "release": func(step *process.Step) { charge.Release(step, "v") }}.start(t)
	f.publish(Begin{"a", "claim"}, Note{"a", "release"})
	f.publish(Hook{"v", "held"})
	f.publish(Begin{"b", "claim"})
	f.saw("a", "claim", "release")
	f.saw("b", "claim", "held")
}

func (both) TestOfManyClaimantsExactlyOneWins(t suite.T) {
	f := script{"claim": claim("v"), "end": end}.start(t)
	f.publish(Begin{"former", "claim"}, Note{"former", "end"})
	f.publish(each(numbered("c", 30), func(id string) any { return Begin{id, "claim"} })...)
	for left := 29; left > 25; left-- {
		running := collect(t, f.Instances(f.ctx, runtime.Query{Status: runtime.Running}))
		require.Len(t, running, 1)
		require.Equal(t, left, f.count(runtime.Query{Status: runtime.Parked}))
		f.publish(Hook{"v", "end"})
		f.saw(running[0].Stream.ID, "claim", "end")
		f.done(f.Retry(f.ctx, collect(t, f.Problems(f.ctx))...))
	}
}
