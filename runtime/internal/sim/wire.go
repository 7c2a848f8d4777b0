package sim

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// StartNATS returns a NATS server that opens no port. It stands for JetStream's quorum, and so is never made to fail:
// clients meet its elections and lagging replicas as faults of the wire.
func StartNATS(dir string) (*server.Server, error) {
	s, err := server.NewServer(&server.Options{
		ServerName: "nats", DontListen: true, NoSigs: true, NoLog: true,
		JetStream: true, StoreDir: dir, JetStreamMaxMemory: 1 << 30, JetStreamMaxStore: 1 << 30,
	})
	if err != nil {
		return nil, err
	}
	if s.Start(); !s.ReadyForConnections(time.Minute) {
		return nil, errors.New("NATS did not start")
	}
	return s, nil
}

// Weather is what happens to messages in one direction. Each chance is in percent.
type Weather struct {
	Lost, Late, Repeated int
	// Only confines the weather to messages whose first line has this text.
	Only string
	// HeldUntil keeps everything back, in order.
	HeldUntil time.Time
}

// Election is the weather on the way to a log that has no leader.
func Election() Weather { return Weather{Lost: 80, Late: 20, Only: ".log."} }

// Wire is the network between one process and NATS. It knows where messages begin and end.
type Wire struct {
	server *server.Server

	mu     sync.Mutex
	random *rand.Rand
	// out is the way to the server, and in the way back.
	out, in Weather
	conns   []net.Conn
	cut     bool
	// Faulty is set once anything has been done to it.
	Faulty bool
}

// NewWire returns a wire that only delays.
func NewWire(s *server.Server, random *rand.Rand) *Wire { return &Wire{server: s, random: random} }

// Option has a client connect over the wire.
func (w *Wire) Option() nats.Option { return nats.InProcessServer(w) }

// Set changes the weather on the way to the server and back.
func (w *Wire) Set(out, in Weather) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.out, w.in, w.Faulty = out, in, true
}

// Deafen loses every message from the server, until Mend.
func (w *Wire) Deafen() { w.Set(Weather{}, Weather{Lost: 100}) }

// Cut ends the connections, and refuses new ones until Mend. What is on its way to the server still arrives.
func (w *Wire) Cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.conns {
		_ = c.Close() // A pipe's Close cannot fail.
	}
	w.conns, w.cut, w.Faulty = nil, true, true
}

// Mend ends every fault.
func (w *Wire) Mend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.out, w.in, w.cut = Weather{}, Weather{}, false
}

// InProcessConn implements nats.InProcessConnProvider.
func (w *Wire) InProcessConn() (net.Conn, error) {
	far, err := w.server.InProcessConn()
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cut {
		return nil, errors.Join(errors.New("the network is down"), far.Close())
	}
	client, near := net.Pipe()
	w.conns = append(w.conns, near)
	go w.carry(near, far, &w.out)
	go w.carry(far, near, &w.in)
	return client, nil
}

// parcel is bytes that arrive at a time, and after those before them.
type parcel struct {
	at   time.Time
	data []byte
}

func (w *Wire) carry(from, to net.Conn, weather *Weather) {
	queue := make(chan parcel, 1<<12)
	defer close(queue)
	go deliver(queue, to)
	for reader := bufio.NewReader(from); ; {
		data, line, err := readOperation(reader)
		if err != nil {
			return
		}
		arrival, copies, late := w.fate(weather, line)
		if late > 0 {
			time.AfterFunc(late, func() { _, _ = to.Write(data) }) // Each Write is whole, and may meet a closed pipe.
		}
		for range copies {
			queue <- parcel{arrival, data}
		}
	}
}

// fate says when an operation arrives and how often, and after what time a copy that is out of order does.
// line is nil for anything but a message.
func (w *Wire) fate(weather *Weather, line []byte) (arrival time.Time, copies int, late time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	arrival = time.Now().Add(time.Duration(w.random.IntN(3)) * time.Millisecond)
	if weather.HeldUntil.After(arrival) {
		arrival = weather.HeldUntil
	}
	if line == nil || weather.Lost+weather.Late+weather.Repeated == 0 || !bytes.Contains(line, []byte(weather.Only)) {
		return arrival, 1, 0
	}
	late = time.Duration(1+w.random.IntN(1500)) * time.Millisecond
	switch dice := w.random.IntN(100); {
	case dice < weather.Lost:
		return arrival, 0, 0
	case dice < weather.Lost+weather.Late:
		return arrival, 0, late
	case dice < weather.Lost+weather.Late+weather.Repeated:
		return arrival, 1, late
	}
	return arrival, 1, 0
}

func deliver(queue <-chan parcel, to net.Conn) {
	defer to.Close() //nolint:errcheck // A pipe's Close cannot fail.
	for p := range queue {
		time.Sleep(time.Until(p.at))
		_, _ = to.Write(p.data) // Once the far end is closed, the rest is lost.
	}
}

// readOperation reads one operation of the NATS protocol. For a message it also returns the first line.
func readOperation(r *bufio.Reader) (data, line []byte, err error) {
	if data, err = r.ReadBytes('\n'); err != nil {
		return nil, nil, err
	}
	verb, _, _ := bytes.Cut(bytes.TrimPrefix(data, []byte("H")), []byte(" "))
	if string(verb) != "PUB" && string(verb) != "MSG" {
		return data, nil, nil
	}
	size, err := strconv.Atoi(string(data[bytes.LastIndexByte(data, ' ')+1 : len(data)-2]))
	if err != nil {
		return nil, nil, err
	}
	head := len(data)
	data = append(data, make([]byte, size+2)...)
	_, err = io.ReadFull(r, data[head:])
	return data, data[:head], err
}
