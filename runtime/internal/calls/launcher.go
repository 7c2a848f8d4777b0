package calls

import (
	"math/rand/v2"
	"strings"
	"time"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/due"
)

const queuePrefix = "call/"

// Launcher is one partition's side of calls. An attempt that has a permit starts when its batch is durable.
// Any other waits in its call's due queue, so a slow service fills no memory and delays no other.
type Launcher struct {
	runner *Runner
	w      *journal.Writer
	random *rand.Rand
	wake   func()
	lanes  []*lane
	byName map[string]*lane
	ready  []*Attempt
}

type lane struct {
	call   *call
	queue  *due.Queue
	inLine bool
}

// NewLauncher returns a partition's launcher. It calls wake when Pump may have work.
func NewLauncher(r *Runner, w *journal.Writer, random *rand.Rand, wake func()) *Launcher {
	l := &Launcher{runner: r, w: w, random: random, wake: wake, byName: map[string]*lane{}}
	for _, queue := range due.Names(w) {
		if name, ok := strings.CutPrefix(queue, queuePrefix); ok {
			l.lane(name)
		}
	}
	return l
}

func (l *Launcher) lane(name string) *lane {
	if l.byName[name] == nil {
		l.byName[name] = &lane{call: l.runner.call(name), queue: due.NewQueue(l.w, queuePrefix+name)}
		l.lanes = append(l.lanes, l.byName[name])
	}
	return l.byName[name]
}

// Queue returns the due queue of a call's attempts.
func (l *Launcher) Queue(name string) *due.Queue { return l.lane(name).queue }

// Permit takes a permit for a call, if one is free and no attempt waits for it. Start must follow.
func (l *Launcher) Permit(name string) bool {
	ok, _ := l.lane(name).call.gate.take(l, false)
	return ok
}

// Start adds an attempt that has a permit to the open batch.
func (l *Launcher) Start(a *Attempt) {
	a.call = l.lane(a.Call).call
	l.ready = append(l.ready, a)
}

// Seal returns the open batch's attempts, which the caller runs once that batch is durable.
func (l *Launcher) Seal() []*Attempt {
	ready := l.ready
	l.ready = nil
	return ready
}

// Close leaves the lines of all gates.
func (l *Launcher) Close() {
	for _, lane := range l.lanes {
		lane.call.gate.leave(l)
	}
}

// Backoff returns the wait after a number of failed attempts, or false if the call gives up.
func (l *Launcher) Backoff(name string, failed int) (time.Duration, bool) {
	retry := l.lane(name).call.Call.Retry
	if retry.Attempts > 0 && failed >= retry.Attempts {
		return 0, false
	}
	wait := ceiling(retry, failed)
	return wait - time.Duration(l.random.Int64N(int64(wait/2)+1)), true
}

func ceiling(retry machine.Retry, failed int) time.Duration {
	if doublings := max(failed-1, 0); doublings < 63 && retry.First <= retry.Max>>doublings {
		return retry.First << doublings
	}
	return retry.Max
}

// Pump delivers the attempts that are due and can get permits, while deliver has room for more.
// It returns when it next has work, apart from what wake announces.
func (l *Launcher) Pump(now int64, deliver func(*storepb.Message) (more bool)) int64 {
	next := nanos.Never
	for _, lane := range l.lanes {
		next = min(next, l.pump(lane, now, deliver))
	}
	return next
}

func (l *Launcher) pump(lane *lane, now int64, deliver func(*storepb.Message) bool) int64 {
	gate := lane.call.gate
	for taken, more := 0, true; more && lane.queue.Next() <= now; taken++ {
		lane.inLine = true
		ok, at := gate.take(l, true)
		if !ok && taken == 0 {
			return at
		} else if !ok {
			break
		}
		started := len(l.ready)
		if more = deliver(lane.queue.Pop(now)); len(l.ready) == started {
			gate.started()
			gate.release()
		}
	}
	if lane.inLine {
		lane.inLine = false
		gate.leave(l)
	}
	return lane.queue.Next()
}
