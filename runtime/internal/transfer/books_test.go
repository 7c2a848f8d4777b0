package transfer_test

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/subscription"
)

func (w *world) archive() []byte {
	file, err := w.fs.Open("archive")
	require.NoError(w, err)
	defer func() { require.NoError(w, file.Close()) }()
	return must(io.ReadAll(file))
}

// archived describes the archive's events by their streams' IDs, as history does.
func (w *world) archived() map[string][]string {
	all := map[string][]string{}
	for _, r := range collect(w, repair.ReadStoreArchive(bytes.NewReader(w.archive()), nil)) {
		all[r.Stream.ID] = append(all[r.Stream.ID], fmt.Sprintf("%d %s %s", r.Seq, r.Type, r.Data))
	}
	return all
}

func (both) TestTheBooksOfAWholeStoreAreClosed(t suite.T) {
	for _, partitions := range []int{0, 3} {
		t.Run(fmt.Sprint(partitions), func(t suite.T) {
			t.Parallel()
			w := newWorld(t)
			old := w.openOld(t.NewSite())
			w.fill(old)
			want := map[string][]string{}
			for _, id := range []string{"a-0", "a-1", "a-2", "a-3", "a-4", "ada", "bob"} {
				want[id] = w.history(old, "account", id)
			}
			o := w.options(partitions)
			o.Archive = "archive"
			n := w.inTwoRuns(old, o, func() {
				for _, id := range []string{"a-2", "a-3", "a-4"} {
					w.send(old, id, deposit{[]int{100, 200}})
				}
				w.totals(old)
				require.NoError(t, old.Truncate(w.ctx, account.Stream("a-3"), 2))
				require.NoError(t, old.Truncate(w.ctx, account.Stream("a-4"), 10))
			})

			assert.Equal(t, want, w.archived())
			for id, kept := range map[string]int{"a-0": 1, "a-2": 3, "a-3": 3, "a-4": 1, "ada": 1, "bob": 1} {
				records := w.records(n, "account", id)
				require.Len(t, records, kept, id)
				assert.Equal(t, id != "a-4", records[0].Type == repair.InitializedType, id)
				before, seq, err := account.Load(w.ctx, old, id)
				require.NoError(t, err)
				after, newSeq, err := account.Load(w.ctx, n, id)
				require.NoError(t, err)
				assert.Equal(t, fmt.Sprint(before.Cents, seq, fmt.Sprint(before.Email.Get())), fmt.Sprint(after.Cents, newSeq, fmt.Sprint(after.Email.Get())))
			}
			assert.Equal(t, w.totals(old), w.totals(n), "projections keep what they have folded")
			w.send(n, "a-0", deposit{[]int{1}})
			assert.Equal(t, w.totals(old)["a-0"]+1, w.totals(n)["a-0"])
		})
	}
}

func TestClosingTheBooksLosesNothing(t *testing.T) {
	w := newWorld(t)
	old := w.open("old")
	require.NoError(t, old.CreateSubscription(w.ctx, "s", subscription.Filter{Streams: []string{"account"}}, subscription.Start))
	w.send(old, "a", deposit{[]int{1, 2}})
	w.owed(old, "s")
	w.send(old, "a", deposit{[]int{4}})

	o := w.transforming(0, dropNotes)
	o.Archive = "archive"
	_, foreseen := old.PreviewCopy(w.ctx, o)
	assert.ErrorIs(t, foreseen, journal.ErrTruncated)
	for archive, want := range map[string]error{"archive": journal.ErrTruncated, "old/journal/LOCK": runtime.ErrConflict, "new/archive": runtime.ErrInvalid, "no/such": runtime.ErrInvalid} {
		o.Archive = archive
		_, err := old.Copy(w.ctx, o)
		assert.ErrorIs(t, err, want, archive)
	}
	o.Archive, o.AcceptLoss = "archive", true
	w.copy(old, o)
	assert.Equal(t, []string{"account/a/3"}, w.owed(w.openVerified("new"), "s"))
	assert.Len(t, w.archived()["a"], 2)

	whole := w.archive()
	var err error
	for _, err = range repair.ReadStoreArchive(bytes.NewReader(whole[:bytes.LastIndexByte(whole, '{')]), nil) {
	}
	assert.ErrorIs(t, err, journal.ErrCorrupt)
}
