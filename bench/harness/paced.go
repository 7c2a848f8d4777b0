package harness

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// errBehind says that a runtime cannot keep up with the arrivals.
var errBehind = errors.New("a second's arrivals are unanswered")

// paced starts op at even intervals for d, whether or not the earlier ones have ended. Each is timed from when it
// should have started, so a stall counts against every arrival that it holds up.
func paced(ctx context.Context, perSecond int, d time.Duration, op Operation) (latencies, error) {
	ctx, cancel := context.WithTimeout(ctx, d+drainTime)
	defer cancel()
	every := time.Second / time.Duration(perSecond)
	began := time.Now()
	clock, err := newTicker(every)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	var answered atomic.Int64
	took := make(latencies, max(d/every, 1))
	for i, due := 0, 0; i < len(took) && ctx.Err() == nil; i++ {
		if i == due {
			due, err = clock.wait(due)
		}
		if err == nil && i-int(answered.Load()) > perSecond {
			err = errBehind
		}
		if err != nil {
			break
		}
		group.Go(func() error {
			err := op(ctx)
			took[i] = time.Since(began) - time.Duration(i+1)*every
			answered.Add(1)
			return err
		})
	}
	if failed := errors.Join(group.Wait(), clock.Close()); failed != nil {
		return nil, failed
	}
	return took, err
}

// ticker is the kernel's, since Go's rings up to a millisecond late in an idle program.
type ticker struct{ *os.File }

func newTicker(every time.Duration) (ticker, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return ticker{}, err
	}
	period := unix.NsecToTimespec(int64(every))
	err = unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: period, Value: period}, nil)
	return ticker{os.NewFile(uintptr(fd), "ticker")}, err
}

// wait returns how many ticks there have been, once there are more than seen.
func (t ticker) wait(seen int) (int, error) {
	var ticks [8]byte
	_, err := t.Read(ticks[:])
	return seen + int(binary.NativeEndian.Uint64(ticks[:])), err
}
