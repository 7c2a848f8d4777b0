package harness

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/baton/baton/bench/report"
)

const (
	spreadKeys = 1000
	// setupClients is the concurrency of the phases that are not measured.
	setupClients = 64
)

// counter is what the clients were told about one key.
type counter struct {
	key          string
	answers, sum atomic.Int64
}

func runCommands(ctx context.Context, env Env, peer Peer) (report.Figures, error) {
	counters := make([]counter, spreadKeys+1)
	for i := range counters {
		counters[i].key = "key-" + strconv.Itoa(i)
	}
	all := func(do func(c *counter, ctx context.Context, peer Peer) error) error {
		ctx, cancel := context.WithTimeout(ctx, drainTime)
		defer cancel()
		return ForEach(ctx, setupClients, len(counters), func(ctx context.Context, i int) error {
			return do(&counters[i], ctx, peer)
		})
	}
	if err := all((*counter).incr); err != nil {
		return nil, err
	}

	var turn atomic.Int64
	spread, err := throughput(ctx, "1,000 keys", env.Settings, env.Duration, func(ctx context.Context) error {
		return counters[turn.Add(1)%spreadKeys].incr(ctx, peer)
	})
	if err != nil {
		return nil, err
	}
	hot, err := throughput(ctx, "one hot key", env.Settings, env.Duration, func(ctx context.Context) error {
		return counters[spreadKeys].incr(ctx, peer)
	})
	if err != nil {
		return nil, err
	}
	return spread.withMemory(report.Figures{report.CommandsPerSecond: spread.rate, report.HotKeyPerSecond: hot.rate}), all((*counter).check)
}

func (c *counter) incr(ctx context.Context, peer Peer) error {
	value, err := peer.Incr(ctx, c.key)
	if err != nil {
		return fmt.Errorf("%s: %w", c.key, err)
	}
	c.answers.Add(1)
	c.sum.Add(value)
	return nil
}

// check demands that the n answers so far add up to 1 + 2 + ... + n, and that the next is n + 1.
func (c *counter) check(ctx context.Context, peer Peer) error {
	n := c.answers.Load()
	if c.sum.Load() != n*(n+1)/2 {
		return fmt.Errorf("%w: the answers for %s were not 1 to %d, each once", ErrWrong, c.key, n)
	}
	value, err := peer.Incr(ctx, c.key)
	if err != nil {
		return fmt.Errorf("%s: %w", c.key, err)
	}
	if value != n+1 {
		return fmt.Errorf("%w: %s is %d after %d increments", ErrWrong, c.key, value, n+1)
	}
	return nil
}
