package takeovertest

import (
	"fmt"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

var (
	renaming = up.RenameTimer(ping, pong)
	swapping = renaming.RenameTimer(pong, ping)
	lazily   = takeover.Options{Lazy: true}
)

func (both) TestEveryTagOfARenamedTimerKeepsItsDeadline(t suite.T) {
	w := open(t, v1, v2, renaming)
	set, want := deadlines{}, []string{}
	for i, tag := range numbered("tag", 20) { // More than an instance keeps beside its state.
		set[ping.For(tag)], want = time.Duration(1+i)*time.Minute, append(want, "2:pong/"+tag)
	}
	w.publish(Begin{ID: "a", Timers: set})
	w.done(w.rollout(renaming, everyone), 1, 0)
	w.crash()
	w.advance(time.Hour)
	w.Equal(want, w.seen("a"))
	for _, fired := range w.records(stream("a"), journal.TimerFired) {
		w.Equal(epoch.Add(set[ping.For(fired.Tag)]), fired.Time)
	}
}

func (both) TestTwoTimersCanSwapNames(t suite.T) {
	w := open(t, v1, v2, swapping)
	w.publish(Begin{ID: "a", Timers: deadlines{ping: time.Minute, pong: time.Hour}})
	w.done(w.rollout(swapping, everyone), 1, 0)
	w.Equal(map[string]time.Duration{"pong/": time.Minute, "ping/": time.Hour}, w.timers("a"))
	w.advance(2 * time.Hour)
	w.Equal([]string{"2:pong/", "2:ping/"}, w.seen("a"))
}

func (both) TestARenameNeverReplacesATimerThatIsSet(t suite.T) {
	w := open(t, v1, v2, renaming)
	w.publish(Begin{ID: "a", Timers: deadlines{ping: time.Minute, pong: time.Hour}})
	r := w.rollout(renaming, everyone)
	w.Contains(w.stayed(r)["a"], "timer pong is set too")
	w.advance(2 * time.Hour)
	w.Equal([]string{"1:ping/", "2:pong/"}, w.seen("a"))
}

func (both) TestAFiredTimerKeepsItsPlaceInAParkedInbox(t suite.T) {
	for plan, want := range map[takeover.Definition][]string{
		swapping:      {"2:pong/poison", "2:between", "2:ping/poison", "2:last"},
		up.Drop(ping): {"2:between", "2:pong/poison", "2:last"},
	} {
		w := open(t, v1, v2, plan)
		w.publish(Begin{ID: "a", Timers: deadlines{ping.For("poison"): time.Minute, pong.For("poison"): time.Hour}})
		w.advance(time.Minute)
		w.publish(Do{ID: "a", Note: "between"})
		w.advance(time.Hour)
		w.publish(Do{ID: "a", Note: "last"})
		w.on("a", 1, runtime.Parked)
		w.done(w.rollout(plan, everyone), 1, 0)
		w.crash()
		w.Equal(want, w.seen("a"))
		w.Empty(w.timers("a"))
	}
}

func (both) TestALazyHandoffOnATimersOwnFiring(t suite.T) {
	for plan, want := range map[takeover.Definition][]string{
		up:            {"2:ping/1", "2:pong/2"},
		renaming:      {"2:pong/1", "2:pong/2"},
		swapping:      {"2:pong/1", "2:ping/2"},
		up.Drop(ping): {"2:pong/2"},
	} {
		t.Run(fmt.Sprint(want), func(t suite.T) {
			w := open(t, v1, v2, plan)
			w.publish(Begin{ID: "a", Timers: deadlines{ping.For("1"): time.Minute, pong.For("2"): time.Hour}})
			r := w.rollout(plan, lazily)
			w.advance(time.Minute)
			w.Len(w.seen("a"), len(want)-1)
			w.done(r, 1, 0)
			w.crash()
			w.advance(2 * time.Hour)
			w.Equal(want, w.seen("a"))
		})
	}
}

func (both) TestOverdueTimersKeepTheirOrderThroughALazyRename(t suite.T) {
	w := open(t, v1, v2, renaming)
	w.publish(Begin{ID: "a", Timers: deadlines{ping: time.Minute, pang: 2 * time.Minute}})
	w.rollout(renaming, lazily)
	w.clock.Advance(time.Hour)
	w.settle()
	w.Equal([]string{"2:pong/", "2:pang/"}, w.seen("a"))
}

func (both) TestATimerRenamedThereAndBackOnItsOwnFiringIsQueuedOnce(t suite.T) {
	plan := takeover.Chain(renaming, takeover.Define(v2, v3, keep).RenameTimer(pong, ping))
	w := open(t, v1, v2, v3, plan)
	w.publish(Begin{ID: "a", Timers: deadlines{ping: time.Minute}}, Do{ID: "a", PanicOn: 1}, Do{ID: "a", PanicOn: 3})
	w.rollout(plan, lazily)
	w.advance(time.Hour)
	w.on("a", 3, runtime.Parked)
	w.Len(w.inspect("a").Held, 2)
	w.NoError(w.node.Skip(w.ctx, stream("a")))
	w.Equal([]string{"3:ping/"}, w.seen("a"))
}
