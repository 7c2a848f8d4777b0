// Package repairer runs repairs: it reads a repair's rows, runs the user's transform, writes archives, and sends each
// stream its next step. It keeps nothing that it cannot read again, so the owner of the home partition can take
// a repair up at any point.
package repairer

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/engine"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/partition"
	"github.com/baton/baton/runtime/internal/turn"
)

// A repair that is held up is tried again after a pause that grows from the first to the second.
const (
	firstPause = 5 * time.Millisecond
	lastPause  = time.Second
)

// Config is what a repairer needs of its node.
type Config struct {
	Engine   *engine.Engine
	Archives Archives
	// Rebuild begins to rebuild the projections that fold some event types.
	Rebuild func(ctx context.Context, types ...string) error
	// Lent is set if the engine runs on its callers' goroutines. Repairs then go on only within Lend, one step at a time.
	Lent bool
}

// Repairer is a node's one runner of repairs. It has a goroutine only while one is open.
type Repairer struct {
	Config
	claimant string
	ctx      context.Context
	cancel   context.CancelFunc
	wake     chan struct{}
	routines sync.WaitGroup

	mu               sync.Mutex
	started, running bool

	// passing is held for a pass, which alone uses jobs.
	passing sync.Mutex
	jobs    map[uint64]*job
}

// New returns a repairer, which partitions may wake before it is started.
func New() *Repairer {
	r := &Repairer{claimant: rand.Text(), wake: make(chan struct{}, 1), jobs: map[uint64]*job{}}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

// Start lets it work.
func (r *Repairer) Start(c Config) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Config, r.started = c, true; len(r.wake) > 0 {
		r.spawn()
	}
}

// Close returns when it has stopped. What it leaves unfinished goes on at the next start, or on another node.
func (r *Repairer) Close() {
	r.mu.Lock()
	r.started = false
	r.mu.Unlock()
	r.cancel()
	r.routines.Wait()
}

// Claimant implements turn.Repairer.
func (r *Repairer) Claimant() string { return r.claimant }

// Wake implements turn.Repairer.
func (r *Repairer) Wake() {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.wake <- struct{}{}:
	default:
	}
	if r.started {
		r.spawn()
	}
}

func (r *Repairer) spawn() {
	if !r.running && !r.Lent {
		r.running = true
		r.Engine.Dispatcher.Hold()
		r.routines.Go(r.run)
	}
}

// run counts as the node's work, except while every open repair is held up.
func (r *Repairer) run() {
	defer r.Engine.Dispatcher.Release()
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		if open, moved := r.pass(); !open && r.retire() {
			return
		} else if moved || !open {
			pause = firstPause
			continue
		}
		superseded := r.Engine.Catalog.Load().Superseded
		r.Engine.Dispatcher.Release()
		select {
		case <-r.wake:
		case <-superseded:
		case <-time.After(pause):
		case <-r.ctx.Done():
		}
		r.Engine.Dispatcher.Hold()
	}
}

// retire reports whether the goroutine may end, because nothing has woken it since its last pass began.
func (r *Repairer) retire() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running = len(r.wake) > 0
	return !r.running
}

// Lend takes the open repairs as far as they go, if the node has no goroutines of its own. It reports whether any moved.
func (r *Repairer) Lend() bool {
	if !r.Lent {
		return false
	}
	_, moved := r.pass()
	return moved
}

// pass takes each open repair as far as it goes. It reports whether any is left for this node, and whether any moved.
func (r *Repairer) pass() (open, moved bool) {
	r.passing.Lock()
	defer r.passing.Unlock()
	select {
	case <-r.wake:
	default:
	}
	var numbers []uint64
	err := r.read(keys.Home, func(v journal.View) error {
		numbers = nil
		for key := range v.Scan(keys.OpenRepairs(), journal.Ascending) {
			numbers = append(numbers, keys.LastNumber(key))
		}
		return nil
	})
	for _, number := range numbers {
		if r.jobs[number] == nil {
			r.jobs[number] = &job{Repairer: r, number: number}
		}
		j := r.jobs[number]
		advanced, err := j.advance()
		if moved = moved || advanced; errors.Is(err, mend.ErrFenced) || j.GetStatus() == storepb.Repair_DONE {
			delete(r.jobs, number)
		}
		// One that was fenced at its claim is another node's. One that was fenced later may have come back.
		open = open || j.Repair != nil && j.Status != storepb.Repair_DONE || err != nil && !errors.Is(err, mend.ErrFenced)
	}
	return (open || err != nil) && r.err() == nil, moved
}

func (r *Repairer) err() error {
	if r.ctx.Err() != nil {
		return fault.Closed
	}
	return r.Engine.Err()
}

// interrupted reports whether an error says nothing about the change, but that this node cannot go on with it.
func (r *Repairer) interrupted(err error) bool {
	return err != nil && (errors.Is(err, mend.ErrFenced) || errors.Is(err, fault.Closed) || r.err() != nil)
}

// persist repeats a request for as long as a cluster cannot serve it.
func (r *Repairer) persist(request func() error) error {
	for {
		err := r.err()
		if err == nil {
			err = request()
		}
		if !errors.Is(err, fault.Unavailable) && !errors.Is(err, fault.UnknownOutcome) {
			return err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-r.ctx.Done():
		}
	}
}

// read may run its function more than once.
func (r *Repairer) read(p keys.Partition, read func(journal.View) error) error {
	return r.persist(func() error { return r.Engine.Read(r.ctx, p, read) })
}

// ask passes by the node's admission, which the commands that wait for a locked stream may have filled.
func (r *Repairer) ask(p keys.Partition, request *storepb.Request) (*storepb.Answer, error) {
	answers := make(chan *storepb.Answer, 1)
	r.Engine.Fabric.Submit(p, &partition.Call{Request: request, Reply: func(a *storepb.Answer) { answers <- a }})
	r.Engine.Dispatcher.Drive(func() bool { return len(answers) > 0 })
	select {
	case a := <-answers:
		return a, fault.Load(a.Failure)
	case <-r.ctx.Done():
	case <-r.Engine.Stopping():
	}
	return nil, fault.Closed
}

// Request returns the request for a step to a stream, and its partition. With the zero stream it goes to the home partition.
func Request(e *engine.Engine, to journal.Stream, step *storepb.Step) (keys.Partition, *storepb.Request) {
	p := e.Store.PartitionOf(to)
	if to == (journal.Stream{}) {
		p, to = keys.Home, journal.Stream{Name: mend.HomeStream}
	}
	return p, &storepb.Request{Message: &storepb.Message{Kind: storepb.Message_REPAIR, To: turn.Address(to), Step: step}}
}

// take has a step taken, as often as it says that there is more.
func (r *Repairer) take(to journal.Stream, step *storepb.Step) (a *storepb.Answer, err error) {
	for more := true; more; more = err == nil && a.More {
		err = r.persist(func() (err error) {
			a, err = r.ask(Request(r.Engine, to, step))
			return err
		})
	}
	return a, err
}
