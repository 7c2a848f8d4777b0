package rollout

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/dispatch"
	"github.com/baton/baton/runtime/internal/turn"
)

// Submit hands a request to a partition, and calls reply with its durable answer.
type Submit func(p keys.Partition, request *storepb.Request, reply func(*storepb.Answer))

// Driver paces the running rollouts, pauses those whose instances park, and marks those that are done.
// It keeps nothing that it cannot ask the partitions for again.
type Driver struct {
	node       *turn.Node
	submit     Submit
	dispatcher dispatch.Dispatcher
	alarm      dispatch.Alarm
	traffic    func() Traffic
	jobs       map[string]*job
	on         bool

	mu   sync.Mutex
	mail []func()
}

type job struct {
	id   string
	pass uint32
	// slices counts those that are under way. holds counts the rests and changes of status, during which none begins.
	slices, holds int
	shares        []share
	next          int
	pace          pace
}

// share is what the driver knows of one partition's part.
type share struct {
	*storepb.Progress
	// stale is set if the progress has to be asked for, and waiting if a lazy rollout's cursor cannot go on.
	stale, waiting bool
	// asked is set while it has a slice under way.
	asked bool
}

// NewDriver returns a node's driver. Wake it whenever the catalog changes.
func NewDriver(node *turn.Node, submit Submit, d dispatch.Dispatcher, clock dispatch.Clock, traffic func() Traffic) *Driver {
	driver := &Driver{node: node, submit: submit, dispatcher: d, traffic: traffic, jobs: map[string]*job{}}
	driver.alarm = dispatch.Alarm{Clock: clock, Wake: d.Worker(driver.run)}
	return driver
}

// Start lets the driver work, once the partitions do.
func (d *Driver) Start() { d.post(func() { d.on = true }) }

// Close stops the driver, until Start.
func (d *Driver) Close() { d.post(func() { d.on, d.jobs = false, nil }) }

// Wake has the driver look for work.
func (d *Driver) Wake() { d.alarm.Wake() }

// Progressed tells the driver that a partition's progress has changed on its own.
func (d *Driver) Progressed(rollout string, p keys.Partition) {
	d.post(func() {
		if j := d.jobs[rollout]; j != nil {
			j.shares[p].stale = true
		}
	})
}

// Refresh has the driver ask every partition for its progress, in case news of it was lost.
func (d *Driver) Refresh() {
	d.post(func() {
		for _, j := range d.jobs {
			for p := range j.shares {
				j.shares[p].stale = true
			}
		}
	})
}

func (d *Driver) post(do func()) {
	d.mu.Lock()
	d.mail = append(d.mail, do)
	d.mu.Unlock()
	d.Wake()
}

func (d *Driver) run() {
	d.mu.Lock()
	mail := d.mail
	d.mail = nil
	d.mu.Unlock()
	for _, do := range mail {
		do()
	}
	if !d.on {
		d.alarm.Set(nanos.Never)
		return
	}
	state, jobs, next := d.node.Catalog.Load(), map[string]*job{}, nanos.Never
	for _, r := range state.Running() {
		j := d.jobs[r.Id]
		if j == nil || j.pass != r.Pass {
			j = &job{id: r.Id, pass: r.Pass, shares: slices.Repeat([]share{{stale: true}}, d.node.Partitions)}
		}
		jobs[r.Id] = j
		for before := -1; j.holds == 0 && before < j.slices && j.slices < j.pace.width(r); {
			before = j.slices
			next = min(next, d.advance(j, state.Documents[r.Id]))
		}
		if j.holds+j.slices > 0 && j.pace.paced && j.pace.next > nanos.Of(d.alarm.Clock.Now()) {
			next = min(next, j.pace.next)
		}
	}
	d.jobs = jobs
	d.alarm.Set(next)
}

// advance makes a job's next request, or returns when on the node's clock its pace allows one.
func (d *Driver) advance(j *job, doc *storepb.Document) int64 {
	r := doc.Rollout
	var parked int64
	surveyed, done := true, j.slices == 0
	j.pace.offered = 0
	for _, s := range j.shares {
		parked, j.pace.offered = parked+s.GetParked(), j.pace.offered+s.GetMoved()+s.GetStayed()
		surveyed = surveyed && s.Progress != nil
		done = done && !s.stale && j.scanned(s) && s.Securing == 0
	}
	if parked -= r.ParkedAccepted; r.MaxParked >= 0 && parked > r.MaxParked {
		d.finish(j, doc, storepb.Rollout_PAUSED, fmt.Sprintf("%d moved instances have parked, and the limit is %d", parked, r.MaxParked))
		return nanos.Never
	} else if done {
		d.finish(j, doc, storepb.Rollout_DONE, "")
		return nanos.Never
	}
	now := nanos.Of(d.alarm.Clock.Now())
	handoffs, at := j.pace.allowance(r.PerSecond, now, d.traffic())
	for range j.shares {
		p := j.next
		j.next = (j.next + 1) % len(j.shares)
		if s := j.shares[p]; s.asked {
			continue
		} else if surveyed && handoffs > 0 && !j.scanned(s) && (!s.waiting || s.stale) {
			d.slice(j, r, p, handoffs)
			return nanos.Never
		} else if s.stale && (!surveyed || handoffs == 0 || j.scanned(s)) {
			d.slice(j, r, p, 0)
			return nanos.Never
		}
	}
	return at
}

func (j *job) scanned(s share) bool { return s.GetPass() == j.pass && s.GetScanned() }

func (d *Driver) slice(j *job, r *storepb.Rollout, p int, handoffs uint32) {
	j.slices++
	j.shares[p].asked, j.shares[p].stale = true, false
	request := &storepb.Request{Slice: &storepb.Slice{Rollout: j.id, Pass: j.pass, Handoffs: handoffs}}
	d.submit(keys.Partition(p), request, func(a *storepb.Answer) {
		d.post(func() {
			j.slices--
			if j.shares[p].asked = false; a.Failure != nil {
				j.shares[p].stale = true
				d.retry(j)
				return
			}
			j.shares[p].Progress, j.shares[p].waiting = a.Progress, a.Waiting
			if rest := j.pace.spent(r.PerSecond, a); rest > 0 {
				d.rest(j, rest)
			}
		})
	})
}

// retry has a job go on after a request has failed, unless that is because the node is closing.
func (d *Driver) retry(j *job) {
	if d.on {
		d.rest(j, 10*time.Millisecond)
	}
}

func (d *Driver) rest(j *job, rest time.Duration) {
	j.holds++
	d.dispatcher.After(rest, func() { d.post(func() { j.holds-- }) })
}

// finish changes the rollout's status. If an operator has changed the rollout meanwhile, the write is refused.
func (d *Driver) finish(j *job, doc *storepb.Document, status storepb.Rollout_Status, reason string) {
	j.holds++
	doc = doc.CloneVT()
	doc.Revision, doc.Rollout.Status, doc.Rollout.Reason = doc.Revision+1, status, reason
	d.submit(keys.Home, &storepb.Request{Document: doc}, func(a *storepb.Answer) {
		if a.Failure == nil && status == storepb.Rollout_PAUSED {
			d.node.Log.Error("a rollout has paused itself", "rollout", j.id, "reason", reason)
		}
		if a.Failure != nil {
			d.post(func() {
				j.holds--
				d.retry(j)
			})
		}
	})
}
