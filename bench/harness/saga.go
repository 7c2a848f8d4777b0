package harness

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"strconv"
	"sync/atomic"

	"github.com/baton/baton/bench/report"
)

// Order is a saga's input. Its ID is unique, and its payload is 200 random characters.
type Order struct{ ID, Payload string }

// Step is one of a saga's calls.
type Step int

// The saga's calls.
const (
	Reserve Step = iota
	Charge
	Ship
)

// Steps lists the saga's calls in order.
func Steps() [3]Step { return [...]Step{Reserve, Charge, Ship} }

// String returns the call's name.
func (s Step) String() string { return [...]string{"reserve", "charge", "ship"}[s] }

// Calls counts the calls that sagas make.
type Calls struct{ made [3]atomic.Int64 }

// Run is the body of a call. It does nothing but count, and returns the answer to record.
func (c *Calls) Run(step Step) string {
	c.made[step].Add(1)
	return "ok"
}

// Check demands that so many sagas made each call once. None may be repeated, since nothing fails during a run.
func (c *Calls) Check(sagas int64) error {
	for _, step := range Steps() {
		if made := c.made[step].Load(); made != sagas {
			return fmt.Errorf("%w: %d sagas made %d calls to %s", ErrWrong, sagas, made, step)
		}
	}
	return nil
}

type sagas struct {
	peer           Peer
	calls          *Calls
	started, ended atomic.Int64
}

func runSagas(ctx context.Context, env Env, peer Peer) (report.Figures, error) {
	s := &sagas{peer: peer, calls: env.Calls}
	figures, err := s.latencies(ctx, env.Settings)
	if err != nil {
		return nil, err
	}
	sagasBefore := s.ended.Load()
	before, err := costSoFar(env.Settings)
	if err != nil {
		return nil, err
	}
	load, err := throughput(ctx, "sagas", env.Settings, env.Sustain, s.run)
	if err != nil {
		return nil, err
	}
	after, err := costSoFar(env.Settings)
	if err != nil {
		return nil, err
	}
	figures[report.SagasPerSecond] = load.rate
	maps.Copy(figures, after.perSaga(before, float64(s.ended.Load()-sagasBefore), peer.Embedded))
	return load.withMemory(figures), s.check()
}

// latencies times one client's sagas, and then sagas that arrive at a fixed rate.
func (s *sagas) latencies(ctx context.Context, set Settings) (report.Figures, error) {
	if _, err := Round(ctx, 1, set.Duration/10, s.run); err != nil { // Warm up.
		return nil, err
	}
	alone, err := latency(ctx, set.Duration/2, s.run)
	if err != nil {
		return nil, err
	}
	figures := report.Figures{report.SagaMedianMillis: alone.millis(50), report.SagaTailMillis: alone.millis(99)}
	arriving, err := paced(ctx, set.Rate, set.Duration, s.run)
	if errors.Is(err, errBehind) {
		log.Printf("it cannot keep up with %d sagas a second", set.Rate)
		return figures, nil
	} else if err != nil {
		return nil, err
	}
	figures[report.ArrivalsPerSecond] = float64(set.Rate)
	figures[report.PacedMedianMillis], figures[report.PacedTailMillis] = arriving.millis(50), arriving.millis(99)
	return figures, nil
}

func (s *sagas) run(ctx context.Context) error {
	id := orderID(int(s.started.Add(1)))
	if err := s.peer.Saga(ctx, Order{ID: id, Payload: Payload()}); err != nil {
		return fmt.Errorf("%s: %w", id, err)
	}
	if ended := s.ended.Add(1); !s.peer.RemoteCalls && s.calls.made[Ship].Load() < ended {
		return fmt.Errorf("%w: a saga was reported as ended before its last call", ErrWrong)
	}
	return nil
}

func (s *sagas) check() error {
	if s.peer.RemoteCalls {
		return nil
	}
	return s.calls.Check(s.ended.Load())
}

const orderPrefix = "order-"

func orderID(n int) string { return orderPrefix + strconv.Itoa(n) }

// Payload is 200 characters. It is random so that compression does not hide it.
func Payload() string {
	var random [152]byte
	for i := 0; i < len(random); i += 8 {
		binary.LittleEndian.PutUint64(random[i:], rand.Uint64())
	}
	var text [200]byte
	base64.StdEncoding.Encode(text[:], random[:150])
	return string(text[:])
}
