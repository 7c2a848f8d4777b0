package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/partition"
)

// feedWatch is what a node knows of the feeds' ends. All its subscribers share one call to each partition,
// which is made only while one of them waits.
type feedWatch struct {
	mu       sync.Mutex
	ends     [keys.MaxPartitions]uint64
	watching [keys.MaxPartitions]bool
	// news is closed at the next answer. It is nil while nobody waits.
	news chan struct{}
}

// AwaitFeed returns once a partition's feed is known to be longer than ends says, and raises ends to what is known.
func (e *Engine) AwaitFeed(ctx context.Context, ends []uint64) error {
	for {
		if err := e.Err(); err != nil {
			return err
		}
		news, unwatched := e.feeds.look(ends)
		if news == nil {
			return nil
		}
		for _, p := range unwatched {
			e.Fabric.Submit(p, &partition.Call{Reply: func(a *storepb.Answer) { e.feeds.answered(p, a) }, Request: &storepb.Request{
				Message: &storepb.Message{Kind: storepb.Message_PROBE, To: &storepb.Stream{}}, Wait: &storepb.Wait{Feed: true, After: ends[p]},
			}})
		}
		e.Dispatcher.Drive(func() bool { return closed(news) })
		select {
		case <-news:
		case <-e.stopping.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// RaiseFeedEnds raises ends to what the node knows, without asking.
func (e *Engine) RaiseFeedEnds(ends []uint64) {
	e.feeds.mu.Lock()
	defer e.feeds.mu.Unlock()
	e.feeds.raise(ends)
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (w *feedWatch) raise(ends []uint64) (raised bool) {
	for p, end := range ends {
		ends[p], raised = max(end, w.ends[p]), raised || w.ends[p] > end
		w.ends[p] = ends[p]
	}
	return raised
}

// look raises ends if it can. Otherwise it returns what to wait for, and the partitions that the caller must ask.
func (w *feedWatch) look(ends []uint64) (news <-chan struct{}, unwatched []keys.Partition) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.raise(ends) {
		return nil, nil
	}
	for p := range keys.Partition(len(ends)) {
		if !w.watching[p] {
			w.watching[p], unwatched = true, append(unwatched, p)
		}
	}
	if w.news == nil {
		w.news = make(chan struct{})
	}
	return w.news, unwatched
}

// answered takes a failure as no news. That comes when a partition has long had no owner, and is then asked again.
func (w *feedWatch) answered(p keys.Partition, a *storepb.Answer) {
	if a.Waiting {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watching[p], w.ends[p] = false, max(w.ends[p], a.Feed.GetEnd())
	if w.news != nil {
		close(w.news)
		w.news = nil
	}
}

// ReadFeeds makes the reads at once, each of the partition at its index. A nil read gives a nil page.
// They are not admitted like writes, and so take no room from them.
func (e *Engine) ReadFeeds(ctx context.Context, reads []*storepb.FeedRead) ([]*storepb.FeedPage, error) {
	if err := e.Err(); err != nil {
		return nil, err
	}
	answers := make([]chan *storepb.Answer, len(reads))
	for p, read := range reads {
		if read != nil {
			answers[p] = make(chan *storepb.Answer, 1)
			e.Fabric.Submit(keys.Partition(p), &partition.Call{Request: &storepb.Request{FeedRead: read}, Reply: func(a *storepb.Answer) { answers[p] <- a }})
		}
	}
	e.Dispatcher.Drive(func() bool {
		return !slices.ContainsFunc(answers, func(c chan *storepb.Answer) bool { return c != nil && len(c) == 0 })
	})
	pages := make([]*storepb.FeedPage, len(reads))
	for p, answer := range answers {
		if answer == nil {
			continue
		}
		select {
		case a := <-answer:
			if pages[p] = a.Feed; a.Failure != nil {
				return nil, fault.Load(a.Failure)
			}
		case <-e.stopping.Done():
			return nil, e.Err()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return pages, nil
}
