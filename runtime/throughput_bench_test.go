package runtime_test

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/checkout"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

// fromClients times b.N operations, spread over concurrent clients.
func fromClients(b *testing.B, clients int, op func(n int) error) {
	b.ReportAllocs()
	b.ResetTimer()
	var (
		next atomic.Int64
		wg   sync.WaitGroup
	)
	for range clients {
		wg.Go(func() {
			for n := int(next.Add(1)); n <= b.N; n = int(next.Add(1)) {
				if err := op(n); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "ops/s")
}

func openForThroughput(b *testing.B) *runtime.Node {
	var calls []process.Binding
	for _, call := range []*process.Call[string, string]{checkout.Reserve, checkout.Charge, checkout.Ship} {
		calls = append(calls, call.Bind(func(context.Context, process.Attempt, string) (string, error) { return "ok", nil }))
	}
	node, err := runtime.Open(b.Context(), runtime.App{checkout.Process, counter.Entity}, runtime.Config{Dir: b.TempDir(), Calls: calls})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, node.Close()) })
	return node
}

func BenchmarkSaga(b *testing.B) {
	var random strings.Builder
	for random.Len() < 1<<20 {
		random.WriteString(rand.Text())
	}
	for _, clients := range []int{1, 256, 1024} {
		b.Run("clients="+strconv.Itoa(clients), func(b *testing.B) {
			node, text := openForThroughput(b), random.String()
			fromClients(b, clients, func(n int) error {
				at := n * 200 % (len(text) - 200)
				_, err := node.Send(b.Context(), "order-"+strconv.Itoa(n), checkout.Place{Payload: text[at : at+200]}, runtime.UntilEnded())
				return err
			})
		})
	}
}

func BenchmarkCommand(b *testing.B) {
	for _, keys := range []int{1, 1000} {
		b.Run("keys="+strconv.Itoa(keys), func(b *testing.B) {
			node := openForThroughput(b)
			fromClients(b, 256, func(n int) error {
				_, err := node.Send(b.Context(), "key-"+strconv.Itoa(n%keys), counter.Add{By: 1})
				return err
			})
		})
	}
}
