package dispatch_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/runtime/internal/dispatch"
)

func TestAWorkerNeverOverlapsOrMissesAWake(t *testing.T) {
	for d, callers := range map[dispatch.Dispatcher]int{dispatch.NewParallel(): 8, dispatch.NewSerial(1): 1} {
		var posted, running, seen atomic.Int64
		wake := d.Worker(func() {
			assert.EqualValues(t, 1, running.Add(1))
			seen.Store(posted.Load())
			running.Add(-1)
		})
		var wakers sync.WaitGroup
		for range callers {
			wakers.Go(func() {
				for range 500 {
					mine := posted.Add(1)
					wake()
					<-d.Idle()
					assert.GreaterOrEqual(t, seen.Load(), mine)
				}
			})
		}
		wakers.Wait()
		<-d.Close()
	}
}

func TestParallelIsNotIdleWhileWorkIsHeldOrDelayed(t *testing.T) {
	d := dispatch.NewParallel()
	d.Hold()
	idle := d.Idle()
	var ran atomic.Bool
	d.After(time.Millisecond, func() { ran.Store(true) })
	d.Go(d.Release)
	<-idle
	assert.True(t, ran.Load())
	<-d.Close()
}

func TestASeedRepeatsItsOrder(t *testing.T) {
	order := func(seed uint64) (ran []int) {
		d := dispatch.NewSerial(seed)
		for i := range 20 {
			d.Go(func() { ran = append(ran, i) })
		}
		<-d.Idle()
		return ran
	}
	assert.Equal(t, order(1), order(1))
	assert.NotEqual(t, order(1), order(2))
	assert.ElementsMatch(t, order(1), order(2))
}
