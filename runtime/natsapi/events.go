package natsapi

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/wire"
)

// maxCommits bounds the commits in a publisher's queue, however small they are.
const maxCommits = 8192

// publisher publishes committed events from a goroutine of its own, each partition's in order.
type publisher struct {
	logger *slog.Logger
	queue  chan commit
	// room is how many more bytes the queue may hold. One commit may overdraw it, so that none is too large.
	room    atomic.Int64
	dropped atomic.Uint64
	seldom  rate.Sometimes

	stopping chan struct{}
	running  sync.WaitGroup

	// These belong to the goroutine.
	conn      *nats.Conn
	namespace string
	codec     *messages.Context
	marks     map[int]mark
	reported  uint64
}

// commit is a partition's durable turns or, with reached, a place in the queue that someone waits for.
type commit struct {
	turns   []journal.Turn
	bytes   int64
	reached chan struct{}
}

// mark says that a partition's feed has no event beyond the position quiet, up to the position seen.
type mark struct{ quiet, seen uint64 }

func newPublisher(room int64, logger *slog.Logger) *publisher {
	p := &publisher{
		logger: logger, queue: make(chan commit, maxCommits), stopping: make(chan struct{}),
		marks: map[int]mark{}, seldom: rate.Sometimes{Interval: time.Second},
	}
	p.room.Store(room)
	return p
}

// offer queues a commit, or drops it if there is no room. It runs on the partition's goroutine.
func (p *publisher) offer(turns []journal.Turn, bytes int) {
	if len(turns) == 0 {
		return
	}
	c := commit{turns: turns, bytes: int64(bytes)}
	if p.room.Add(-c.bytes)+c.bytes > 0 {
		select {
		case p.queue <- c:
			return
		default:
		}
	}
	p.room.Add(c.bytes)
	for _, t := range turns {
		for _, r := range t.Records {
			if r.Kind == storepb.Record_EVENT {
				p.dropped.Add(1)
			}
		}
	}
}

func (p *publisher) start(conn *nats.Conn, namespace string, codec *messages.Context) {
	p.conn, p.namespace, p.codec = conn, namespace, codec
	p.running.Go(func() {
		for {
			select {
			case c := <-p.queue:
				p.take(c)
			case <-p.stopping:
				return
			}
		}
	})
}

// catchUp returns when all that is queued by now has been published. The publisher must be running.
func (p *publisher) catchUp() {
	reached := make(chan struct{})
	p.queue <- commit{reached: reached}
	<-reached
}

func (p *publisher) stop() {
	close(p.stopping)
	p.running.Wait()
}

func (p *publisher) take(c commit) {
	for _, t := range c.turns {
		p.publishTurn(t)
	}
	if p.room.Add(c.bytes); c.reached != nil {
		close(c.reached)
	}
	if dropped := p.dropped.Load(); dropped != p.reported {
		p.seldom.Do(func() {
			p.logger.Warn("events were committed but not published, since NATS was slow or away: followers find them in the feed", "events", dropped-p.reported)
			p.reported = dropped
		})
	}
}

func (p *publisher) publishTurn(t journal.Turn) {
	m := p.marks[t.Partition]
	if before := t.Position - uint64(len(t.Records)); before != m.seen {
		m.quiet = before // What lies before was dropped, or committed by another owner.
	}
	for i, stored := range t.Records {
		if stored.Kind != storepb.Record_EVENT {
			continue
		}
		r := t.Record(i)
		r.Encoded, _ = p.codec.Upcast(r.Encoded) // If that fails, it goes out as it is stored.
		e := Event{Record: Record{Record: wire.Record(r)}, After: m.quiet}
		if m.quiet = e.Position; p.publish(e) != nil {
			p.dropped.Add(1)
		}
	}
	m.seen = t.Position
	p.marks[t.Partition] = m
}

func (p *publisher) publish(e Event) error {
	text, err := wire.Marshal(e)
	if err == nil {
		text, err = p.codec.Reveal(text)
	}
	if err != nil || int64(len(text)) > p.conn.MaxPayload() {
		e.omit()
		if text, err = wire.Marshal(e); err != nil {
			return err
		}
	}
	return p.conn.Publish(eventSubject(p.namespace, e.Stream.Name, e.Stream.ID, e.Type), text)
}
