package dispatch

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// maxSpare bounds the goroutines that wait for a task. Keeping them saves growing a new stack for each.
const maxSpare = 256

// Parallel gives each worker a goroutine.
type Parallel struct {
	work    atomic.Int64
	watched atomic.Bool
	spare   atomic.Int32
	tasks   chan func()
	closed  atomic.Bool
	workers sync.WaitGroup

	mu      sync.Mutex
	idle    chan struct{} // Nil unless someone waits.
	signals []chan struct{}
}

// NewParallel returns a dispatcher for production.
func NewParallel() *Parallel { return &Parallel{tasks: make(chan func())} }

// Worker implements Dispatcher.
func (d *Parallel) Worker(run func()) func() {
	var woken atomic.Bool
	signal := make(chan struct{}, 2) // One wake, and Close.
	d.mu.Lock()
	d.signals = append(d.signals, signal)
	d.mu.Unlock()
	d.workers.Go(func() {
		for range signal {
			if d.closed.Load() {
				return
			}
			runtime.Gosched() // Go runs a woken goroutine next. Those that are ready go first, so that one run takes what all of them bring.
			woken.Store(false)
			run()
			d.Release()
		}
	})
	return func() {
		if woken.Load() {
			return
		}
		// The work is counted first, so that whoever finds the worker woken cannot then find the dispatcher idle.
		if d.Hold(); woken.CompareAndSwap(false, true) {
			signal <- struct{}{}
		} else {
			d.Release()
		}
	}
}

// Go implements Dispatcher.
func (d *Parallel) Go(task func()) {
	select {
	case d.tasks <- task:
	default:
		go d.serve(task)
	}
}

func (d *Parallel) serve(task func()) {
	for task != nil {
		task()
		if task = nil; d.spare.Add(1) <= maxSpare && !d.closed.Load() {
			task = <-d.tasks
		}
		d.spare.Add(-1)
	}
}

// After implements Dispatcher.
func (d *Parallel) After(delay time.Duration, task func()) {
	d.Hold()
	time.AfterFunc(delay, func() {
		task()
		d.Release()
	})
}

// Hold implements Dispatcher.
func (d *Parallel) Hold() { d.work.Add(1) }

// Release implements Dispatcher.
func (d *Parallel) Release() {
	if d.work.Add(-1) == 0 && d.watched.Load() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.announce()
	}
}

func (d *Parallel) announce() {
	if d.idle != nil && d.work.Load() == 0 {
		close(d.idle)
		d.idle = nil
		d.watched.Store(false)
	}
}

// Drive implements Dispatcher.
func (*Parallel) Drive(func() bool) {}

// Idle implements Dispatcher.
func (d *Parallel) Idle() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.idle == nil {
		d.idle = make(chan struct{})
	}
	idle := d.idle
	d.watched.Store(true)
	d.announce()
	return idle
}

// Close implements Dispatcher.
func (d *Parallel) Close() <-chan struct{} {
	d.closed.Store(true)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, signal := range d.signals {
		signal <- struct{}{}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for d.spare.Load() > 0 {
			select {
			case d.tasks <- nil:
			case <-time.After(time.Millisecond):
			}
		}
		d.workers.Wait()
	}()
	return done
}
