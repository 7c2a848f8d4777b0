package partition

import (
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/feed"
)

// feedEnd is how far the feed is durable, and who waits for more: a call for each node that has subscribers,
// however many those are.
type feedEnd struct {
	durable  uint64
	watchers []*Call
}

func (f *feedEnd) answer() *storepb.Answer {
	return &storepb.Answer{Accepted: true, Feed: &storepb.FeedPage{End: f.durable}}
}

func (f *feedEnd) advance(to uint64) {
	if to > f.durable {
		f.durable = to
		for _, c := range f.watchers {
			c.Reply(f.answer())
		}
		f.watchers = nil
	}
}

// take serves a call. One that follows the feed needs no commit: an owner that has been deposed knows only less
// of the feed, and nothing that is wrong.
func (p *Partition) take(c *Call) {
	switch f := &p.feed; {
	case c.GetSubscription() != nil:
		answer := &storepb.Answer{Failure: fault.Store(feed.Change(p.env.W, p.env.Now, c.Subscription))}
		p.then(func() { c.Reply(answer) })
	case c.GetFeedRead() == nil && !c.GetWait().GetFeed():
		p.serve(c)
	case c.FeedRead != nil && c.FeedRead.After.GetPosition() > f.durable: // Only a true owner may refuse that position.
		p.then(func() { p.readFeed(c) })
	case c.FeedRead != nil:
		p.readFeed(c)
	case c.Wait.After < f.durable:
		c.Reply(f.answer())
	default:
		f.watchers = append(slices.DeleteFunc(f.watchers, func(w *Call) bool { return w.unwanted }), c)
		c.Reply(&storepb.Answer{Accepted: true, Waiting: true})
	}
}

// readFeed reads a page on another goroutine, so that no turn waits for it.
func (p *Partition) readFeed(c *Call) {
	p.Dispatcher.Go(func() {
		var page *storepb.FeedPage
		err := p.Store.Read(p.ctx, p.Number(), func(v journal.View) (err error) {
			page, err = feed.Page(p.Node, v, c.FeedRead)
			return err
		})
		if p.ctx.Err() != nil { // The view may be of a copy that is being dropped, in which turns are missing.
			page, err = nil, fault.Closed
		} else if cause := p.Store.Err(); cause != nil { // Another node can go on.
			page, err = nil, fault.Closed.Errorf("the node has failed: %w", cause)
		}
		c.Reply(&storepb.Answer{Failure: fault.Store(err), Feed: page})
	})
}
