package subscribetest

import (
	"context"
	"fmt"
	goruntime "runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/subscription"
)

func liveHeap() int64 {
	var stats goruntime.MemStats
	goruntime.GC()
	goruntime.GC() // The first only ages what pools hold.
	goruntime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAStuckSubscriberHoldsNoWriterNoViewAndNoBacklog(t *testing.T) {
	const writes, size = 256, 256 << 10
	f := startWith(suite.Embedded(t), runtime.Config{Dir: t.TempDir(), Partitions: 4, CacheBytes: 8 << 20})
	fill := func(n int) {
		for i := range n {
			f.send(fmt.Sprint(i%8), write{Letters: "a", Bytes: size})
		}
	}
	fill(16)
	behind, live := f.subscribe(subscription.Options{}), f.subscribe(subscription.Options{After: subscription.Now})
	had := len(behind.batch().Events)
	live.history()
	before := liveHeap()
	fill(writes)
	require.Less(t, liveHeap()-before, int64(writes*size/4))
	require.Zero(t, f.Stats().AdmittedBytes)
	require.Len(t, behind.take(16+writes-had), 16+writes-had)

	require.NoError(t, f.Close()) // This would wait for a view that is open.
	_, err, _ := live.next()
	require.ErrorIs(t, err, runtime.ErrClosed)
}

// BenchmarkWritersBesideSubscribers has 64 writers, on the real disk. A slow subscriber takes 100 ms for each batch of ten.
func BenchmarkWritersBesideSubscribers(b *testing.B) {
	never := func(ctx context.Context) { <-ctx.Done() }
	slowly := func(context.Context) { time.Sleep(100 * time.Millisecond) }
	for _, c := range []struct {
		name               string
		subscribers, limit int
		handle             func(context.Context)
	}{{"none", 0, 0, nil}, {"stuck=100", 100, 0, never}, {"slow=1", 1, 10, slowly}, {"slow=10", 10, 10, slowly}, {"live=1", 1, 0, func(context.Context) {}}} {
		b.Run(c.name, func(b *testing.B) {
			node := must(runtime.Open(b.Context(), app(), runtime.Config{Dir: b.TempDir()}))
			defer func() { require.NoError(b, node.Close()) }()
			ctx, stop := context.WithCancel(b.Context())
			var subscribers sync.WaitGroup
			defer subscribers.Wait()
			defer stop()
			for range c.subscribers {
				subscribers.Go(func() {
					for _, err := range node.Subscribe(ctx, subscription.Options{Limit: c.limit}) {
						if ctx.Err() == nil && err != nil {
							b.Error(err)
						}
						c.handle(ctx)
					}
				})
			}
			b.ResetTimer()
			writeAll(b, node, b.N)
			b.StopTimer()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "writes/s")
		})
	}
}

func writeAll(b *testing.B, node *runtime.Node, n int) {
	var writers sync.WaitGroup
	for w := range 64 {
		writers.Go(func() {
			for i := w; i < n; i += 64 {
				must(node.Send(b.Context(), fmt.Sprint(i%1000), write{Letters: "a"}))
			}
		})
	}
	writers.Wait()
}

func BenchmarkCatchingUp(b *testing.B) {
	node := must(runtime.Open(b.Context(), app(), runtime.Config{Dir: b.TempDir()}))
	defer func() { require.NoError(b, node.Close()) }()
	writeAll(b, node, b.N)
	b.ResetTimer()
	events := 0
	for batch, err := range node.Subscribe(b.Context(), subscription.Options{}) {
		if events += len(must(batch, err).Events); batch.CaughtUp {
			break
		}
	}
	b.StopTimer()
	require.Equal(b, b.N, events)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}
