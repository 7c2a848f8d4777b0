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

// operation is one request of one client.
type operation func(ctx context.Context) error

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

// forEach has the clients call do once for each number below n.
func forEach(ctx context.Context, clients, n int, do func(ctx context.Context, i int) error) error {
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

// round has the clients repeat op for d, and returns the operations a second. The time includes
// that of draining the operations in flight.
func round(ctx context.Context, clients int, d time.Duration, op operation) (float64, error) {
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
	// rate is the median round's operations a second.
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
func bestClients(ctx context.Context, choices []int, d time.Duration, op operation) (int, error) {
	clients, best := choices[0], 0.0
	if len(choices) == 1 {
		return clients, nil
	}
	for _, choice := range choices {
		rate, err := round(ctx, choice, d, op)
		if err != nil {
			return 0, err
		}
		if rate > best {
			best, clients = rate, choice
		}
	}
	return clients, nil
}

// throughput tries each number of clients for a third of d, and runs the best for three rounds of d.
func throughput(ctx context.Context, name string, s Settings, d time.Duration, op operation) (sustained, error) {
	clients, err := bestClients(ctx, s.Clients, d/3, op)
	rates, peaks := make([]float64, 3), make([][]float64, 3)
	for i := 0; i < len(rates) && err == nil; i++ {
		peaks[i], err = peakMemory(s.ServerPIDs, func() (err error) {
			rates[i], err = round(ctx, clients, d, op)
			return err
		})
	}
	if err != nil {
		return sustained{}, err
	}
	log.Printf("%s: %.0f a second from %d clients", name, rates, clients)
	slices.Sort(rates)
	return sustained{rates[1], peaks[0], peaks[2]}, nil
}

// latency has one client repeat op for d, and returns the median and the 99th percentile.
func latency(ctx context.Context, d time.Duration, op operation) (p50, p99 time.Duration, err error) {
	var took []time.Duration
	_, err = round(ctx, 1, d, func(ctx context.Context) error {
		start := time.Now()
		err := op(ctx)
		took = append(took, time.Since(start))
		return err
	})
	slices.Sort(took)
	return took[len(took)/2], took[len(took)*99/100], err
}
