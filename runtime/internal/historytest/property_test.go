package historytest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

var seeds = flag.Uint64("seeds", 8, "how many seeds the property test draws crashes from")

const accounts = 12

// world is a store that can be hit while it works. node is always one that is up.
type world interface {
	node() *runtime.Node
	hit(*rand.Rand)
}

func propertyApp() runtime.App { return runtime.App{account(), byTag(1), perAccount(1)} }

func TestLiveEqualsRebuiltAndEveryLoadAgreesThroughCrashes(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			w := &crashing{t: t, files: vfs.NewCrashableMem()}
			w.open()
			t.Cleanup(func() { _ = w.Close() })
			checkProperty(t, w, seed, 12)
		})
	}
}

func TestLiveEqualsRebuiltAndEveryLoadAgreesThroughFailovers(t *testing.T) {
	t.Parallel()
	checkProperty(t, newFailingOver(t), 1, 5)
}

// checkProperty hits the world while commands, folds and rebuilds are under way.
func checkProperty(t *testing.T, w world, seed uint64, hits int) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	random := rand.New(rand.NewPCG(seed, 0))
	for range hits {
		n, inputs := w.node(), draw(random, 400)
		if random.IntN(2) == 0 {
			require.NoError(t, errors.Join(n.RebuildProjection(ctx, "by-tag", 1), n.RebuildProjection(ctx, "per-account", 1)))
		}
		half := 1 + random.IntN(len(inputs)-1)
		_, err := n.Submit(ctx, inputs[:half]...)
		require.NoError(t, err)
		var sending sync.WaitGroup
		sending.Go(func() { _, _ = n.Submit(ctx, inputs[half:]...) }) // The journal says which of these count.
		w.hit(random)
		sending.Wait()
	}
	f := &fixture{Node: w.node(), Assertions: require.New(t), t: t, ctx: ctx}
	for _, v := range []*projection.View[sum]{byTag(1), perAccount(1)} {
		f.checkProjection(v)
	}
	fromSnapshot := 0
	for i := range accounts {
		fromSnapshot += f.checkLoads(fmt.Sprint("a", i), random)
	}
	f.NotZero(fromSnapshot)
	f.verified()
}

func draw(random *rand.Rand, n int) (inputs []runtime.Input) {
	for range n {
		account := random.IntN(accounts)
		switch id, dice := fmt.Sprint("a", account), random.IntN(100); {
		case dice < 1 && account%2 == 0:
			inputs = append(inputs, runtime.Command(id, Carry{}))
		case dice < 2:
			inputs = append(inputs, runtime.Command(id, Clear{}))
		default:
			inputs = append(inputs, entry(id, fmt.Sprint("t", random.IntN(9)), random.Perm(1+random.IntN(6))...))
		}
	}
	return inputs
}

func (f *fixture) checkProjection(v *projection.View[sum]) {
	var receipts []journal.Receipt
	for i := range accounts {
		receipts = append(receipts, journal.Receipt{Stream: stream(fmt.Sprint("a", i))})
	}
	want, err := v.Run(f.ctx, f.Node)
	f.NoError(err)
	f.NotEmpty(want)
	f.Equal(want, f.rows(v, receipts...), "the live rows of %s", v.Describe())
	f.built(v)
	f.Equal(want, f.rows(v, receipts...), "the rows of %s whose rebuild was hit", v.Describe())
	f.NoError(f.RebuildProjection(f.ctx, v.Name(), v.Version()))
	f.built(v)
	f.Equal(want, f.rows(v), "the rebuilt rows of %s", v.Describe())
}

// eventsOnly hides a node's snapshots.
type eventsOnly struct{ journal.Reader }

// checkLoads compares the ways to load an account, now and as of earlier points, and counts its snapshots.
func (f *fixture) checkLoads(id string, random *rand.Rand) int {
	// It has no origin, so it replays everything.
	replaying := actors.Define("account", actors.Apply((*balance).booked), actors.Apply(func(b *balance, e Carried) { *b = balance{Total: e.Total} }))
	at := func(e *actors.Entity[balance], from journal.Reader, seq journal.Seq) balance {
		state, _, err := e.LoadAt(f.ctx, from, id, actors.AtSeq(seq))
		f.NoError(err)
		return state
	}
	_, end, err := account().Load(f.ctx, f.Node, id)
	f.NoError(err)
	for _, seq := range []journal.Seq{end, end - 1, journal.Seq(random.IntN(int(end)))} {
		want := at(replaying, eventsOnly{f.Node}, seq)
		f.Equal(want, at(account(), eventsOnly{f.Node}, seq), "%s at %d by origin", id, seq)
		f.Equal(want, at(account(), f.Node, seq), "%s at %d by snapshot", id, seq)
	}
	snapshots, want := len(f.snapshots(id)), at(replaying, eventsOnly{f.Node}, end)
	f.NoError(f.Truncate(f.ctx, stream(id), 1+journal.Seq(random.IntN(int(end)))))
	f.Equal(want, at(account(), f.Node, end), "%s once truncated", id)
	carried, err := runtime.Ask[Carried](f.ctx, f.Node, id, Carry{})
	f.NoError(err)
	f.Equal(want.Total, carried.Total, "the actor of %s", id)
	return snapshots
}

// crashing is an embedded node that loses power.
type crashing struct {
	*runtime.Node
	t     *testing.T
	files *vfs.MemFS
}

func (w *crashing) node() *runtime.Node { return w.Node }

func (w *crashing) open() {
	var err error
	w.Node, err = runtime.Open(w.t.Context(), propertyApp(), runtime.Config{Dir: "data", FS: w.files, Partitions: 4, CacheBytes: 4 << 20, MaxActive: 8})
	require.NoError(w.t, err)
}

func (w *crashing) hit(random *rand.Rand) {
	time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond) // Any moment will do.
	left := w.files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: random})
	require.NoError(w.t, w.Close())
	w.files = left
	w.open()
}

// failingOver is three nodes. Two of them lose their network in turn, until the others have taken their partitions.
type failingOver struct {
	t     *testing.T
	nodes [3]*runtime.Node
	wires [3]natstest.Wire
	hits  int
}

func newFailingOver(t *testing.T) *failingOver {
	w, nats := &failingOver{t: t}, natstest.Start(t, 1)
	var opening sync.WaitGroup
	var errs [3]error
	for i := range w.nodes {
		member := cluster.New(cluster.Config{
			Name: fmt.Sprint("n", i), URL: nats.URL(), Connect: append(natstest.User(), w.wires[i].Option()), TrustFsync: true, Replicas: 1, Timeout: patience,
		})
		opening.Go(func() {
			w.nodes[i], errs[i] = runtime.Open(t.Context(), propertyApp(), runtime.Config{Dir: "data", FS: vfs.NewMem(), Partitions: 6, CacheBytes: 4 << 20, Cluster: member})
		})
	}
	opening.Wait()
	require.NoError(t, errors.Join(errs[:]...))
	t.Cleanup(func() {
		for _, n := range w.nodes {
			opening.Go(func() { _ = n.Close() })
		}
		opening.Wait()
	})
	w.awaitOwners(3)
	return w
}

func (w *failingOver) node() *runtime.Node { return w.nodes[0] }

func (w *failingOver) hit(random *rand.Rand) {
	wire := &w.wires[1+w.hits%2]
	if w.hits++; random.IntN(2) == 0 {
		wire.Deafen() // It goes on committing and sending, and hears no answer.
	}
	time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
	wire.Cut()
	w.awaitOwners(2)
	wire.Mend()
	w.awaitOwners(3)
}

// awaitOwners waits until every partition has an owner, and so many nodes share them.
func (w *failingOver) awaitOwners(n int) {
	require.Eventually(w.t, func() bool {
		status, err := w.node().ClusterStatus(w.t.Context())
		owners := map[string]bool{}
		for _, p := range status.Partitions {
			owners[p.Owner] = true
		}
		return err == nil && len(owners) == n && !owners[""]
	}, patience, 20*time.Millisecond)
}
