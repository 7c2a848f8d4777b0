//go:build unix

package faulttest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/internal/cluster/faulttest/testdata/app"
)

// pause is what a writer leaves between its requests, and so the least stall that can be measured.
const pause = 100 * time.Millisecond

// load is a writer for each partition, one that begins errands, and one without idempotency keys.
type load struct {
	tb     testing.TB
	ctx    context.Context
	ledger *ledger
	name   string
	via    *client.Client

	stopping atomic.Bool
	writers  sync.WaitGroup
	// marks counts the acknowledgements of each partition's writer.
	marks [partitions]atomic.Int64

	mu sync.Mutex
	// stall is the longest gap between two acknowledgements from one partition.
	stall time.Duration
	// failures is the errors with which the client gave up. Those requests were made again.
	failures []error
}

// newLoad returns a load with no writer yet.
func (c *cluster) newLoad(ctx context.Context, via *client.Client) *load {
	c.loads++
	return &load{tb: c.tb, ctx: ctx, ledger: c.ledger, name: fmt.Sprint("load", c.loads), via: via}
}

// underLoad runs a scenario under load through a client, until every partition has gone on after it. Then it checks the cluster.
func (c *cluster) underLoad(via *client.Client, scenario func(*load)) *load {
	c.tb.Helper()
	ctx, cancel := context.WithCancel(c.ctx)
	l := c.newLoad(ctx, via)
	defer l.writers.Wait()
	defer cancel()
	for p := range keys.Partition(partitions) {
		l.writers.Go(func() { l.count(p) })
	}
	l.writers.Go(l.runErrands)
	keyless := c.keylessClients()
	l.writers.Go(func() { l.countWithoutKeys(keyless) })

	c.awaitProgress(l)
	scenario(l)
	c.awaitProgress(l)
	l.stopping.Store(true)
	l.writers.Wait()
	c.check()
	return l
}

// awaitProgress waits until every partition has acknowledged a few more marks.
func (c *cluster) awaitProgress(l *load) {
	c.tb.Helper()
	var goals [partitions]int64
	for p := range goals {
		goals[p] = l.marks[p].Load() + 3
	}
	c.await("every partition to take writes", func() error {
		require.False(c.tb, c.tb.Failed(), "a writer has failed")
		for p, goal := range goals {
			if l.marks[p].Load() < goal {
				return fmt.Errorf("partition %d is stuck: %w", p, errors.Join(l.failed()...))
			}
		}
		return nil
	})
}

func (l *load) failed() []error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failures
}

// next waits for a writer's next turn, and reports whether it has one.
func (l *load) next() bool {
	select {
	case <-time.After(pause):
	case <-l.ctx.Done():
	}
	return l.ctx.Err() == nil && !l.stopping.Load()
}

// insist makes a request until it succeeds, and reports whether it has. Only errors that invite a retry may come.
func (l *load) insist(request func() error) bool {
	for err := request(); err != nil; err = request() {
		if l.ctx.Err() != nil {
			return false
		} else if !errors.Is(err, runtime.ErrTryAgain) && !errors.Is(err, runtime.ErrUnknownOutcome) {
			l.tb.Errorf("a request has failed for good: %v", err)
			return false
		}
		l.mu.Lock()
		l.failures = append(l.failures, err)
		l.mu.Unlock()
		l.next()
	}
	return true
}

// add makes one mark, and returns its sequence, or 0 if the test has failed.
func (l *load) add(tally, mark string) uint64 {
	var receipt api.Receipt
	if l.insist(func() (err error) {
		receipt, err = l.via.Send(l.ctx, tally, app.Add{Mark: mark}, client.IdempotencyKey(mark))
		return err
	}) {
		l.ledger.acknowledge(tally, mark, receipt.Seq)
	}
	return receipt.Seq
}

// tallyIn returns the ID of a tally in a partition.
func tallyIn(p keys.Partition, prefix string) string {
	for i := 0; ; i++ {
		if id := fmt.Sprint(prefix, "-", i); keys.PartitionOf(id, partitions) == p {
			return id
		}
	}
}

// count writes to a tally of its own, and now and then requires a read to show its last write.
func (l *load) count(p keys.Partition) {
	tally, last := tallyIn(p, l.name), time.Now()
	for n := uint64(1); l.next(); n++ {
		if seq := l.add(tally, fmt.Sprint(tally, " ", n)); seq != n {
			if l.ctx.Err() == nil {
				l.tb.Errorf("write %d to %s has the sequence %d", n, tally, seq)
			}
			return
		}
		l.mu.Lock()
		l.stall, last = max(l.stall, time.Since(last)), time.Now()
		l.mu.Unlock()
		if l.marks[p].Add(1); n%4 == 0 {
			l.requireFresh(tally, n)
		}
	}
}

func (l *load) requireFresh(tally string, seq uint64) {
	l.insist(func() error {
		entity, err := l.via.Entity(l.ctx, tallyStream(tally))
		if err == nil && entity.Seq != seq {
			return fmt.Errorf("%s reads as at %d, after %d was acknowledged", tally, entity.Seq, seq)
		}
		return err
	})
}

// runErrands keeps errands at every stage: each sleeps while several others begin.
func (l *load) runErrands() {
	for n := 0; l.next(); n++ {
		l.begin(fmt.Sprint(l.name, "-errand-", n), keys.Partition(n%partitions), 5*pause)
	}
}

func (l *load) begin(id string, reportsTo keys.Partition, nap time.Duration) {
	begin := app.Begin{Tally: tallyIn(reportsTo, "errands"), Millis: int(nap.Milliseconds())}
	if l.send(id, begin) {
		l.ledger.begin(id, begin.Tally)
	}
}

// send sends the one command that a stream gets from outside, and reports whether that has succeeded.
func (l *load) send(id string, command messages.Named) bool {
	return l.insist(func() error {
		_, err := l.via.Send(l.ctx, id, command, client.IdempotencyKey(id))
		return err
	})
}

// countWithoutKeys sends each mark once. Only the nodes themselves can keep it from being repeated when they resend it,
// and an answer that nothing was done must be true.
func (l *load) countWithoutKeys(nodes []*client.Client) {
	for n := 0; l.next(); n++ {
		tally, mark := tallyIn(keys.Partition(n/len(nodes)%partitions), "keyless"), fmt.Sprint(l.name, " ", n)
		l.writers.Go(func() {
			ctx, cancel := context.WithTimeout(l.ctx, 15*time.Second)
			defer cancel()
			switch receipt, err := nodes[n%len(nodes)].Send(ctx, tally, app.Add{Mark: mark}); {
			case err == nil:
				l.ledger.acknowledge(tally, mark, receipt.Seq)
			case errors.Is(err, runtime.ErrUnknownOutcome):
				l.ledger.doubt(mark)
			case !errors.Is(err, runtime.ErrTryAgain):
				l.tb.Errorf("a request without a key has failed for good: %v", err)
			}
		})
	}
}

func (c *cluster) keylessClients() (clients []*client.Client) {
	for _, n := range c.nodes {
		clients = append(clients, c.connect(client.Options{Attempts: 1, HTTP: &http.Client{Transport: keyless{&http.Transport{}}}}, n))
	}
	return clients
}

// keyless takes off the idempotency key that the client puts on every command.
type keyless struct{ *http.Transport }

func (k keyless) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Del(api.HeaderIdempotencyKey)
	return k.Transport.RoundTrip(r)
}
