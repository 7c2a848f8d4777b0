package behaviourtest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

const workloadOrders = 6

// workload is a mix of entities, idempotency keys, events across partitions, claims, calls, asks, timers and
// handoffs. All its inputs have idempotency keys, so that after a crash it can be run again from the top.
type workload struct {
	*fixture
	v1, v2 *process.Version[texts]

	mu       sync.Mutex
	receipts map[string]journal.Receipt // By idempotency key.
}

func newWorkload(t suite.T, settings ...setting) *workload {
	tell := func(step *process.Step, text string) { step.Send("hot", Add{text + " " + step.ID()}) }
	s := script{
		"placed": func(step *process.Step) {
			charge.Claim(step, "charge of "+step.ID())
			startAlarm(step)
			tell(step, "placed")
		},
		"webhook": startWork,
		"work=ok": func(step *process.Step) {
			tell(step, "charged")
			askList.For("receipts").Start(step, Add{step.ID()})
		},
		"paid":  func(step *process.Step) { tell(step, "shipped"); step.End() },
		"alarm": func(step *process.Step) { tell(step, "cancelled"); step.End() },
	}
	w := &workload{v1: s.version(1), v2: s.version(2), receipts: map[string]journal.Receipt{}}
	w.fixture = prepare(t, runtime.App{list, w.v1, w.v2, keep(w.v1, w.v2)}, settings...)
	w.service.answer(func(_ context.Context, a process.Attempt) (string, error) {
		if a.Number == 1 {
			return "", errBroken
		}
		return "ok", nil
	})
	return w
}

// forAll gives each order's input at once, and notes the receipts. One that is known must come again.
func (w *workload) forAll(orders int, what string, input func(id string, key runtime.Option) runtime.Input) {
	var senders sync.WaitGroup
	for _, id := range numbered("o", orders) {
		senders.Go(func() {
			key := what + " " + id
			results, err := w.Submit(w.ctx, input(id, runtime.IdempotencyKey(key)))
			assert.NoError(w.t, err)
			w.mu.Lock()
			defer w.mu.Unlock()
			if first, known := w.receipts[key]; known {
				assert.Equal(w.t, first, results[0].Receipt, key)
			}
			w.receipts[key] = results[0].Receipt
		})
		if w.config.Wiring.Dispatcher != nil { // A seeded dispatcher repeats only with one caller.
			senders.Wait()
		}
	}
	senders.Wait()
}

func (w *workload) acknowledged() map[string]journal.Receipt {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.receipts)
}

func (w *workload) run() {
	require.NoError(w.t, w.Promote(w.ctx, w.v1))
	w.forAll(workloadOrders, "webhook", func(id string, key runtime.Option) runtime.Input {
		return runtime.Event(outside(), Hook{"charge of " + id, "webhook"}, key)
	})
	w.forAll(workloadOrders, "placed", func(id string, key runtime.Option) runtime.Input {
		return runtime.Event(journal.Stream{Name: "shop", ID: "cart of " + id}, Begin{id, "placed"}, key)
	})
	w.forAll(workloadOrders, "direct", func(id string, key runtime.Option) runtime.Input {
		return runtime.Command("hot", Add{"direct " + id}, key)
	})
	w.settle()
	w.takeOver(keep(w.v1, w.v2)) // Each call waits for its second attempt.
	require.NoError(w.t, w.clock.RunUntil(w.ctx, w.Node, epoch().Add(time.Minute)))
	w.forAll(workloadOrders/2, "paid", func(id string, key runtime.Option) runtime.Input {
		return runtime.Command(id, Do{"paid"}, key)
	})
	require.NoError(w.t, w.clock.RunUntil(w.ctx, w.Node, epoch().Add(2*time.Hour)))
}

// check requires the one right result. earlier is the attempts that nodes before this one made.
func (w *workload) check(earlier []process.Attempt) {
	var hot []string
	for i, id := range numbered("o", workloadOrders) {
		input, output := "paid", "shipped"
		if i >= workloadOrders/2 {
			input, output = "alarm", "cancelled"
		}
		w.saw(id, "placed", "webhook", "work=ok", "list:receipts="+id, input)
		hot = append(hot, "direct "+id, "placed "+id, "charged "+id, output+" "+id)
		handoff := slices.DeleteFunc(w.history(flow(id)), func(r journal.Record) bool { return r.Kind != journal.Takeover })
		assert.Len(w.t, handoff, 3)
		assert.Empty(w.t, w.late(id))
	}
	assert.ElementsMatch(w.t, hot, w.listed("hot"))
	assert.ElementsMatch(w.t, numbered("o", workloadOrders), w.listed("receipts"))
	assert.Equal(w.t, workloadOrders, w.count(runtime.Query{Process: "flow", Version: 2, Status: runtime.Ended}))
	assert.Equal(w.t, workloadOrders, w.count(runtime.Query{}))
	w.problems()

	keys := map[string]bool{}
	for _, a := range slices.Concat(earlier, w.service.made()) {
		keys[fmt.Sprint(a.Instance, a.IdempotencyKey)] = true
	}
	assert.Len(w.t, keys, workloadOrders, "each call has one key")
	w.checkNumbers()
}

// checkNumbers requires every stream and every partition's feed to count 1, 2, 3.
func (w *workload) checkNumbers() {
	seqs, positions := map[journal.Stream]journal.Seq{}, map[int]uint64{}
	for _, r := range w.everything() {
		seqs[r.Stream]++
		positions[r.Position.Partition]++
		require.Equal(w.t, seqs[r.Stream], r.Seq)
		require.Equal(w.t, positions[r.Position.Partition], r.Position.Number)
	}
}
