package sim

import (
	"context"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/subscription"
)

// subscriber follows the accounts from whichever node is up, and keeps its own position.
type subscriber struct {
	position subscription.Position
	last     map[string]journal.Seq
}

func (w *world) subscribe() {
	w.subscriber.last = map[string]journal.Seq{}
	for ; ; time.Sleep(100 * time.Millisecond) {
		_, err := w.on(w.follow)
		w.passing("a subscription", err)
	}
}

func (w *world) follow(ctx context.Context, n *runtime.Node) error {
	s := &w.subscriber
	for batch, err := range n.Subscribe(ctx, subscription.Options{After: s.position, Filter: subscription.Filter{Streams: []string{"account"}}}) {
		if err != nil || ctx.Err() != nil {
			return err
		}
		for _, e := range batch.Events {
			if e.Seq != s.last[e.Stream.ID]+1 {
				w.failf("the subscriber got %s after sequence %d", e.ID, s.last[e.Stream.ID])
			}
			s.last[e.Stream.ID] = e.Seq
			w.history.see(e.Stream.ID, e.Seq)
		}
		s.position = batch.Position
		w.sleep(300 * time.Millisecond)
	}
	return nil
}
