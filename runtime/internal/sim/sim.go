// Package sim runs whole nodes under faults that a seed draws, and checks Baton's promises against what clients saw.
//
// The engine, Pebble, the cluster's code, the NATS client and the NATS server are the real ones. Simulated are time,
// the disks, the network, and the service that processes call. It needs the build that command run makes:
// in any other it would take real time, and would not repeat.
package sim

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats-server/v2/server"
)

// Each seed has at least this many operations and faults.
const (
	minOperations = 1000
	minFaults     = 10
)

// patience is the simulated time within which anything must finish once the faults are healed.
const patience = 5 * time.Minute

// Report sums up a seed.
type Report struct {
	// Digest is a hash of everything that happened, and when.
	Digest string
	Counts map[string]int
}

// world is one seed. Its goroutines never run at once, and yield only when they wait, so it needs no lock.
type world struct {
	*rand.Rand
	began    time.Time
	trace    io.Writer
	counts   map[string]int
	broken   chan error
	nats     *server.Server // Nil for an embedded node.
	machines []*machine
	settings settings

	history    history
	service    service
	subscriber subscriber
	// furthest is the most that a clock has been ahead.
	furthest time.Duration
	// calm is set once no more operations or faults are to begin.
	calm bool
}

// settings is what a seed draws once.
type settings struct {
	nodes, partitions, maxActive int
	logBytes                     int64
	// mixed has the nodes begin on the old build.
	mixed bool
}

// Run runs a seed, and writes what happens to trace. NATS keeps its files in the working directory.
// It leaves its goroutines running, so the process should end afterwards.
func Run(seed uint64, trace io.Writer) (Report, error) {
	digest, buffered := xxhash.New(), bufio.NewWriter(trace)
	w := &world{
		Rand: rand.New(rand.NewPCG(seed, 0)), began: time.Now(), trace: io.MultiWriter(buffered, digest),
		service: service{}, counts: map[string]int{}, broken: make(chan error, 1),
	}
	w.settings = settings{
		nodes: pick(w, 1, 2, 3, 3, 3, 4), partitions: pick(w, 2, 3, 4), maxActive: pick(w, 4, 1000),
		logBytes: pick[int64](w, 32<<10, 1<<30), mixed: w.chance(2),
	}
	w.tell("%+v", w.settings)
	go func() { w.fail(w.run()) }()
	err := <-w.broken
	return Report{fmt.Sprintf("%016x", digest.Sum64()), w.counts}, errors.Join(err, buffered.Flush())
}

func (w *world) run() (err error) {
	if w.count(fmt.Sprintf("seeds with %d nodes", w.settings.nodes)); w.settings.nodes > 1 {
		if w.nats, err = StartNATS("nats"); err != nil {
			return err
		}
	}
	for i := range w.settings.nodes {
		w.machines = append(w.machines, newMachine(w, fmt.Sprint("n", i)))
	}
	if err := w.until("the nodes to open", w.allUp); err != nil {
		return err
	}
	var working sync.WaitGroup
	for range clients {
		working.Go(w.client)
	}
	working.Go(w.operator)
	go w.subscribe()
	for faults := 0; faults < minFaults || w.counts["operations"] < minOperations; faults++ {
		w.sleep(2 * time.Second)
		working.Go(w.fault)
		if time.Since(w.began) > patience {
			return errors.New("the clients get nowhere")
		}
	}
	w.calm = true
	w.tell("healing")
	stuck := time.AfterFunc(2*patience, func() {
		w.fail(errors.Join(errors.New("an operation or a check never ends"), pprof.Lookup("goroutine").WriteTo(w.trace, 1)))
	})
	defer stuck.Stop()
	working.Wait()
	return w.check(context.Background())
}

// fail ends the seed, with nil if it has passed. Only the first call counts.
func (w *world) fail(err error) {
	select {
	case w.broken <- err:
	default:
	}
}

func (w *world) failf(format string, args ...any) { w.fail(fmt.Errorf(format, args...)) }

func (w *world) tell(format string, args ...any) {
	fmt.Fprintf(w.trace, "%9.3f %s\n", time.Since(w.began).Seconds(), fmt.Sprintf(format, args...))
}

func (w *world) count(what string) { w.counts[what]++ }

// chance is true one time in n.
func (w *world) chance(n int) bool { return w.IntN(n) == 0 }

// span draws a whole number of milliseconds up to a limit. Events that fall together save the simulator time.
func (w *world) span(limit time.Duration) time.Duration {
	return time.Duration(w.Int64N(limit.Milliseconds()+1)) * time.Millisecond
}

func (w *world) sleep(limit time.Duration) { time.Sleep(w.span(limit)) }

func pick[T any](w *world, from ...T) T { return from[w.IntN(len(from))] }

func (w *world) until(what string, holds func() bool) error {
	for began := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(began) > patience {
			return fmt.Errorf("stuck: waited %v for %s", patience, what)
		}
	}
	return nil
}

func (w *world) allUp() bool {
	return !slices.ContainsFunc(w.machines, func(m *machine) bool { return m.up() == nil })
}

// anyUp waits for a node that is open, and returns one at random.
func (w *world) anyUp() *life {
	for ; ; time.Sleep(20 * time.Millisecond) {
		if l := pick(w, w.machines...).up(); l != nil {
			return l
		}
	}
}
