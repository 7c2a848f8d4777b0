package harness

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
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

type sagas struct {
	peer           Peer
	calls          *Calls
	started, ended atomic.Int64
}

func runSagas(ctx context.Context, env Env, peer Peer) (report.Figures, error) {
	s := &sagas{peer: peer, calls: env.Calls}
	if _, err := round(ctx, 1, env.Duration/10, s.run); err != nil { // Warm up.
		return nil, err
	}
	p50, p99, err := latency(ctx, env.Duration/2, s.run)
	if err != nil {
		return nil, err
	}

	sagasBefore := s.ended.Load()
	diskBefore, err := diskUse(env.DataDir)
	if err != nil {
		return nil, err
	}
	load, err := throughput(ctx, "sagas", env.Settings, env.Duration, s.run)
	if err != nil {
		return nil, err
	}
	diskAfter, err := diskUse(env.DataDir)
	if err != nil {
		return nil, err
	}
	return load.withMemory(report.Figures{
		report.SagasPerSecond:   load.rate,
		report.SagaMedianMillis: p50.Seconds() * 1e3,
		report.SagaTailMillis:   p99.Seconds() * 1e3,
		report.DiskBytesPerSaga: float64(diskAfter-diskBefore) / float64(s.ended.Load()-sagasBefore),
	}), s.check()
}

func (s *sagas) run(ctx context.Context) error {
	id := orderID(int(s.started.Add(1)))
	if err := s.peer.Saga(ctx, Order{ID: id, Payload: payload()}); err != nil {
		return fmt.Errorf("%s: %w", id, err)
	}
	if ended := s.ended.Add(1); !s.peer.RemoteCalls && s.calls.made[Ship].Load() < ended {
		return fmt.Errorf("%w: a saga was reported as ended before its last call", ErrWrong)
	}
	return nil
}

// check demands that no call was repeated either, since nothing fails during a run.
func (s *sagas) check() error {
	if s.peer.RemoteCalls {
		return nil
	}
	for _, step := range Steps() {
		if made, ended := s.calls.made[step].Load(), s.ended.Load(); made != ended {
			return fmt.Errorf("%w: %d sagas made %d calls to %s", ErrWrong, ended, made, step)
		}
	}
	return nil
}

const orderPrefix = "order-"

func orderID(n int) string { return orderPrefix + strconv.Itoa(n) }

// payload is random so that compression does not hide it.
func payload() string {
	var random [152]byte
	for i := 0; i < len(random); i += 8 {
		binary.LittleEndian.PutUint64(random[i:], rand.Uint64())
	}
	var text [200]byte
	base64.StdEncoding.Encode(text[:], random[:150])
	return string(text[:])
}

// diskUse sizes dir, less the recycled write-ahead logs of PostgreSQL and SQLite.
func diskUse(dir string) (int64, error) {
	var total int64
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // A compaction has removed it meanwhile.
		case err != nil:
			return err
		case info.IsDir() && info.Name() == "pg_wal":
			return fs.SkipDir
		case !info.IsDir() && !strings.HasSuffix(path, "-wal"):
			total += info.Size()
		}
		return nil
	})
	return total, err
}
