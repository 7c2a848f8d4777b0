// Package link carries frames between nodes over core NATS, in order and at most once.
// Frames for one node are sent together, and a receiver can tell when it has missed some.
package link

import (
	"context"
	"encoding/binary"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
)

const (
	// envelopeBytes is the size at which an envelope takes no more frames.
	envelopeBytes = 256 << 10
	// A message starts with the sender's incarnation, its number, and flags.
	headerBytes = 17

	firstPiece = 1
	lastPiece  = 2
)

// Peer is one run of a node.
type Peer struct {
	Name        string
	Incarnation uint64
}

// Link is one node's end.
type Link struct {
	Log  *jetlog.Log
	Self Peer
	// Revision is put on each envelope.
	Revision func() uint64
	// Receive and Missed are called from one goroutine.
	Receive func(from Peer, e *storepb.Envelope)
	Missed  func()

	ctx     context.Context
	senders sync.WaitGroup
	mu      sync.Mutex
	out     map[string]*outgoing
	in      map[string]*incoming
}

type outgoing struct {
	frames []*storepb.Frame
	signal chan struct{}
}

type incoming struct {
	incarnation, number uint64
	// pieces is the envelope so far. It is nil between envelopes, and after a gap.
	pieces []byte
}

// Start has the link work until the context ends.
func (l *Link) Start(ctx context.Context) error {
	l.ctx, l.out, l.in = ctx, map[string]*outgoing{}, map[string]*incoming{}
	_, err := l.Log.Conn.Subscribe(l.Log.Names.Subject("node", l.Self.Name, "*"), l.receive)
	return err
}

// Wait returns when the link's goroutines have, after its context has ended.
func (l *Link) Wait() {
	l.mu.Lock()
	l.out = nil
	l.mu.Unlock()
	l.senders.Wait()
}

// Send queues a frame, which nothing may change afterwards. It does not block.
func (l *Link) Send(to string, f *storepb.Frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.out == nil {
		return
	}
	o := l.out[to]
	if o == nil {
		o = &outgoing{signal: make(chan struct{}, 1)}
		l.out[to] = o
		l.senders.Go(func() { l.send(l.Log.Names.Subject("node", to, l.Self.Name), o) })
	}
	if o.frames = append(o.frames, f); len(o.frames) == 1 {
		select {
		case o.signal <- struct{}{}:
		default:
		}
	}
}

func (l *Link) send(subject string, o *outgoing) {
	var number uint64
	for {
		select {
		case <-o.signal:
		case <-l.ctx.Done():
			return
		}
		l.mu.Lock()
		frames := o.frames
		o.frames = nil
		l.mu.Unlock()
		for len(frames) > 0 {
			n := 0
			for size := 0; n < len(frames) && size < envelopeBytes; n++ {
				size += frames[n].SizeVT()
			}
			data, _ := (&storepb.Envelope{Revision: l.Revision(), Frames: frames[:n]}).MarshalVT() // It cannot fail.
			number, frames = l.publish(subject, number, data), frames[n:]
		}
	}
}

func (l *Link) publish(subject string, number uint64, data []byte) uint64 {
	for flags := byte(firstPiece); len(data) > 0; flags = 0 {
		n := min(len(data), l.Log.PieceBytes())
		if number++; n == len(data) {
			flags |= lastPiece
		}
		message := binary.BigEndian.AppendUint64(make([]byte, 0, headerBytes+n), l.Self.Incarnation)
		message = append(append(binary.BigEndian.AppendUint64(message, number), flags), data[:n]...)
		_ = l.Log.Conn.Publish(subject, message) // The receiver notices a loss by the number.
		data = data[n:]
	}
	return number
}

func (l *Link) receive(m *nats.Msg) {
	if len(m.Data) < headerBytes {
		return
	}
	from := Peer{m.Subject[strings.LastIndexByte(m.Subject, '.')+1:], binary.BigEndian.Uint64(m.Data)}
	number, flags, data := binary.BigEndian.Uint64(m.Data[8:]), m.Data[16], m.Data[headerBytes:]
	in := l.in[from.Name]
	if in == nil || in.incarnation != from.Incarnation {
		in = &incoming{incarnation: from.Incarnation}
		l.in[from.Name] = in
	}
	if number != in.number+1 {
		in.pieces = nil
		l.Missed()
	}
	switch in.number = number; {
	case flags&firstPiece != 0:
		in.pieces = data
	case in.pieces != nil:
		in.pieces = append(in.pieces, data...)
	}
	if flags&lastPiece == 0 || in.pieces == nil {
		return
	}
	e := &storepb.Envelope{}
	err := e.UnmarshalVT(in.pieces)
	if in.pieces = nil; err != nil {
		l.Missed()
		return
	}
	l.Receive(from, e)
}
