package dispatch

import (
	"math/rand/v2"
	"sync"
	"time"
)

// Serial runs all work on the goroutines that drive it, one task at a time, in an order drawn from a seed.
// With one caller, a seed repeats exactly. Real delays take no time.
type Serial struct {
	driving sync.Mutex

	mu     sync.Mutex
	random *rand.Rand
	ready  []func()
	closed bool
}

// NewSerial returns a dispatcher for tests.
func NewSerial(seed uint64) *Serial { return &Serial{random: rand.New(rand.NewPCG(seed, 0))} }

// Worker implements Dispatcher.
func (d *Serial) Worker(run func()) func() {
	woken := false
	task := func() {
		d.mu.Lock()
		woken = false
		d.mu.Unlock()
		run()
	}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if !woken {
			woken, d.ready = true, append(d.ready, task)
		}
	}
}

// Go implements Dispatcher.
func (d *Serial) Go(task func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ready = append(d.ready, task)
}

// After implements Dispatcher.
func (d *Serial) After(_ time.Duration, task func()) { d.Go(task) }

// Hold implements Dispatcher. Nothing runs outside the queue, so there is nothing to count.
func (*Serial) Hold() {}

// Release implements Dispatcher.
func (*Serial) Release() {}

// Step runs one task, and reports whether there was one.
func (d *Serial) Step() bool {
	d.driving.Lock()
	defer d.driving.Unlock()
	task := d.draw()
	if task != nil {
		task()
	}
	return task != nil
}

func (d *Serial) draw() func() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.ready) == 0 || d.closed {
		return nil
	}
	i, last := d.random.IntN(len(d.ready)), len(d.ready)-1
	task := d.ready[i]
	d.ready[i], d.ready = d.ready[last], d.ready[:last]
	return task
}

// Drive implements Dispatcher.
func (d *Serial) Drive(done func() bool) {
	for !done() && d.Step() {
	}
}

// Idle implements Dispatcher. It runs all the work before it returns.
func (d *Serial) Idle() <-chan struct{} {
	d.Drive(func() bool { return false })
	return closedChannel()
}

// Close implements Dispatcher. Work that has not run never will, as after a crash.
func (d *Serial) Close() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	return closedChannel()
}

func closedChannel() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}
