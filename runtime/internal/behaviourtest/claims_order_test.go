package behaviourtest

import (
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

// The values are spread over the partitions, so that some keys answer only after a commit.
func (both) TestAnEventHeldForAClaimComesBeforeNewerOnes(t suite.T) {
	f := script{"claim": func(step *process.Step) { charge.Claim(step, "v"+step.ID()) }, "end": end}.start(t)
	for _, id := range numbered("a", 8) {
		f.publish(Hook{"v" + id, "held"})
		f.publish(Begin{id, "claim"}, Note{id, "end"})
		f.saw(id, "claim", "held", "end")
	}
}

func (both) TestAnEventHeldForAClaimKeepsItsPlaceWhenItParks(t suite.T) {
	s := script{"claim": func(step *process.Step) { charge.Claim(step, "v"+step.ID()) }, "end": end, "held": park}
	f, ids := s.start(t), numbered("a", 8)
	for _, id := range ids {
		f.publish(Hook{"v" + id, "held"}, Hook{"v" + id, "held too"})
		f.publish(Begin{id, "claim"}, Note{id, "end"})
	}
	f.redeploy(script{"end": end}.app())
	f.done(f.Resume(f.ctx, each(ids, flow)...))
	for _, id := range ids {
		f.saw(id, "claim", "held", "held too", "end")
	}
}
