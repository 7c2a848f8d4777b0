package subscribetest

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
	"github.com/baton/baton/runtime/subscription"
)

// both has, as its methods, the tests that hold on either commit.
type both struct{}

func TestBothCommits(t *testing.T) { suite.Run(t, both{}) }

func TestMain(m *testing.M) { natstest.Main(m, 4) }

type (
	// write gives an event for each letter: a is an apple, and any other a pear. tell is the same for a process.
	write struct {
		Letters string
		Bytes   int
	}
	tell  struct{ Letters string }
	apple struct{ Text string }
	pear  struct{}
)

func (write) MessageName() string { return "fruit.Write" }
func (tell) MessageName() string  { return "fruit.Tell" }
func (apple) MessageName() string { return "fruit.Apple" }
func (pear) MessageName() string  { return "fruit.Pear" }

func emit(to func(any), letters string, bytes int) {
	for _, letter := range letters {
		if letter == 'a' {
			to(apple{strings.Repeat("x", bytes)})
		} else {
			to(pear{})
		}
	}
}

func app() runtime.App {
	told := func(_ *struct{}, step *process.Step, c tell) error {
		emit(step.Emit, c.Letters, 0)
		return nil
	}
	return runtime.App{
		actors.Define("basket", actors.Decide(func(_ struct{}, d *actors.Decision, c write) error {
			emit(d.Emit, c.Letters, c.Bytes)
			return nil
		}), actors.Apply(func(*struct{}, apple) {}), actors.Apply(func(*struct{}, pear) {})),
		process.Define("story", 1, process.StartOnCommand(told), process.OnCommand(told)),
	}
}

var apples = subscription.Filter{Types: []string{"fruit.Apple"}}

type fixture struct {
	*testing.T
	*runtime.Node
	ctx    context.Context
	site   *suite.Site
	config runtime.Config
}

func start(t suite.T) *fixture {
	return startWith(t, runtime.Config{Dir: "store", FS: vfs.NewMem(), Partitions: 4, CacheBytes: 8 << 20})
}

func startWith(t suite.T, c runtime.Config) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	f := &fixture{T: t.T, ctx: ctx, site: t.NewSite(), config: c}
	f.Node = must(f.site.Open(ctx, app(), c))
	return f
}

func (f *fixture) reopen(app runtime.App) {
	require.NoError(f.T, f.site.Close())
	f.Node = must(f.site.Open(f.ctx, app, f.config))
}

func (f *fixture) send(id string, command any) {
	f.Helper()
	_, err := f.Send(f.ctx, id, command)
	require.NoError(f.T, err)
}

// consumer is a subscription that a test pulls from.
type consumer struct {
	t    *testing.T
	next func() (runtime.Batch, error, bool)
	// position is that of the last batch.
	position subscription.Position
}

func (f *fixture) subscribe(o subscription.Options) *consumer {
	next, stop := iter.Pull2(f.Subscribe(f.ctx, o))
	f.Cleanup(stop)
	return &consumer{t: f.T, next: next}
}

func (c *consumer) batch() runtime.Batch {
	c.t.Helper()
	b, err, _ := c.next()
	require.NoError(c.t, err)
	c.position = b.Position
	return b
}

// history returns the events up to CaughtUp.
func (c *consumer) history() (all []runtime.Delivery) {
	c.t.Helper()
	for b := (runtime.Batch{}); !b.CaughtUp; all = append(all, b.Events...) {
		b = c.batch()
	}
	return all
}

// take returns batches' events until it has n.
func (c *consumer) take(n int) (all []runtime.Delivery) {
	c.t.Helper()
	for len(all) < n {
		all = append(all, c.batch().Events...)
	}
	return all
}

func (f *fixture) refusal(o subscription.Options) error {
	_, err, _ := f.subscribe(o).next()
	return err
}

// links writes each event as STREAM/ID:PREVIOUS>SEQ.
func links(events []runtime.Delivery) (all []string) {
	for _, e := range events {
		all = append(all, fmt.Sprintf("%s:%d>%d", e.Stream, e.Previous, e.Seq))
	}
	return all
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
