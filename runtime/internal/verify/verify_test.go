package verify_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/verify"
)

// site is where damage is planted: the partition of one job.
type site struct {
	*journal.Writer
	t *testing.T
	p keys.Partition
	s journal.Stream
}

func (x site) key(r keys.Range, order journal.Order) string {
	for key := range x.Scan(r, order) {
		return key
	}
	require.FailNow(x.t, "the fixture has no such row")
	return ""
}

func (x site) dropFirst(r keys.Range) { x.Delete(x.key(r, journal.Ascending)) }
func (x site) dropLast(r keys.Range)  { x.Delete(x.key(r, journal.Descending)) }

// dropDue deletes the job's rows in a queue.
func (x site) dropDue(queue string) {
	for key, m := range journal.Rows[storepb.Message](x, x.p.Queue(queue), journal.Ascending) {
		if m.To.Id == x.s.ID {
			x.Delete(key)
		}
	}
}

func (x site) head(change func(*storepb.Head)) {
	h := journal.Load[storepb.Head](x, x.p.Head(x.s))
	change(h)
	x.Put(x.p.Head(x.s), h)
}

func (x site) acknowledged() uint64 {
	return journal.Load[storepb.Counter](x, x.p.Acknowledged(1-x.p)).GetValue()
}

func TestEachKindOfDamageIsNamed(t *testing.T) {
	whole := vfs.NewCrashableMem()
	build(t, "/data", whole)
	one := keys.Version{Process: "job", Number: 1}
	for name, c := range map[string]struct {
		job, check, text string
		plant            func(x site)
	}{
		"first turn lost": {"moved", verify.Sequences, `"job/moved" goes from sequence 0 to 2`, func(x site) { x.dropFirst(x.p.Turns(x.s)) }},
		"gap":             {"moved", verify.Sequences, "from sequence 2 to 4", func(x site) { x.Delete(x.p.Turn(x.s, 3)) }},
		"repeat": {"moved", verify.Sequences, "from sequence 2 to 2", func(x site) {
			x.Put(x.p.Turn(x.s, 3), &storepb.Turn{Records: []*storepb.Record{{}, {}}})
		}},
		"last turn lost":  {"moved", verify.Heads, "but its records end at", func(x site) { x.dropLast(x.p.Turns(x.s)) }},
		"head behind":     {"moved", verify.Heads, "is at sequence 1,", func(x site) { x.head(func(h *storepb.Head) { h.Seq = 1 }) }},
		"head lost":       {"moved", verify.Heads, "records that no head accounts for", func(x site) { x.Delete(x.p.Head(x.s)) }},
		"head alone":      {"nobody", verify.Heads, "a head but no records", func(x site) { x.Put(x.p.Head(x.s), nil) }},
		"purged base":     {"purged", verify.Heads, "its records end at 1", func(x site) { x.head(func(h *storepb.Head) { h.Base = 1 }) }},
		"undecodable":     {"moved", verify.Rows, "cannot be decoded", func(x site) { x.Put(x.p.Turn(x.s, 2), journal.Raw{0xff, 0xff}) }},
		"last event lost": {"a", verify.Feed, `sequence 4 of "web/a", which is missing`, func(x site) { x.dropLast(x.p.Turns(journal.Stream{Name: "web", ID: "a"})) }},
		"feed gap":        {"moved", verify.Feed, "goes from position 0", func(x site) { x.dropFirst(x.p.Feeds()) }},
		"feed cut":        {"calling", verify.Feed, "the feed lists", func(x site) { x.dropLast(x.p.Feeds()) }},
		"correlation lost": {"moved", verify.Indexes, "missing from the index of correlations", func(x site) {
			x.Delete(x.p.Correlated("all", x.s, 1))
		}},
		"stray correlation": {"moved", verify.Indexes, `under "other"`, func(x site) { x.Put(x.p.Correlated("other", x.s, 1), nil) }},
		"not listed":        {"parked", verify.Indexes, "missing from the parked index", func(x site) { x.dropFirst(x.p.Index(one, keys.Parked)) }},
		"stray listing":     {"ended", verify.Indexes, "the ended index of job", func(x site) { x.Put(x.p.Listed(one, keys.Ended, 1, "ghost"), nil) }},
		"stale listing":     {"ended", verify.Indexes, "disagree", func(x site) { x.head(func(h *storepb.Head) { h.Ended++ }) }},
		"counts":            {"timers", verify.Counts, "as 99 running", func(x site) { x.Put(x.p.Counts(one), &storepb.Counts{Running: 99}) }},
		"timer's row lost":  {"timers", verify.Pending, "would never fire", func(x site) { x.dropDue("timers") }},
		"timer lost":        {"timers", verify.Pending, "nothing due then", func(x site) { x.head(func(h *storepb.Head) { h.Pending = h.Pending[1:] }) }},
		"spilled row lost":  {"timers", verify.Pending, "Spilled:3", func(x site) { x.dropFirst(x.p.Pendings(x.s, uint8(storepb.Pending_TIMER))) }},
		"stray pending":     {"moved", verify.Pending, "pending rows that no head", func(x site) { x.Put(x.p.Pending(x.s, 0, "t", ""), nil) }},
		"numbers restart":   {"timers", verify.Pending, "has not given out", func(x site) { x.head(func(h *storepb.Head) { h.LastId = 0 }) }},
		"retry's row lost":  {"retrying", verify.Pending, "never be tried again", func(x site) { x.dropDue("call/flaky") }},
		"open calls":        {"retrying", verify.Pending, "OpenCalls:2", func(x site) { x.head(func(h *storepb.Head) { h.OpenCalls++ }) }},
		"calling mark lost": {"calling", verify.Pending, "no mark", func(x site) { x.Delete(x.p.Calling(x.s)) }},
		"stray mark":        {"moved", verify.Pending, "attempts in flight that no head", func(x site) { x.Put(x.p.Calling(x.s), nil) }},
		"held row lost":     {"held", verify.Inbox, "counts 4 inbox rows, but there are 3", func(x site) { x.dropFirst(x.p.Inbox(x.s)) }},
		"hold never ends":   {"held", verify.Inbox, "never be listed as unmatched", func(x site) { x.dropDue("timers") }},
		"parked input lost": {"parked", verify.Inbox, "the input that it stopped at", func(x site) { x.dropFirst(x.p.Inbox(x.s)) }},
		"stray inbox row":   {"moved", verify.Inbox, "inbox rows that no head", func(x site) { x.Put(x.p.InboxRow(x.s, 1), nil) }},
		"parcel gap":        {"moved", verify.Outbox, "to 999", func(x site) { x.Put(x.p.Parcel(1-x.p, 999), nil) }},
		"parcel's label":    {"moved", verify.Outbox, "is labelled", func(x site) { x.Put(x.p.Parcel(1-x.p, x.acknowledged()+1), nil) }},
		"mark ahead":        {"moved", verify.Outbox, "has taken 999", func(x site) { x.Put(x.p.Received(1-x.p), &storepb.Counter{Value: 999}) }},
		"mark behind":       {"moved", verify.Outbox, "has taken 0", func(x site) { x.Delete(x.p.Received(1 - x.p)) }},
		"offer lost":        {"moved", verify.Rollouts, "counted as 1 moved", func(x site) { x.dropFirst(x.p.Offers("rollout-1")) }},
		"stray progress":    {"moved", verify.Rollouts, "not on record", func(x site) { x.Put(x.p.Progress("rollout-9"), nil) }},
		"problem's number":  {"problem", verify.Problems, "would replace it", func(x site) { x.Delete(x.p.LastProblem()) }},
	} {
		t.Run(name, func(t *testing.T) {
			files := whole.CrashClone(vfs.CrashCloneCfg{})
			store, err := journal.Open("/data", journal.Options{FS: files, MustExist: true})
			require.NoError(t, err)
			p := keys.PartitionOf(c.job, partitions)
			w := store.Writer(p)
			c.plant(site{w, t, p, journal.Stream{Name: "job", ID: c.job}})
			batch, err := w.Seal()
			require.NoError(t, err)
			require.NoError(t, store.Commit(batch))
			require.NoError(t, store.Close())

			found, err := runtime.Verify(t.Context(), "/data", runtime.VerifyOptions{FS: files})
			require.ErrorIs(t, err, runtime.ErrCorrupt)
			require.True(t, slices.ContainsFunc(found.Damage, func(d verify.Damage) bool {
				return d.Check == c.check && strings.Contains(d.Text, c.text)
			}), "%v", found.Damage)
		})
	}
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*"))
	require.NoError(t, err)
	files := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		files[path] = string(data)
	}
	return files
}

func TestAWholeStorePassesAndIsNotChanged(t *testing.T) {
	dir := t.TempDir()
	build(t, dir, nil)
	before, done := contents(t, dir), 0
	found, err := runtime.Verify(t.Context(), dir, runtime.VerifyOptions{Progress: func(n, _ int) { done = n }})
	require.NoError(t, err)
	require.EqualValues(t, 7, found.Instances, "all but the purged and the held")
	require.EqualValues(t, 9+4, found.Streams)
	require.Equal(t, partitions, done)
	require.Equal(t, before, contents(t, dir))
}

func TestADamagedFileIsFound(t *testing.T) {
	dir := t.TempDir()
	build(t, dir, nil)
	store, err := journal.Open(dir, journal.Options{}) // This moves the log into a table.
	require.NoError(t, err)
	require.NoError(t, store.Close())
	for path, data := range contents(t, dir) {
		if strings.HasSuffix(path, ".sst") {
			require.NoError(t, os.WriteFile(path, []byte(data[:20]+"damage"+data[26:]), 0o600))
		}
	}
	_, err = runtime.Verify(t.Context(), dir, runtime.VerifyOptions{})
	require.ErrorIs(t, err, runtime.ErrCorrupt)
}

func TestVerifyCreatesNoStoreAndLeavesAnOpenOneAlone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	_, err := runtime.Verify(t.Context(), dir, runtime.VerifyOptions{})
	require.ErrorIs(t, err, runtime.ErrNotFound)
	require.NoDirExists(t, dir)

	store, err := journal.Open(dir, journal.Options{})
	require.NoError(t, err)
	_, err = runtime.Verify(t.Context(), dir, runtime.VerifyOptions{})
	require.ErrorIs(t, err, journal.ErrInUse)
	require.NoError(t, store.Close())
}
