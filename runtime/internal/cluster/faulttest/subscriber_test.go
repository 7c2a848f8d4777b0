//go:build unix

package faulttest

import (
	"context"
	"fmt"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/subscription"
)

// subscriber follows every event, and checks that each is its stream's next.
type subscriber struct {
	mu   sync.Mutex
	last map[api.Stream]uint64
	err  error
}

func (s *subscriber) follow(ctx context.Context, via *client.Client) {
	for batch, err := range via.Subscribe(ctx, subscription.Options{}) {
		s.mu.Lock()
		for _, e := range batch.Events {
			if order := (subscription.Seen{Last: s.last[e.Stream]}).Check(e.Link()); order != subscription.Next {
				err = fmt.Errorf("the event %s is %s", e.ID, order)
			}
			s.last[e.Stream] = e.Seq
		}
		s.err = err
		if s.mu.Unlock(); err != nil {
			return
		}
	}
}

func (s *subscriber) lacks(t require.TestingT, l *ledger) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	require.NoError(t, s.err)
	for tally, marks := range l.acknowledged {
		for mark, seq := range marks {
			if s.last[tallyStream(tally)] < seq {
				return fmt.Errorf("it lacks the mark %s", mark)
			}
		}
	}
	return nil
}

// withSubscribers runs a scenario beside a subscriber at each node, which must get all that is acknowledged, once and in order.
func withSubscribers(scenario func(*cluster, *load)) func(*cluster, *load) {
	return func(c *cluster, l *load) {
		ctx, cancel := context.WithCancel(c.ctx)
		var following sync.WaitGroup
		defer following.Wait()
		defer cancel()
		var subscribers []*subscriber
		for _, n := range c.members {
			s, via := &subscriber{last: map[api.Stream]uint64{}}, c.direct(n)
			subscribers = append(subscribers, s)
			following.Go(func() { s.follow(ctx, via) })
		}
		catchUp := func() {
			acknowledged := l.ledger.snapshot()
			for _, s := range subscribers {
				c.await("a subscriber to catch up", func() error { return s.lacks(c.tb, acknowledged) })
			}
		}
		catchUp()
		scenario(c, l)
		c.awaitProgress(l)
		catchUp()
	}
}
