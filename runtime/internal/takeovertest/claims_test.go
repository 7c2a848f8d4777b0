package takeovertest

import (
	"fmt"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

var claimGold = takeover.Define(v1, v2, doing(func(step *process.Step) { ticket.Claim(step, "gold") }))

func (both) TestAClaimStaysAcrossAHandoff(t suite.T) {
	w := open(t, v1, v2, up)
	w.publish(Begin{ID: "a", Claim: "gold"})
	w.done(w.rollout(up, everyone), 1, 0)
	w.publish(Hit{"gold"}, Begin{ID: "rival", Claim: "gold"})
	w.Equal([]string{"2:hit gold"}, w.seen("a"))
	w.on("rival", 1, runtime.Parked)
}

func (both) TestANewClaimGetsTheEventsThatWereHeldForIt(t suite.T) {
	w := open(t, v1, v2, claimGold)
	w.publish(Begin{ID: "a"}, Hit{"gold"})
	w.done(w.rollout(claimGold, everyone), 1, 0)
	w.Equal([]string{"2:hit gold"}, w.seen("a"))
}

func (both) TestAHandoffIsRefusedIfItsClaimIsTaken(t suite.T) {
	w := open(t, v1, v2, claimGold)
	w.publish(Begin{ID: "owner", Claim: "gold"}, Begin{ID: "a"})
	previewed := w.preview(claimGold, only("a"))["a"]
	r := w.rollout(claimGold, only("a"))
	w.done(r, 0, 1)
	w.Contains(previewed.Reason, `"owner"`)
	w.Equal(previewed.Reason, w.stayed(r)["a"])
	w.Empty(w.records(stream("a"), journal.Takeover))

	w.publish(Hit{"gold"})
	w.publish(Do{ID: "owner", End: true})
	w.Equal([]string{"1:hit gold"}, w.seen("owner"))
	w.publish(Do{ID: "a"})
	w.done(r, 1, 0)
	w.Empty(previewed.Claims, "one that would stay is shown with what it has now")
}

func (both) TestARefusedHandoffGivesBackTheValuesThatItHadSecured(t suite.T) {
	plan := takeover.Define(v1, v2, doing(func(step *process.Step) {
		ticket.Claim(step, "silver")
		ticket.Claim(step, "gold")
	}))
	w := open(t, v1, v2, plan)
	w.publish(Begin{ID: "owner", Claim: "gold"}, Begin{ID: "a"}, Hit{"silver"})
	w.done(w.rollout(plan, only("a")), 0, 1)
	w.publish(Begin{ID: "b", Claim: "silver"})
	w.Equal([]string{"1:hit silver"}, w.seen("b"))
}

func (both) TestOfManyHandoffsThatWantOneValueExactlyOneMoves(t suite.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t suite.T) {
			w := newWorld(t, seed)
			w.deploy(v1)
			w.begin("o", 6)
			w.deploy(v1, v2, claimGold)
			summary, err := takeover.Summarize(w.node.Preview(w.ctx, claimGold, everyone))
			w.NoError(err)
			w.Equal([]int{1, 5}, []int{summary.Moves, summary.Stays})
			w.done(w.rollout(claimGold, everyone), 1, 5)
			w.publish(Hit{"gold"})
			w.Equal([]string{"2:hit gold"}, w.seen(w.live(2)[0]))
			w.Empty(w.problems())
		})
	}
}

func (both) TestAdoptMendsAnInstanceParkedOnARefusedClaimByReleasingIt(t suite.T) {
	plan := takeover.Define(v1, v2, doing(func(step *process.Step) { ticket.Release(step, "gold") }))
	w := open(t, v1, v2, plan)
	w.publish(Begin{ID: "owner", Claim: "gold"})
	w.publish(Begin{ID: "a", Claim: "gold"})
	w.done(w.rollout(plan, only("a")), 1, 0)
	w.on("a", 2, runtime.Running)
	w.publish(Hit{"gold"})
	w.Equal([]string{"1:hit gold"}, w.seen("owner"))
}
