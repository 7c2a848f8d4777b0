package erasuretest_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

const (
	// known is how many subjects have a key before the timing begins.
	known = 1000
	// slice is how long one side runs before the other does.
	slice = 50 * time.Millisecond
)

// setEmail and emailSet differ from the customer's messages only in E, which is a string or a personal one.
type (
	setEmail[E any] struct{ Email E }
	emailSet[E any] struct{ Email E }
)

func (setEmail[E]) MessageName() string { return "bench.SetEmail" }
func (emailSet[E]) MessageName() string { return "bench.EmailSet" }

// BenchmarkPersonal compares a durable command with a personal field to one with a plain field, for subjects that have
// a key and for those that get theirs with the command. Each side has a store of its own, and they take turns, so that
// a machine that drifts slows both.
func BenchmarkPersonal(b *testing.B) {
	for _, at := range []struct {
		name string
		open func(*testing.B, runtime.App) *runtime.Node
	}{{"embedded", openAlone}, {"cluster", openThree}} {
		for _, subjects := range []string{"known", "new"} {
			for _, callers := range []int{1, 128} {
				b.Run(fmt.Sprint(at.name, "/", subjects, "/", callers), func(b *testing.B) {
					plain := newSide(b, at.open, subjects == "new", func(_, address string) string { return address })
					personal := newSide(b, at.open, subjects == "new", messages.NewPersonal[string])
					for b.Loop() {
						for _, s := range []*side{plain, personal, personal, plain} {
							s.run(callers)
						}
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(plain.each(), "plain-µs")
					b.ReportMetric(personal.each(), "personal-µs")
					b.ReportMetric(100*(personal.each()/plain.each()-1), "%-more")
				})
			}
		}
	}
}

func openAlone(b *testing.B, app runtime.App) *runtime.Node {
	node := must(runtime.Open(b.Context(), app, runtime.Config{Dir: b.TempDir()}))
	b.Cleanup(func() { require.NoError(b, node.Close()) })
	return node
}

// openThree returns one of three nodes that embed NATS.
func openThree(b *testing.B, app runtime.App) *runtime.Node {
	peers := []string{natstest.ReserveAddress(b), natstest.ReserveAddress(b), natstest.ReserveAddress(b)}
	nodes := make([]*runtime.Node, len(peers))
	var all errgroup.Group
	for i, peer := range peers {
		c := runtime.Config{Dir: b.TempDir(), Cluster: cluster.New(cluster.Config{Name: fmt.Sprint("n", i), Listen: peer, Peers: peers, Secret: clusterSecret})}
		all.Go(func() (err error) {
			nodes[i], err = runtime.Open(b.Context(), app, c)
			return err
		})
	}
	require.NoError(b, all.Wait())
	b.Cleanup(func() {
		for _, node := range nodes {
			all.Go(node.Close)
		}
		require.NoError(b, all.Wait())
	})
	for !spreadOut(must(nodes[0].ClusterStatus(b.Context()))) {
		time.Sleep(20 * time.Millisecond)
	}
	return nodes[0]
}

func spreadOut(status runtime.ClusterStatus) bool {
	for _, p := range status.Partitions {
		if len(p.Placed) < 3 || p.Owner != p.Placed[0] {
			return false
		}
	}
	return true
}

// side is one of the two kinds of command, and what it has taken so far.
type side struct {
	send func()
	sent atomic.Int64
	took time.Duration
}

func newSide[E any](b *testing.B, open func(*testing.B, runtime.App) *runtime.Node, fresh bool, field func(subject, address string) E) *side {
	node := open(b, runtime.App{actors.Define("bench",
		actors.Decide(func(_ emailSet[E], d *actors.Decision, c setEmail[E]) error {
			d.Emit(emailSet[E](c))
			return nil
		}),
		actors.Apply(func(s *emailSet[E], e emailSet[E]) { *s = e }),
	)})
	command := func(n int64) (string, setEmail[E]) {
		id := "customer-" + strconv.FormatInt(n, 10)
		return id, setEmail[E]{field(id, "ada.lovelace@example.org")}
	}
	var warm []runtime.Input
	for n := range int64(known) {
		warm = append(warm, runtime.Command(command(n)))
	}
	must(node.Submit(b.Context(), warm...))
	s := &side{}
	s.send = func() {
		n := known + s.sent.Add(1)
		if !fresh {
			n %= known
		}
		id, c := command(n)
		must(node.Send(context.Background(), id, c))
	}
	return s
}

func (s *side) run(callers int) {
	var over atomic.Bool
	var all sync.WaitGroup
	began := time.Now()
	time.AfterFunc(slice, func() { over.Store(true) })
	for range callers {
		all.Go(func() {
			for !over.Load() {
				s.send()
			}
		})
	}
	all.Wait()
	s.took += time.Since(began)
}

// each returns the microseconds that a command has added to the run.
func (s *side) each() float64 { return float64(s.took.Microseconds()) / float64(s.sent.Load()) }
