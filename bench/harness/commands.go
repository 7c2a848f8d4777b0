package harness

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/baton/baton/bench/report"
)

// setupClients is the concurrency of the phases that are not measured.
const setupClients = 64

func runCommands(ctx context.Context, env Env, peer Peer) (report.Figures, error) {
	measure := func(name string, counters *Counters) (sustained, error) {
		if err := counters.each(ctx, peer.Incr, (*counter).incr); err != nil {
			return sustained{}, err
		}
		load, err := throughput(ctx, name, env.Settings, env.Duration, func(ctx context.Context) error { return counters.Next(ctx, peer.Incr) })
		if err != nil {
			return sustained{}, err
		}
		return load, counters.Check(ctx, peer.Incr)
	}
	spread, err := measure("1,000 keys", NewCounters("key-", 1000))
	if err != nil {
		return nil, err
	}
	hot, err := measure("one hot key", NewCounters("hot-", 1))
	return spread.withMemory(report.Figures{report.CommandsPerSecond: spread.rate, report.HotKeyPerSecond: hot.rate}), err
}

// Incr adds 1 to a counter that starts at 0, and returns the new value.
type Incr func(ctx context.Context, key string) (int64, error)

// Counters remembers what the clients were told about some keys.
type Counters struct {
	all  []counter
	turn atomic.Int64
}

type counter struct {
	key          string
	answers, sum atomic.Int64
}

// NewCounters returns n counters, whose keys have a prefix.
func NewCounters(prefix string, n int) *Counters {
	c := &Counters{all: make([]counter, n)}
	for i := range c.all {
		c.all[i].key = prefix + strconv.Itoa(i)
	}
	return c
}

// Next increments the counter whose turn it is.
func (c *Counters) Next(ctx context.Context, incr Incr) error {
	return c.all[c.turn.Add(1)%int64(len(c.all))].incr(ctx, incr)
}

// Check demands that each counter's n answers so far add up to 1 + 2 + ... + n, and that its next is n + 1.
func (c *Counters) Check(ctx context.Context, incr Incr) error {
	return c.each(ctx, incr, (*counter).check)
}

func (c *Counters) each(ctx context.Context, incr Incr, do func(*counter, context.Context, Incr) error) error {
	ctx, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	return ForEach(ctx, setupClients, len(c.all), func(ctx context.Context, i int) error { return do(&c.all[i], ctx, incr) })
}

func (c *counter) incr(ctx context.Context, incr Incr) error {
	value, err := incr(ctx, c.key)
	if err != nil {
		return fmt.Errorf("%s: %w", c.key, err)
	}
	c.answers.Add(1)
	c.sum.Add(value)
	return nil
}

func (c *counter) check(ctx context.Context, incr Incr) error {
	n := c.answers.Load()
	if c.sum.Load() != n*(n+1)/2 {
		return fmt.Errorf("%w: the answers for %s were not 1 to %d, each once", ErrWrong, c.key, n)
	}
	value, err := incr(ctx, c.key)
	if err != nil {
		return fmt.Errorf("%s: %w", c.key, err)
	}
	if value != n+1 {
		return fmt.Errorf("%w: %s is %d after %d increments", ErrWrong, c.key, value, n+1)
	}
	return nil
}
