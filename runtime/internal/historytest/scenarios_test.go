package historytest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/commit"
)

// holding is a log that holds up the batch which writes one key.
type holding struct {
	commit.Log
	key  string
	held chan<- func()
}

func (h holding) Commit(b *journal.Batch, done func(error)) {
	found := false
	b.Each(func(key string, _ []byte, _ bool) { found = found || key == h.key })
	if found {
		h.held <- func() { h.Log.Commit(b, done) }
	} else {
		h.Log.Commit(b, done)
	}
}

func (both) TestAnAppendThatIsHeldUpIsNotPassedOver(t suite.T) {
	f, v, held := prepare(t), byTag(1), make(chan func(), 1)
	slow := keys.PartitionOf("a9", f.config.Partitions)
	f.config.Wiring.Log = func(log commit.Log) commit.Log { return holding{log, slow.Turn(stream("a9"), 1), held} }
	f.deploy(account(), v)

	receipts, errs := make([]journal.Receipt, 12), make([]error, 12)
	var others, all sync.WaitGroup
	for i := range receipts {
		id := fmt.Sprint("a", i+1)
		group := &others
		if keys.PartitionOf(id, f.config.Partitions) == slow {
			group = &all
		}
		group.Go(func() { receipts[i], errs[i] = f.Send(f.ctx, id, Book{"food", ones(1)}) })
	}
	release := <-held
	others.Wait()
	release()
	all.Wait()
	f.Equal(make([]error, 12), errs)

	live := f.row(v, "food", receipts...)
	f.Equal(12, live.Entries)
	f.NoError(f.RebuildProjection(f.ctx, v.Name(), 1))
	f.built(v)
	f.Equal(live, f.row(v, "food"))
}

func (both) TestAVersionThatIsBuildingSaysSoWhileTheOldOneServes(t suite.T) {
	f, v1, v2, held := prepare(t), byTag(1), byTag(2), make(chan func(), 1)
	slow := keys.PartitionOf("slow", f.config.Partitions)
	f.NotEqual(keys.Home, slow)
	f.NotEqual(keys.PartitionOf("fast", f.config.Partitions), slow)
	f.config.Wiring.Log = func(log commit.Log) commit.Log { return holding{log, slow.Row(3, "slow"), held} } // In the third generation.
	f.deploy(account(), v1, v2)
	f.row(v1, "fast", f.submit(entry("a", "slow", 1), entry("a", "fast", 1))...)
	f.NoError(errors.Join(f.SwitchProjection(f.ctx, "by-tag", 1), f.RetireProjection(f.ctx, "by-tag", 2), f.RebuildProjection(f.ctx, "by-tag", 2)))

	release := <-held
	_, err := v2.Get(f.ctx, f.Node, "fast")
	f.ErrorIs(err, projection.ErrBuilding)
	f.ErrorIs(f.SwitchProjection(f.ctx, "by-tag", 2), projection.ErrBuilding)
	f.Equal(1, f.row(v1, "fast").Total)
	release()
	f.built(v2)
	f.Equal(1, f.row(v2, "slow").Total)
}

// Shipped is what the orders below end with.
type Shipped struct{ Order string }

func (Shipped) MessageName() string { return "test.Shipped" }

func (both) TestRebuildsAndANewProcessCauseNoCommandAndNoCall(t suite.T) {
	var calls atomic.Int64
	ship := process.NewCall[string, string]("ship", process.Retry{})
	orders := func(name string) *process.Version[struct{}] {
		return process.Define(name, 1,
			process.StartOn(func(e Booked) string { return e.Tag }, func(_ *struct{}, step *process.Step, _ Booked) { ship.Start(step, step.ID()) }),
			process.OnCall(ship, func(_ *struct{}, step *process.Step, _ string, _ error) {
				step.Send("warehouse", Clear{})
				step.Emit(Shipped{step.ID()})
				step.End()
			}))
	}
	shipped := projection.Define("shipped", 1, projection.On(func(Shipped) string { return "all" }, func(s *sum, _ Shipped) { s.Entries++ }))
	f := prepare(t)
	f.config.Calls = []process.Binding{ship.Bind(func(context.Context, process.Attempt, string) (string, error) { calls.Add(1); return "", nil })}
	f.deploy(account(), orders("order"), byTag(1), shipped)
	for i := range 50 {
		f.submit(entry("customer", fmt.Sprint("o", i), 1))
	}
	f.settle()
	records := func() (n int) {
		for p := range f.Partitions() {
			n += len(collect(t, f.Feed(f.ctx, journal.Position{Partition: p})))
		}
		return n
	}
	before := records()

	f.deploy(account(), orders("order"), orders("audit"), byTag(1), byTag(2), shipped)
	f.NoError(errors.Join(f.RebuildProjection(f.ctx, "by-tag", 1), f.RebuildProjection(f.ctx, "shipped", 1)))
	f.built(byTag(2))
	f.built(shipped)
	f.settle()
	f.Len(f.rows(byTag(2)), 50)
	f.Equal(50, f.row(shipped, "all").Entries)
	f.Equal([]int{50, before}, []int{int(calls.Load()), records()})
	audits, err := f.Count(f.ctx, runtime.Query{Process: "audit"})
	f.NoError(err)
	f.Zero(audits)
}
