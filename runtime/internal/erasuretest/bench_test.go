package erasuretest_test

import (
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
)

// setEmail and emailSet differ from the customer's messages only in E, which is a string or a personal one.
type (
	setEmail[E any] struct{ Email E }
	emailSet[E any] struct{ Email E }
)

func (setEmail[E]) MessageName() string { return "bench.SetEmail" }
func (emailSet[E]) MessageName() string { return "bench.EmailSet" }

// BenchmarkPersonal compares a durable command with a personal field to one with a plain field: for one caller
// and for 64 a core, and for subjects that have a key and for those that get theirs with the command.
func BenchmarkPersonal(b *testing.B) {
	for _, subjects := range []string{"known", "new"} {
		for _, callers := range []string{"one", "many"} {
			b.Run(subjects+"/"+callers+"/plain", func(b *testing.B) {
				benchCommands(b, subjects == "new", callers == "many", func(_, address string) string { return address })
			})
			b.Run(subjects+"/"+callers+"/personal", func(b *testing.B) {
				benchCommands(b, subjects == "new", callers == "many", messages.NewPersonal[string])
			})
		}
	}
}

func benchCommands[E any](b *testing.B, fresh, parallel bool, field func(subject, address string) E) {
	const known = 1000
	entity := actors.Define("bench",
		actors.Decide(func(_ emailSet[E], d *actors.Decision, c setEmail[E]) error {
			d.Emit(emailSet[E](c))
			return nil
		}),
		actors.Apply(func(s *emailSet[E], e emailSet[E]) { *s = e }),
	)
	node := must(runtime.Open(b.Context(), runtime.App{entity}, runtime.Config{Dir: b.TempDir()}))
	defer func() { require.NoError(b, node.Close()) }()
	var sent atomic.Int64
	next := func() (string, setEmail[E]) {
		n := sent.Add(1)
		if !fresh {
			n %= known
		}
		id := "customer-" + strconv.FormatInt(n, 10)
		return id, setEmail[E]{field(id, "ada.lovelace@example.org")}
	}
	var warm []runtime.Input
	for range known {
		warm = append(warm, runtime.Command(next()))
	}
	must(node.Submit(b.Context(), warm...))
	send := func() {
		id, command := next()
		must(node.Send(b.Context(), id, command))
	}
	b.ReportAllocs()
	if !parallel {
		for b.Loop() {
			send()
		}
		return
	}
	b.SetParallelism(64)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			send()
		}
	})
	b.StopTimer()
}
