package transfer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime"
)

func TestAnUnfinishedCopyDoesNotOpenAndHasNoKeys(t *testing.T) {
	w := newWorld(t)
	old := w.open("old")
	w.send(old, "ada", register{messages.NewPersonal("ada", "ada@example.com")})
	n := w.inTwoRuns(old, w.options(0), func() {
		_, err := runtime.Open(w.ctx, testApp, w.config("new"))
		require.ErrorIs(t, err, runtime.ErrConflict)
		_, err = journal.Open("new", journal.Options{FS: w.fs, MustExist: true})
		require.ErrorIs(t, err, runtime.ErrConflict, "a cluster's node looks for its store in this way")

		unfinished := must(journal.Open("new/restoring", journal.Options{FS: w.fs, MustExist: true}))
		assert.NoError(t, unfinished.Keys().Each(w.ctx, func(*storepb.SubjectKeys) error { return assert.AnError }))
		require.NoError(t, unfinished.Close())
	})
	b, _, err := account.Load(w.ctx, n, "ada")
	require.NoError(t, err)
	email, _ := b.Email.Get()
	assert.Equal(t, "ada@example.com", email)
}

func TestMovedStreamsForwardCommands(t *testing.T) {
	for _, prefix := range []string{"eu-", "european-"} {
		w := newWorld(t)
		w.bankUp = true
		old := w.open("old")
		require.NoError(t, old.Promote(w.ctx, orderV1))
		w.send(old, "bank", deposit{[]int{10}})
		w.send(old, "bank", deposit{[]int{20, 30}})
		w.send(old, "bank", buy{"o"})
		w.pass(old, 0)
		move := repair.Move(func(r journal.Record) journal.Stream { return account.Stream(prefix + r.Stream.ID) })
		n := w.inTwoRuns(old, w.transforming(3, move), func() { w.send(old, "bank", deposit{[]int{40}}) })
		w.pass(n, 31*24*time.Hour) // The order's deadline sends 1 to the old ID.
		assert.Equal(t, []int{10, 20, 30, -1, 40, 1}, w.cents(n, prefix+"bank"))
		assert.Len(t, w.records(n, "account", "bank"), 1)
	}
}

func TestAStateInPlaceOfEventsIsNotPassedOver(t *testing.T) {
	inCents := repair.Map(func(e deposited) deposited { return deposited{Cents: 100 * e.Cents} })
	for _, closed := range []bool{false, true} {
		w := newWorld(t)
		old := w.open("old")
		w.send(old, "a", deposit{[]int{1, 2}})
		if closed {
			o := w.options(0)
			o.Dir, o.Archive = "closed", "archive"
			assert.Len(t, must(old.PreviewCopy(w.ctx, o)).Strands, 1)
			w.copy(old, o)
			old = w.open("closed")
		}
		w.send(old, "a", deposit{[]int{4}})
		if w.pass(old, 0); !closed {
			require.NoError(t, old.Truncate(w.ctx, account.Stream("a"), 2))
		}
		o := w.transforming(0, inCents)
		_, err := old.PreviewCopy(w.ctx, o)
		require.ErrorIs(t, err, journal.ErrTruncated)
		require.ErrorContains(t, err, "a state stands for")
		_, err = old.Copy(w.ctx, o)
		require.ErrorIs(t, err, journal.ErrTruncated)
		assert.Equal(t, runtime.CopyNone, must(old.CopyStatus(w.ctx)).Phase)
		if !closed {
			continue
		}
		o = w.transforming(0, inCents, repair.MapState("account", func(b balance) balance {
			b.Cents *= 100
			return b
		}))
		_, err = old.PreviewCopy(w.ctx, o)
		require.ErrorContains(t, err, "would build projection totals 1 again")
		o.AcceptLoss = true
		must(old.PreviewCopy(w.ctx, o))
		w.copy(old, o)
		b, _, err := account.Load(w.ctx, w.openVerified("new"), "a")
		require.NoError(t, err)
		assert.Equal(t, 700, b.Cents)
	}
}
