// Package partition is the unit of ownership, order and commit.
//
// A partition runs one turn at a time, each adding to its open batch. A batch closes when the one before it is
// durable, and everything that reveals its effects waits until it is durable itself: answers, parcels and calls.
package partition

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/calls"
	"github.com/baton/baton/runtime/internal/commit"
	"github.com/baton/baton/runtime/internal/delivery"
	"github.com/baton/baton/runtime/internal/dispatch"
	"github.com/baton/baton/runtime/internal/due"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/project"
	"github.com/baton/baton/runtime/internal/turn"
)

const (
	// batchBytes is the size at which a batch takes no more inputs.
	batchBytes = 2 << 20
	// backlogBytes is the size of the outbox at which a partition takes only what makes it shrink.
	backlogBytes = 8 << 20
	// roundDue bounds the timers or attempts of one round, so that a flood of them leaves room for commands.
	roundDue = 256
)

// Config is what a node's partitions are made from.
type Config struct {
	*turn.Node
	Store      *journal.Store
	Commit     commit.Log
	Transport  delivery.Transport
	Dispatcher dispatch.Dispatcher
	Clock      dispatch.Clock
	Runner     *calls.Runner
	Actors     *actor.ActorSystem
	Seed       uint64
	// MaxActive and MaxActiveBytes bound the actors that each partition keeps between turns.
	MaxActive, MaxActiveBytes int
	PassivateAfter            time.Duration
	// Context ends when the node stops.
	Context context.Context
	// Ask sends a request to a partition, on any node.
	Ask func(keys.Partition, *Call)
	// Documented is told of each document that has become durable, in order.
	Documented func(*storepb.Document)
}

// Partition owns the streams that hash to it.
type Partition struct {
	*Config
	env         turn.Env
	post        *delivery.Post
	active      activeSet
	chores      chores
	projections *project.Keeper
	alarm       dispatch.Alarm
	feed        feedEnd
	copying     copying

	// ctx is that of the partition's attempts.
	ctx    context.Context
	cancel context.CancelFunc
	gauges

	mu      sync.Mutex
	arrived mail

	// started is set once the partition may take what is due. Until then it only serves calls.
	started bool
	// attempts counts those that have been run and have not reported.
	attempts int
	// waiting is the mail that has been picked up and not handled.
	waiting mail
	// behind is the commands that wait for their instances, and freed those that need wait no longer.
	behind map[journal.Stream][]*Call
	freed  []*Call
	// local is the messages between this partition's own streams that the present input has caused.
	local []*storepb.Message
	// unpacking is set while a parcel from this partition itself has messages left, which none may overtake.
	unpacking, tookOwnParcels bool
	// open is what follows the open batch, and sealed what follows the one in the log, or nil.
	open   *aftermath
	sealed *aftermath
}

// mail is what other goroutines leave for a partition.
type mail struct {
	// calls can wait. tasks finish work that is under way, and so are taken whatever the backlog.
	calls     []*Call
	tasks     []func()
	committed bool
	closing   bool
	// deposed is closed once the partition has stopped for good. It is nil until that is asked for.
	deposed chan struct{}
}

// aftermath is what waits for a batch to be durable.
type aftermath struct {
	actions  []func()
	parcels  []*storepb.Parcel
	attempts []*calls.Attempt
	// wanted is set if the batch should be committed. Deleting acknowledged parcels alone can wait.
	wanted bool
	// fed is where the feed ends with the batch.
	fed uint64
}

// New returns a partition, ready to Start.
func New(config *Config, number keys.Partition) *Partition {
	p := &Partition{Config: config, open: &aftermath{}, behind: map[journal.Stream][]*Call{}}
	p.ctx, p.cancel = context.WithCancel(config.Context)
	w := config.Store.Owner(number)
	p.feed.durable = w.Position()
	p.alarm = dispatch.Alarm{Clock: config.Clock, Wake: config.Dispatcher.Worker(p.run)}
	p.env = turn.Env{
		Node: config.Node, W: w, Timers: due.NewQueue(w, "timers"), Send: p.send, Then: p.then,
		Calls: calls.NewLauncher(config.Runner, w, rand.New(rand.NewPCG(config.Seed, uint64(number))), p.Wake),
	}
	p.post, p.active, p.chores = delivery.Open(w, config.Partitions), newActiveSet(p), newChores(w, config.App)
	p.projections = &project.Keeper{Env: &p.env, Ask: p.ask, Document: p.document}
	p.env.Projections, p.copying = p.projections, loadCopying(w)
	return p
}

// Start takes up the work that the store says is unfinished.
func (p *Partition) Start() {
	p.do(func() {
		if !p.paused() {
			p.takeUp()
		}
		p.started, p.open.wanted = true, true
	})
}

func (p *Partition) takeUp() {
	w := p.env.W
	p.takeOwnParcels()
	for to := range p.Partitions {
		p.resend(keys.Partition(to))
	}
	calling := w.Partition().AllCalling()
	for key := range w.Scan(calling, journal.Ascending) {
		p.handle(&storepb.Message{Kind: storepb.Message_RECOVER, To: turn.Address(calling.Rest(key).Stream())})
	}
	mend.Resume(&p.env)
}

// Wake has the partition look at its clock and its mail.
func (p *Partition) Wake() { p.alarm.Wake() }

// do leaves a task for the partition.
func (p *Partition) do(task func()) {
	p.mu.Lock()
	p.arrived.tasks = append(p.arrived.tasks, task)
	p.mu.Unlock()
	p.Wake()
}

// ask sends a request of this partition's own, and runs reply as one of its tasks.
func (p *Partition) ask(to keys.Partition, r *storepb.Request, reply func(*storepb.Answer)) {
	p.Ask(to, &Call{Request: r, Reply: func(a *storepb.Answer) { p.do(func() { reply(a) }) }})
}

// Close has the partition refuse new work, answer those who wait, and commit what it has.
func (p *Partition) Close() {
	p.mu.Lock()
	p.arrived.closing = true
	p.mu.Unlock()
	p.Wake()
}

// Receive takes a parcel from the transport.
func (p *Partition) Receive(parcel *storepb.Parcel) {
	p.do(func() {
		if !p.waiting.closing && !p.paused() { // Otherwise the sender keeps it.
			p.takeOwnParcels()
			p.unpack(parcel)
		}
	})
}

// takeOwnParcels comes before any other parcel. A copy of the store leaves the messages that were in flight as such parcels.
func (p *Partition) takeOwnParcels() {
	if !p.tookOwnParcels {
		p.tookOwnParcels = true
		for _, parcel := range p.post.Unacknowledged(p.env.W.Partition()) {
			p.unpack(parcel)
		}
	}
}

func (p *Partition) unpack(parcel *storepb.Parcel) {
	next, ack := p.post.Receive(parcel)
	if next {
		p.unpacking = keys.Partition(parcel.From) == p.env.W.Partition()
		for i, m := range parcel.Messages {
			p.unpacking = p.unpacking && i+1 < len(parcel.Messages)
			p.handle(m)
		}
	}
	p.then(func() { p.Transport.Acknowledge(ack) })
}

// Acknowledged takes an acknowledgement from the transport.
func (p *Partition) Acknowledged(ack delivery.Ack) {
	p.do(func() {
		if p.post.Acknowledged(ack); ack.Gap {
			p.resend(ack.Receiver)
		}
	})
}

func (p *Partition) then(action func()) {
	p.open.actions, p.open.wanted = append(p.open.actions, action), true
}

// run is one round: it finishes the last commit, takes what is due and what has arrived, and commits again.
func (p *Partition) run() {
	var err error
	defer func() {
		if err != nil {
			p.env.LogFailure("the engine has failed", journal.Stream{}, err)
			p.Store.Fail(err)
		}
	}()
	defer fault.Recover(&err)
	if p.Store.Err() != nil {
		p.alarm.Set(nanos.Never)
		return
	}
	if p.pickUp(); p.waiting.committed {
		p.finish()
	}
	if p.waiting.deposed != nil {
		p.stop()
		return
	}
	p.env.Now = nanos.Of(p.Clock.Now())
	next := p.work()
	if err = p.env.W.Err(); err == nil && p.sealed == nil && (p.open.wanted || p.full()) {
		err = p.seal()
		if p.started && !p.waiting.closing {
			next = min(next, p.chores.queue.Next())
		}
	}
	if p.sealed == nil || p.waiting.closing { // Otherwise its commit ends soon, and does this.
		p.env.W.Rest()
	}
	if p.measure(); p.stalled() { // A commit or an acknowledgement will wake it.
		next = nanos.Never
	}
	if !p.full() && len(p.waiting.tasks) > 0 || !p.stalled() && (next <= p.env.Now || len(p.waiting.calls)+len(p.freed) > 0) {
		p.Wake()
		return
	}
	p.alarm.Set(next)
}

func (p *Partition) pickUp() {
	p.mu.Lock()
	defer p.mu.Unlock()
	from, to := &p.arrived, &p.waiting
	to.tasks = append(to.tasks, from.tasks...)
	for _, c := range from.calls {
		if c.GetCopying() == nil {
			to.calls = append(to.calls, c)
		} else {
			to.tasks = append(to.tasks, func() { p.serveCopying(c) })
		}
	}
	clear(from.calls)
	clear(from.tasks)
	from.calls, from.tasks = from.calls[:0], from.tasks[:0]
	to.committed, to.closing, to.deposed, from.committed = from.committed, from.closing, from.deposed, false
}

func (p *Partition) full() bool { return p.env.W.Size() >= batchBytes }

func (p *Partition) stalled() bool {
	return p.full() || p.started && !p.waiting.closing && !p.paused() && p.post.Backlog() >= backlogBytes
}

// work takes inputs while there is room, and returns when the next is due. Timers go before calls,
// so one that is due is not overtaken by what a caller sends after it has moved the clock.
func (p *Partition) work() (next int64) {
	p.waiting.tasks = takeWhile(p.waiting.tasks, func() bool { return !p.full() }, func(task func()) { task() })
	if p.waiting.closing {
		p.refuseAll()
		return nanos.Never
	} else if p.paused() {
		return p.servePaused()
	}
	for n := 0; p.started && n < roundDue && !p.stalled() && p.env.Timers.Next() <= p.env.Now; n++ {
		p.handle(p.env.Timers.Pop(p.env.Now))
	}
	p.waiting.calls = takeWhile(p.waiting.calls, p.serveFreed, p.take)
	p.serveFreed()
	if !p.started {
		return nanos.Never
	} else if p.stalled() {
		return p.env.Now
	}
	attempts := 0
	next = p.env.Calls.Pump(p.env.Now, func(m *storepb.Message) bool {
		p.handle(m)
		attempts++
		return attempts < roundDue && !p.stalled()
	})
	return min(next, p.doChores(), p.sweepSnapshots(), p.projections.Work(), p.env.Timers.Next(), p.active.passivateIdle())
}

func takeWhile[T any](queue []T, room func() bool, take func(T)) []T {
	n := 0
	for ; n < len(queue) && room(); n++ {
		take(queue[n])
	}
	left := copy(queue, queue[n:])
	clear(queue[left:])
	return queue[:left]
}

func (p *Partition) seal() error {
	p.sealChores()
	p.env.Seal()
	p.open.parcels, p.open.attempts = append(p.open.parcels, p.post.Seal()...), p.env.Calls.Seal()
	batch, err := p.env.W.Seal()
	if err == nil {
		err = p.copying.log(batch)
	}
	if err != nil {
		return err
	}
	if p.Observer != nil && !batch.Empty() {
		turns, size, began := p.env.Observed, batch.Size(), time.Now()
		p.env.Observed = nil
		p.open.actions = slices.Insert(p.open.actions, 0, func() { p.Observer.Committed(turns, size, time.Since(began)) })
	}
	p.open.fed = p.env.W.Position()
	p.sealed, p.open = p.open, &aftermath{}
	p.Commit.Commit(batch, p.committed)
	return nil
}

func (p *Partition) committed(err error) {
	if err != nil {
		p.Store.Fail(err)
		return
	}
	p.mu.Lock()
	p.arrived.committed = true
	p.mu.Unlock()
	p.Wake()
}

// finish reveals the effects of the batch that has become durable.
func (p *Partition) finish() {
	done := p.sealed
	p.sealed = nil
	p.env.W.Applied()
	p.feed.advance(done.fed)
	for _, parcel := range done.parcels {
		p.Transport.Carry(parcel)
	}
	for _, action := range done.actions {
		action()
	}
	attempted := p.attempted
	for _, attempt := range done.attempts {
		if p.waiting.closing || p.paused() {
			p.Runner.Drop(attempt)
		} else {
			p.attempts++
			p.Runner.Run(p.ctx, attempt, attempted)
		}
	}
}

func (p *Partition) attempted(m *storepb.Message) {
	p.do(func() {
		if !m.Overdue {
			p.attempts--
		}
		if !p.paused() { // Otherwise the attempt is made again, by whichever store goes on.
			p.handle(m)
		}
	})
}
