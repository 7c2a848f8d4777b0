package harness

import (
	"context"
	"log"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/bench/report"
)

// drainTime is how long the operations in flight at the end of a round may take.
const drainTime = time.Minute

// Operation is one request of one client.
type Operation func(ctx context.Context) error

// together runs each of several clients on a goroutine. The first error cancels the others and is
// returned.
func together(ctx context.Context, clients int, client func(ctx context.Context, i int) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var wg sync.WaitGroup
	for i := range clients {
		wg.Go(func() {
			// Clients that waited on one context would contend for the lock of its Done channel.
			own, cancel := context.WithCancel(ctx)
			defer cancel()
			if err := client(own, i); err != nil {
				fail(err)
			}
		})
	}
	wg.Wait()
	return context.Cause(ctx)
}

// ForEach has the clients call do once for each number below n.
func ForEach(ctx context.Context, clients, n int, do func(ctx context.Context, i int) error) error {
	var next atomic.Int64
	return together(ctx, clients, func(ctx context.Context, _ int) error {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if err := do(ctx, i); err != nil {
				return err
			}
		}
		return nil
	})
}

// Round has the clients repeat op for d, and returns the operations a second. The time includes
// that of draining the operations in flight.
func Round(ctx context.Context, clients int, d time.Duration, op Operation) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, d+drainTime)
	defer cancel()
	var total atomic.Int64
	start := time.Now()
	err := together(ctx, clients, func(ctx context.Context, _ int) error {
		for done := int64(1); ; done++ {
			if err := op(ctx); err != nil {
				return err
			}
			if time.Since(start) >= d {
				total.Add(done)
				return nil
			}
		}
	})
	return float64(total.Load()) / time.Since(start).Seconds(), err
}

// sustained is what three rounds under full load measured.
type sustained struct {
	// rate is the mean of the rounds' operations a second.
	rate float64
	// first and last are each server's peak memory in the first round and in the last.
	first, last []float64
}

// withMemory adds the servers' memory to a workload's figures.
func (s sustained) withMemory(figures report.Figures) report.Figures {
	for i := range s.first {
		figures[report.FirstThirdMiB(i+1)], figures[report.LastThirdMiB(i+1)] = s.first[i], s.last[i]
	}
	return figures
}

// bestClients tries each number of clients for d, and returns the fastest.
func bestClients(ctx context.Context, choices []int, d time.Duration, op Operation) (int, error) {
	clients, best := choices[0], 0.0
	if len(choices) == 1 {
		return clients, nil
	}
	for _, choice := range choices {
		rate, err := Round(ctx, choice, d, op)
		if err != nil {
			return 0, err
		}
		if rate > best {
			best, clients = rate, choice
		}
	}
	return clients, nil
}

// throughput tries each number of clients briefly, and runs the best for three rounds that take d together.
func throughput(ctx context.Context, name string, s Settings, d time.Duration, op Operation) (sustained, error) {
	clients, err := bestClients(ctx, s.Clients, s.Duration/5, op)
	rates, peaks := make([]float64, 3), make([][]float64, 3)
	for i := 0; i < len(rates) && err == nil; i++ {
		peaks[i], err = PeakMemory(s.ServerPIDs, func() (err error) {
			rates[i], err = Round(ctx, clients, d/3, op)
			return err
		})
	}
	if err != nil {
		return sustained{}, err
	}
	log.Printf("%s: %.0f a second from %d clients", name, rates, clients)
	return sustained{(rates[0] + rates[1] + rates[2]) / 3, peaks[0], peaks[2]}, nil
}

// latencies are how long some operations took.
type latencies []time.Duration

func (l latencies) millis(percentile int) float64 {
	slices.Sort(l)
	return l[len(l)*percentile/100].Seconds() * 1e3
}

// latency has one client repeat op for d.
func latency(ctx context.Context, d time.Duration, op Operation) (took latencies, err error) {
	_, err = Round(ctx, 1, d, func(ctx context.Context) error {
		start := time.Now()
		err := op(ctx)
		took = append(took, time.Since(start))
		return err
	})
	return took, err
}
