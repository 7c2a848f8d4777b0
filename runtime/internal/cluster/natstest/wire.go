package natstest

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// Wire is the network between a client and its servers, which a test can break. The zero value works.
type Wire struct {
	deaf  atomic.Bool
	delay atomic.Int64

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// Option has a client connect over the wire.
func (w *Wire) Option() nats.Option { return nats.SetCustomDialer(w) }

// Dial implements nats.CustomDialer.
func (w *Wire) Dial(network, address string) (net.Conn, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cut {
		return nil, errors.New("the wire is cut")
	}
	conn, err := net.Dial(network, address)
	if err != nil {
		return nil, err
	}
	w.conns = append(w.conns, conn)
	return wired{conn, w}, nil
}

// Deafen loses all that the servers send, until Mend. What the client sends still arrives.
func (w *Wire) Deafen() { w.deaf.Store(true) }

// Slow delays all that the servers send.
func (w *Wire) Slow(delay time.Duration) { w.delay.Store(int64(delay)) }

// Cut ends the client's connections, and refuses new ones until Mend.
func (w *Wire) Cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, conn := range w.conns {
		_ = conn.Close()
	}
	w.cut, w.conns = true, nil
}

// Mend lets the client connect afresh.
func (w *Wire) Mend() {
	w.Cut()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cut = false
	w.deaf.Store(false)
}

type wired struct {
	net.Conn
	wire *Wire
}

func (c wired) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.wire.deaf.Load() {
			time.Sleep(time.Duration(c.wire.delay.Load()))
			return n, err
		}
	}
}
