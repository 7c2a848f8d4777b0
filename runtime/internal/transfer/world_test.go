package transfer_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
	"github.com/baton/baton/takeover"
)

func TestMain(m *testing.M) { natstest.Main(m, 8) }

// both has the tests that run on an embedded store and on a cluster.
type both struct{}

func TestBoth(t *testing.T) { suite.Run(t, both{}) }

var operator = repair.Operator{Who: "ops", Why: "a test"}

// world is what outlives the stores of a test: the disk, the clock, and the service that is called.
type world struct {
	testing.TB
	ctx   context.Context
	fs    vfs.FS
	clock *runtime.ManualClock
	// adjust, if set, changes the Config of each node.
	adjust func(*runtime.Config)

	mu sync.Mutex
	// attempts has the idempotency keys that each charge has come with.
	attempts map[string][]string
	// bankUp is set once charges succeed.
	bankUp bool
}

func newWorld(t testing.TB) *world {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return &world{TB: t, ctx: ctx, fs: vfs.NewMem(), clock: runtime.NewManualClock(time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)), attempts: map[string][]string{}}
}

func (w *world) config(dir string) runtime.Config {
	c := runtime.Config{
		Dir: dir, FS: w.fs, Clock: w.clock, CacheBytes: 4 << 20, HoldFor: 48 * time.Hour,
		AdmitBytes: 64 << 10, // So a copy commits every few rows.
		Calls: []process.Binding{charge.Bind(func(_ context.Context, a process.Attempt, order string) (bool, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			if w.attempts[order] = append(w.attempts[order], a.IdempotencyKey); !w.bankUp {
				return false, errors.New("the bank is down")
			}
			return true, nil
		})},
	}
	if dir == "old" {
		c.Partitions = 4
	}
	if w.adjust != nil {
		w.adjust(&c)
	}
	return c
}

func (w *world) open(dir string) *runtime.Node {
	w.Helper()
	n, err := runtime.Open(w.ctx, testApp, w.config(dir))
	require.NoError(w, err)
	w.Cleanup(func() { _ = n.Close() })
	return n
}

// openOld opens the old store on the test's commit.
func (w *world) openOld(site *suite.Site) *runtime.Node {
	w.Helper()
	n, err := site.Open(w.ctx, testApp, w.config("old"))
	require.NoError(w, err)
	return n
}

// openVerified checks a closed store, and opens it.
func (w *world) openVerified(dir string) *runtime.Node {
	w.Helper()
	found, err := runtime.Verify(w.ctx, dir, runtime.VerifyOptions{FS: w.fs})
	require.NoError(w, err, "%v", found.Damage)
	return w.open(dir)
}

func (w *world) options(partitions int) runtime.CopyOptions {
	return runtime.CopyOptions{Operator: operator, Dir: "new", FS: w.fs, Partitions: partitions}
}

func (w *world) copy(n *runtime.Node, o runtime.CopyOptions) runtime.CopyProgress {
	w.Helper()
	done, err := n.Copy(w.ctx, o)
	require.NoError(w, err)
	return done
}

func (w *world) send(n *runtime.Node, id string, command any, options ...runtime.Option) journal.Receipt {
	w.Helper()
	receipt, err := n.Send(w.ctx, id, command, options...)
	require.NoError(w, err)
	return receipt
}

func (w *world) publish(n *runtime.Node, id string, event any) {
	w.Helper()
	_, err := n.Publish(w.ctx, journal.Stream{Name: "hook", ID: id}, event)
	require.NoError(w, err)
}

func (w *world) pass(n *runtime.Node, d time.Duration) {
	w.Helper()
	require.NoError(w, n.Settle(w.ctx))
	w.clock.Advance(d)
	require.NoError(w, n.Settle(w.ctx))
}

const orders = 12

// fill gives a store one of everything.
func (w *world) fill(n *runtime.Node) {
	w.Helper()
	require.NoError(w, n.Promote(w.ctx, orderV1))
	for i := range 3 {
		w.publish(n, "lost", poked{fmt.Sprint("lost-", i), i}) // These become problems.
	}
	w.pass(n, 49*time.Hour)
	w.publish(n, "early", poked{"early", 7})
	w.publish(n, "early", settled{"c-early"})
	for i := range orders {
		id := fmt.Sprint("a-", i%5)
		w.send(n, id, deposit{[]int{10, 20}}, runtime.IdempotencyKey(fmt.Sprint("k-", i)), runtime.Metadata(map[string]string{"by": "é\n"}))
		w.send(n, id, note{"n"})
		w.send(n, id, buy{fmt.Sprint("o-", i)}, runtime.CorrelationID(fmt.Sprint("trip-", i)))
	}
	_, err := n.Send(w.ctx, "a-0", deposit{}, runtime.IdempotencyKey("refused"))
	require.ErrorIs(w, err, errNothing)
	for _, id := range []string{"ada", "bob"} {
		w.send(n, id, register{messages.NewPersonal(id, id+"@example.com")})
	}
	require.NoError(w, n.Erase(w.ctx, "bob"))
	w.pass(n, 0)
	w.publish(n, "psp", settled{"c-o-1"})
	w.publish(n, "bad", poked{"o-2", -1})
	w.pass(n, 0)
	rollout, err := n.Rollout(w.ctx, v1ToV2, takeover.Options{IDs: []string{"o-1", "o-3", "o-4", "o-5"}})
	require.NoError(w, err)
	_, err = rollout.Wait(w.ctx)
	require.NoError(w, err)
	w.pass(n, 0)
}

// step is the load's step i. A repeat changes nothing.
func (w *world) step(n *runtime.Node, i int) (err error) {
	key := runtime.IdempotencyKey(fmt.Sprint("step-", i))
	switch id := fmt.Sprint("a-", i%7); i % 4 {
	case 0:
		_, err = n.Send(w.ctx, id, deposit{[]int{i, 1}}, key)
	case 1:
		_, err = n.Send(w.ctx, id, buy{fmt.Sprint("p-", i)}, key)
	case 2:
		_, err = n.Send(w.ctx, id, note{"n"}, key)
	default:
		_, err = n.Publish(w.ctx, journal.Stream{Name: "hook", ID: "pokes"}, poked{"o-6", i}, key)
	}
	return err
}

// finish lets all that a store has pending come about.
func (w *world) finish(n *runtime.Node) {
	w.Helper()
	w.send(n, "a-0", buy{"early"})
	w.publish(n, "psp", settled{"c-o-7"})
	w.pass(n, 0)
	w.mu.Lock()
	w.bankUp = true
	w.mu.Unlock()
	w.pass(n, 2*time.Hour)
	w.pass(n, 31*24*time.Hour)
}

func (w *world) export(n *runtime.Node) string {
	w.Helper()
	var text bytes.Buffer
	require.NoError(w, n.Export(w.ctx, &text))
	return text.String()
}

type exported struct {
	Row, Stream, Queue string
	Value              map[string]json.RawMessage
}

// rowsOf returns an export's rows that do not depend on the partitions, sorted, and without what does.
func (w *world) rowsOf(export string) (rows []string) {
	w.Helper()
	placed := []string{"", "feed", "correlation", "counts", "progress", "last_problem", "parcel", "acknowledged", "received", "document", "subscription"}
	for line := range strings.Lines(export) {
		var r exported
		var all map[string]json.RawMessage
		require.NoError(w, errors.Join(json.Unmarshal([]byte(line), &r), json.Unmarshal([]byte(line), &all)))
		if slices.Contains(placed, r.Row) || strings.HasPrefix(r.Row, "projection_") || r.Queue == "chores" ||
			r.Row == "idempotency_key" && r.Stream == "" || r.Stream == repair.AuditStream {
			continue
		}
		if delete(r.Value, "position"); r.Row == "problem" || r.Row == "repair" {
			delete(all, "partition")
			delete(all, "number")
		}
		delete(all, "value")
		text, err := json.Marshal([]map[string]json.RawMessage{all, r.Value})
		require.NoError(w, err)
		rows = append(rows, string(text))
	}
	slices.Sort(rows)
	return rows
}

func collect[T any](w *world, items func(func(T, error) bool)) (all []T) {
	w.Helper()
	for item, err := range items {
		require.NoError(w, err)
		all = append(all, item)
	}
	return all
}

// history describes a stream's records as "sequence type data".
func (w *world) history(n *runtime.Node, name, id string) (lines []string) {
	w.Helper()
	for _, r := range collect(w, n.Forward(w.ctx, journal.Stream{Name: name, ID: id}, 0)) {
		lines = append(lines, fmt.Sprintf("%d %s %s", r.Seq, r.Type, r.Data))
	}
	return lines
}

func (w *world) totals(n *runtime.Node) map[string]int {
	w.Helper()
	require.NoError(w, errors.Join(n.AwaitProjection(w.ctx, "totals", 1), n.Settle(w.ctx)))
	rows := map[string]int{}
	for _, r := range collect(w, totals.Scan(w.ctx, n, projection.Query{})) {
		rows[r.Key] = r.Value
	}
	return rows
}

// outcome describes a store as its users see it.
func (w *world) outcome(n *runtime.Node) map[string]string {
	w.Helper()
	require.NoError(w, n.Settle(w.ctx))
	seen := map[string]string{"totals": fmt.Sprint(w.totals(n)), "bank": fmt.Sprint(w.history(n, "account", "bank"))}
	for i := range 7 {
		seen[fmt.Sprint("a-", i)] = fmt.Sprint(w.history(n, "account", fmt.Sprint("a-", i)))
	}
	for _, id := range []string{"ada", "bob"} {
		b, _, err := account.Load(w.ctx, n, id)
		require.NoError(w, err)
		seen[id] = strings.TrimSpace(fmt.Sprintln(b.Email.Get()))
	}
	for _, in := range collect(w, n.Instances(w.ctx, runtime.Query{Process: "order"})) {
		found, err := n.Inspect(w.ctx, in.Stream)
		require.NoError(w, err)
		seen[in.Stream.ID] = fmt.Sprintf("%d %s %s", found.Version, found.Status, found.State)
	}
	var problems []string
	for _, p := range collect(w, n.Problems(w.ctx)) {
		problems = append(problems, fmt.Sprint(p.Kind, p.Stream))
	}
	slices.Sort(problems)
	processes, err := n.Processes(w.ctx)
	require.NoError(w, err)
	rollouts, err := n.Rollouts(w.ctx)
	require.NoError(w, err)
	for _, r := range rollouts {
		p, err := r.Progress(w.ctx)
		require.NoError(w, err)
		seen[r.ID] = fmt.Sprint(p.Status, p.Moved, p.Stayed)
	}
	seen["problems"], seen["processes"] = fmt.Sprint(problems), fmt.Sprintf("%+v", processes)
	return seen
}

// requireOneKeyEach checks that every charge has had all its attempts under one idempotency key.
func (w *world) requireOneKeyEach() {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, order := range slices.Sorted(maps.Keys(w.attempts)) {
		require.Len(w, slices.Compact(slices.Clone(w.attempts[order])), 1, order)
	}
}

func (w *world) attempted() (n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, keys := range w.attempts {
		n += len(keys)
	}
	return n
}
