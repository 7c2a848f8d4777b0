package natsapi

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/wire"
	"github.com/baton/baton/runtime/subscription"
)

// Subscription names the subscription whose events are published. Its lag is what has yet to be.
const Subscription = "baton.nats"

const (
	// leadEvery is how often a node looks whether it is the one to publish.
	leadEvery = 100 * time.Millisecond
	// acknowledgeEvery bounds both the commits that publishing costs, and what a failover publishes twice.
	acknowledgeEvery = time.Second
)

// publisher is a subscriber that publishes what it gets. It runs on whichever node leads.
type publisher struct {
	node      *runtime.Node
	conn      *nats.Conn
	namespace string
	logger    *slog.Logger
	seldom    rate.Sometimes

	// published is the position that has yet to be acknowledged, or nil.
	published atomic.Pointer[subscription.Position]
}

func (p *publisher) create(ctx context.Context) error {
	return p.node.CreateSubscription(ctx, Subscription, subscription.Filter{}, subscription.Now)
}

// run publishes whenever the node leads, until ctx ends.
func (p *publisher) run(ctx context.Context) {
	ticker := time.NewTicker(leadEvery)
	defer ticker.Stop()
	for ; ctx.Err() == nil && p.node.Err() == nil; <-ticker.C {
		if !p.node.Leads() {
			continue
		}
		if err := p.lead(ctx, ticker.C); err != nil && ctx.Err() == nil && p.node.Err() == nil {
			p.seldom.Do(func() {
				p.logger.Warn("publishing events over NATS has failed, and will go on from its stored position", "code", wire.Problem(err).Code)
			})
			for range acknowledgeEvery / leadEvery {
				<-ticker.C
			}
		}
	}
}

// lead publishes until the node no longer leads, or something fails.
func (p *publisher) lead(ctx context.Context, ticks <-chan time.Time) error {
	following, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop(nil)
	running.Go(func() { stop(p.follow(following)) })
	for acknowledged := time.Now(); following.Err() == nil; <-ticks {
		if !p.node.Leads() {
			stop(nil)
			running.Wait()
			return p.acknowledge(ctx)
		} else if time.Since(acknowledged) < acknowledgeEvery {
			continue
		} else if err := p.acknowledge(ctx); errors.Is(err, runtime.ErrConflict) || errors.Is(err, runtime.ErrNotFound) {
			return err // An operator has reset or deleted the subscription. Other failures pass.
		}
		acknowledged = time.Now()
	}
	running.Wait()
	_ = p.acknowledge(ctx) // At worst, some events are published twice.
	return context.Cause(following)
}

func (p *publisher) acknowledge(ctx context.Context) error {
	position := p.published.Load()
	if position == nil {
		return nil
	}
	err := p.node.Acknowledge(ctx, Subscription, *position)
	if err == nil {
		p.published.CompareAndSwap(position, nil)
	}
	return err
}

func (p *publisher) follow(ctx context.Context) error {
	p.published.Store(nil)
	if err := p.create(ctx); err != nil {
		return err
	}
	for b, err := range p.node.Subscribe(ctx, subscription.Options{Name: Subscription}) {
		for _, d := range b.Events {
			if err == nil {
				err = p.publish(ctx, d)
			}
		}
		if err == nil { // The log shares the connection, so a backlog must not pile up in it.
			err = p.conn.FlushTimeout(flushTimeout)
		}
		if err != nil {
			return err
		}
		p.published.Store(&b.Position)
	}
	return nil
}

func (p *publisher) publish(ctx context.Context, d runtime.Delivery) error {
	e := Event{Delivery: wire.Delivery(d)}
	e.After = "" // A listener cannot know that it has had all before it.
	text, err := wire.Marshal(e)
	if err == nil {
		if text, err = p.node.Reveal(ctx, text); err != nil {
			return err
		}
	}
	if err != nil || int64(len(text)) > p.conn.MaxPayload() {
		e.omit()
		if text, err = wire.Marshal(e); err != nil {
			return err
		}
	}
	return p.conn.Publish(eventSubject(p.namespace, e.Stream.Name, e.Stream.ID, e.Type), text)
}
