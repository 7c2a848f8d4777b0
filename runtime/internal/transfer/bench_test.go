package transfer_test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// BenchmarkCopy copies a store of b.N events on the real disk, ten to a stream and one to a turn, while a client writes.
// Give the size as in -benchtime 1000000x.
func BenchmarkCopy(b *testing.B) {
	double := repair.Map(func(e deposited) deposited { return deposited{Cents: 2 * e.Cents} })
	for _, c := range []struct {
		name string
		runtime.CopyOptions
	}{
		{"as-it-is", runtime.CopyOptions{}},
		{"partitions", runtime.CopyOptions{Partitions: 24}},
		{"map", runtime.CopyOptions{Partitions: 24, Transform: repair.Define("t", double)}},
		{"map-and-drop", runtime.CopyOptions{Partitions: 24, Transform: repair.Define("t", double, dropNotes)}},
	} {
		b.Run(c.name, func(b *testing.B) {
			measureCopy(b, c.CopyOptions, func(i int) runtime.Input {
				id := fmt.Sprint("a-", i/10)
				if i%10 == 3 {
					return runtime.Command(id, note{"a note"})
				}
				return runtime.Command(id, deposit{[]int{i}})
			})
		})
	}
}

// BenchmarkCutOver changes the partitions of a store that has b.N of something that could lengthen the pause:
// waiting instances, each with a timer and a claim; subjects with a key; and streams that a transform moves.
func BenchmarkCutOver(b *testing.B) {
	move := repair.Move(func(r journal.Record) journal.Stream { return account.Stream("eu-" + r.Stream.ID) })
	for _, c := range []struct {
		name      string
		transform *repair.Transform
		command   func(id string) any
	}{
		{"instances", nil, func(id string) any { return buy{id} }},
		{"subjects", nil, func(id string) any { return register{messages.NewPersonal(id, "ada@example.com")} }},
		{"moved", repair.Define("t", move), func(string) any { return deposit{[]int{1}} }},
	} {
		b.Run(c.name, func(b *testing.B) {
			measureCopy(b, runtime.CopyOptions{Partitions: 24, Transform: c.transform}, func(i int) runtime.Input {
				return runtime.Command(fmt.Sprint("p-", i), c.command(fmt.Sprint("p-", i)))
			})
		})
	}
}

func measureCopy(b *testing.B, o runtime.CopyOptions, input func(int) runtime.Input) {
	ctx, root := b.Context(), b.TempDir()
	config := runtime.Config{
		Dir:   filepath.Join(root, "old"),
		Calls: []process.Binding{charge.Bind(func(context.Context, process.Attempt, string) (bool, error) { return true, nil })},
	}
	old := must(runtime.Open(ctx, testApp, config))
	for from := 0; from < b.N; from += 1000 {
		var inputs []runtime.Input
		for i := from; i < min(from+1000, b.N); i++ {
			inputs = append(inputs, input(i))
		}
		must(old.Submit(ctx, inputs...))
	}
	require.NoError(b, old.Settle(ctx))

	var client sync.WaitGroup
	client.Go(func() {
		for i, err := 0, error(nil); err == nil; i++ {
			time.Sleep(time.Millisecond)
			_, err = old.Send(ctx, fmt.Sprint("live-", i%100), deposit{[]int{1}})
		}
	})
	heap, peak := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, uint64(0)
	o.Operator, o.Dir, o.Progress = operator, filepath.Join(root, "new"), func(runtime.CopyProgress) {
		metrics.Read(heap)
		peak = max(peak, heap[0].Value.Uint64())
	}
	b.ResetTimer()
	done := must(old.Copy(ctx, o))
	b.StopTimer()
	began := time.Now()
	config.Dir = o.Dir
	n := must(runtime.Open(ctx, testApp, config))
	b.ReportMetric(float64(time.Since(began).Milliseconds()), "open-ms")
	b.ReportMetric(float64(done.Read)/b.Elapsed().Seconds(), "records/s")
	b.ReportMetric(float64(done.Pause.Milliseconds()), "pause-ms")
	b.ReportMetric(float64(peak>>20), "heap-MiB")
	client.Wait()
	require.NoError(b, old.Close())
	require.NoError(b, n.Close())
}
