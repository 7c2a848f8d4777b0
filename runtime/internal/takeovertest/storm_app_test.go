package takeovertest

import (
	"time"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// Each version has its own name for the one timer, so a rename that goes wrong strands it.
var (
	stormTimers   = []process.Timer{ping, pong, pang}
	stormVersions = []*process.Version[diary]{stormVersion(1), stormVersion(2), stormVersion(3)}
)

// Alarm sets the timer under the name that the version has for it.
type Alarm struct {
	ID, Tag string
	At      time.Duration
}

func (Alarm) MessageName() string { return "test.Alarm" }

func stormVersion(a actor) *process.Version[diary] {
	timer := stormTimers[a-1]
	return process.Define("order", int(a), append(a.rules("ping", "pong", "pang"),
		process.On(func(e Alarm) string { return e.ID }, func(d *diary, step *process.Step, e Alarm) {
			a.run(d, step, Do{Note: "set " + e.Tag, Timers: deadlines{timer.For(e.Tag): e.At}})
		}),
		process.OnTimer(timer, func(d *diary, step *process.Step) { a.note(d, "rang "+step.Tag()) }),
	)...)
}

// stormBuild has a plan of every kind. There is none from 3 to 1, so some rollbacks can only be exact.
func stormBuild(retireFirst bool) runtime.App {
	one, two, three := stormVersions[0], stormVersions[1], stormVersions[2]
	if retireFirst {
		one = retired1
	}
	const contested process.Key = "contested"
	moody := takeover.Define(one, two, func(h *takeover.Handoff, d diary) (diary, error) {
		switch len(d.Seen) % 5 {
		case 0:
			return d, takeover.ErrStay
		case 1:
			contested.Claim(h.Step, "value")
		}
		return d, nil
	}).RenameTimer(ping, pong)
	release := doing(func(step *process.Step) { contested.Release(step, "value") })
	build := runtime.App{
		one, two, three, moody,
		takeover.Replay(two, three, release).RenameTimer(pong, pang),
		takeover.Chain(moody, takeover.Define(two, three, keep).RenameTimer(pong, pang)),
		takeover.Define(three, two, keep).RenameTimer(pang, pong),
	}
	if !retireFirst {
		build = append(build, takeover.Define(two, one, release).RenameTimer(pong, ping))
	}
	return build
}
