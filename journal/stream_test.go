package journal_test

import (
	"iter"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
)

func memoryStore(t *testing.T) *journal.Store {
	store, err := journal.Open("data", journal.Options{FS: vfs.NewMem(), Partitions: 1, CacheSize: 4 << 20})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func commitOpenBatch(t *testing.T, store *journal.Store, w *journal.Writer) {
	batch, err := w.Seal()
	require.NoError(t, err)
	require.NoError(t, store.Commit(batch))
	w.Applied()
}

// turnOf returns a turn with one record for each letter.
func turnOf(letters string) *storepb.Turn {
	turn := &storepb.Turn{}
	for _, letter := range letters {
		turn.Records = append(turn.Records, &storepb.Record{Type: string(letter)})
	}
	return turn
}

func lettersOf(t *testing.T, records iter.Seq2[journal.Record, error]) (letters string) {
	for r, err := range records {
		require.NoError(t, err)
		letters += r.Type
	}
	return letters
}

func TestAStreamCountsOnAcrossBatchesAndWriters(t *testing.T) {
	store, s := memoryStore(t), journal.Stream{Name: "n", ID: "a"}
	w := store.Writer(0)
	first := turnOf("ab")
	first.Time = 50
	w.Append(journal.TailOf(w, s), first)
	assert.EqualValues(t, 3, w.Append(journal.TailOf(w, s), turnOf("c")).Last)
	commitOpenBatch(t, store, w)

	w = store.Writer(0)
	last := w.Append(journal.TailOf(w, s), turnOf("de"))
	assert.EqualValues(t, 4, last.First())
	assert.EqualValues(t, 5, last.Position)
	assert.EqualValues(t, 50, last.Time, "time never goes back")
}

func TestAppendAtWritesNothingAtAnotherSequence(t *testing.T) {
	w := memoryStore(t).Writer(0)
	tail := journal.TailOf(w, journal.Stream{Name: "n", ID: "a"})
	_, err := w.AppendAt(tail, 0, turnOf("ab"))
	require.NoError(t, err)
	size := w.Size()
	for _, expected := range []journal.Seq{0, 1, 3} {
		_, err := w.AppendAt(tail, expected, turnOf("x"))
		assert.ErrorIs(t, err, journal.ErrWrongSeq)
	}
	assert.Equal(t, size, w.Size())
	turn, err := w.AppendAt(tail, 2, turnOf("c"))
	require.NoError(t, err)
	assert.EqualValues(t, 3, turn.Last)
}

func TestIteratorsStartAtAnyRecord(t *testing.T) {
	store, s := memoryStore(t), journal.Stream{Name: "n", ID: "a"}
	w := store.Writer(0)
	for i, letters := range []string{"abc", "d", "ef", "ghi"} {
		w.Append(journal.TailOf(w, s), turnOf(letters))
		w.Append(journal.TailOf(w, journal.Stream{Name: "n", ID: "a/1"}), turnOf("x"))
		if i == 1 {
			commitOpenBatch(t, store, w)
		}
	}
	const forward, backward = "abcdefghi", "ihgfedcba"
	reader := journal.ReaderOf(w)
	assert.Equal(t, backward, lettersOf(t, reader.Backward(t.Context(), s, 0)))
	for n := range 12 {
		assert.Equal(t, forward[min(n, 9):], lettersOf(t, reader.Forward(t.Context(), s, journal.Seq(n))))
		assert.Equal(t, backward[9-min(n, 9):], lettersOf(t, reader.Backward(t.Context(), s, journal.Seq(n+1))))
	}
}

func TestTheFeedHasEveryRecordInTheOrderOfItsCommit(t *testing.T) {
	store := memoryStore(t)
	w := store.Writer(0)
	var want []journal.Record
	for i := range 20 {
		s := journal.Stream{Name: []string{"m", "n"}[i/2%2], ID: []string{"a", "b"}[i/3%2]}
		turn := w.Append(journal.TailOf(w, s), turnOf("abc"[:1+i%3]))
		for n := range turn.Records {
			want = append(want, turn.Record(n))
		}
		if i%7 == 5 {
			commitOpenBatch(t, store, w)
		}
	}
	require.NoError(t, store.Read(t.Context(), 0, func(v journal.View) error {
		assert.EqualValues(t, len(want), journal.FeedEnd(v))
		for after := range len(want) {
			assert.Equal(t, want[after:], slices.Collect(journal.Feed(v, uint64(after))))
		}
		assert.Empty(t, slices.Collect(journal.Feed(v, uint64(len(want)))))
		return nil
	}))
}

func TestAGapOrADamagedRowIsCorruption(t *testing.T) {
	s := journal.Stream{Name: "n", ID: "a"}
	for _, damage := range []func(*journal.Batch, string){
		(*journal.Batch).Delete,
		func(b *journal.Batch, key string) { b.Put(key, []byte{0xff}) },
	} {
		store := memoryStore(t)
		w := store.Writer(0)
		for range 3 {
			w.Append(journal.TailOf(w, s), turnOf("a"))
		}
		commitOpenBatch(t, store, w)
		var batch journal.Batch
		damage(&batch, w.Partition().Turn(s, 2))
		require.NoError(t, store.Commit(&batch))

		assert.Len(t, slices.Collect(journal.Records(w, s, 0, journal.Ascending)), 1)
		_, err := w.Seal()
		assert.ErrorIs(t, err, journal.ErrCorrupt, "nothing that rests on a failed read is committed")
	}
}

func TestMessageIDsReadBack(t *testing.T) {
	for _, s := range []journal.Stream{{Name: "n", ID: "a"}, {Name: "a/b %", ID: "c/7/"}} {
		got, seq, ok := journal.ParseMessageID(journal.MessageID(s, 12))
		assert.True(t, ok)
		assert.Equal(t, s, got)
		assert.EqualValues(t, 12, seq)
	}
	for _, id := range []string{"", "a", "a/1", "a/b/c", "a/b/0", "%/b/1"} {
		_, _, ok := journal.ParseMessageID(id)
		assert.False(t, ok, id)
	}
}

func TestAStoreKeepsItsIDAndPartitions(t *testing.T) {
	files := vfs.NewMem()
	_, err := journal.Open("data", journal.Options{FS: files, MustExist: true})
	require.ErrorContains(t, err, "holds no Baton store")
	first, err := journal.Open("data", journal.Options{FS: files, Partitions: 3})
	require.NoError(t, err)
	require.NoError(t, first.Close())

	_, err = journal.Open("data", journal.Options{FS: files, Partitions: 4})
	require.ErrorContains(t, err, "it has 3 partitions, not 4")
	again, err := journal.Open("data", journal.Options{FS: files})
	require.NoError(t, err)
	assert.Equal(t, first.ID(), again.ID())
	assert.Equal(t, 3, again.Partitions())
	require.NoError(t, again.Close())
}
