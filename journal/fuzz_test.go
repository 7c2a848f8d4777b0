package journal_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
)

func FuzzAMessageIDReadsBack(f *testing.F) {
	f.Add("order", "o/1", uint64(7))
	f.Add("a/%2F", "/", uint64(1))
	f.Fuzz(func(t *testing.T, name, id string, n uint64) {
		journal.ParseMessageID(id)
		stream := journal.Stream{Name: name, ID: id}
		s, seq, ok := journal.ParseMessageID(journal.MessageID(stream, journal.Seq(n)))
		require.Equal(t, []any{stream, journal.Seq(n), n > 0}, []any{s, seq, ok})
	})
}

func FuzzADamagedTurnOrFeedIsAnErrorOrHasRecordsInOrder(f *testing.F) {
	turn, err := (&storepb.Turn{Position: 2, Led: true, Records: []*storepb.Record{{Type: "T"}, {Kind: 99, Failure: &storepb.Failure{}}}}).MarshalVT()
	require.NoError(f, err)
	feed, err := (&storepb.Feed{Entries: []*storepb.Feed_Entry{{Name: "n", Id: "a", Seq: 2, Records: 2}}}).MarshalVT()
	require.NoError(f, err)
	f.Add(turn, feed)
	f.Add(feed, turn)
	store, err := journal.Open("data", journal.Options{FS: vfs.NewMem()})
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, store.Close()) })
	f.Fuzz(func(t *testing.T, turn, feed []byte) {
		w, s := store.Writer(0), journal.Stream{Name: "n", ID: "a"}
		w.Put(w.Partition().Turn(s, 2), journal.Raw(turn))
		w.Put(w.Partition().Feed(2), journal.Raw(feed))
		var last journal.Seq
		for r := range journal.Records(w, s, 1, journal.Ascending) {
			require.True(t, r.Seq > last && r.Seq <= 2, "sequence %d after %d", r.Seq, last)
			last = r.Seq
		}
		for r := range journal.Feed(w, 0) {
			require.Equal(t, s, r.Stream)
		}
		if err := w.Err(); err != nil {
			require.ErrorIs(t, err, journal.ErrCorrupt)
		}
	})
}

// The fuzzer's rows get a right frame and checksum, or it would never get past those.
func FuzzABackupIsRefusedOrRestoresToAStoreThatOpens(f *testing.F) {
	var empty bytes.Buffer
	require.NoError(f, journal.WriteBackup(f.Context(), &empty, &storepb.Format{Version: 1, Partitions: 2, StoreId: "s"}, nil, nil))
	header, frame, _ := bytes.Cut(empty.Bytes(), []byte("\x28\xb5\x2f\xfd"))
	decoder, err := zstd.NewReader(nil)
	require.NoError(f, err)
	encoder, err := zstd.NewWriter(nil, zstd.WithWindowSize(zstd.MinWindowSize))
	require.NoError(f, err)
	rows, err := decoder.DecodeAll(append([]byte("\x28\xb5\x2f\xfd"), frame...), nil)
	require.NoError(f, err)
	rows = rows[:len(rows)-sha256.Size]
	f.Add(rows)
	f.Add(append([]byte("\x02\x01l\x00"), rows...))
	f.Add([]byte("\x07\xffformat\x02\x08\x01\x00"))
	f.Add([]byte("\x00"))
	f.Fuzz(func(t *testing.T, rows []byte) {
		sum, files := sha256.Sum256(append(bytes.Clone(header), rows...)), vfs.NewMem()
		backup := encoder.EncodeAll(append(bytes.Clone(rows), sum[:]...), bytes.Clone(header))
		require.Error(t, journal.CheckBackup(bytes.NewReader(rows)))
		if err := journal.Restore(t.Context(), bytes.NewReader(backup), "data", files); err != nil {
			require.True(t, errors.Is(err, journal.ErrCorrupt) || errors.Is(err, journal.ErrNewerFormat), "%v", err)
			return
		}
		store, err := journal.Open("data", journal.Options{FS: files, MustExist: true})
		require.NoError(t, err)
		require.Less(t, int(store.PartitionOf(journal.Stream{ID: "a"})), store.Partitions())
		require.NoError(t, store.Close())
	})
}
