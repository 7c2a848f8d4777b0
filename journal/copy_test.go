package journal_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// copyAt gives a partition some rows, at a position.
func copyAt(t *testing.T, store *journal.Store, p keys.Partition, seq uint64, values ...string) {
	writes := &storepb.Writes{}
	for _, value := range values {
		writes.Keys, writes.Values = append(writes.Keys, []byte(p.Head(journal.Stream{Name: "n", ID: value}))), append(writes.Values, []byte(value))
	}
	require.NoError(t, store.Apply(p, writes, &storepb.Position{Seq: seq}))
}

func copyOf(t *testing.T, store *journal.Store, p keys.Partition) (seq uint64, values []string) {
	require.NoError(t, store.Read(t.Context(), p, func(v journal.View) error {
		seq = journal.PositionOf(v).Seq
		for _, value := range v.Scan(p.All(), journal.Ascending) {
			values = append(values, string(value))
		}
		return nil
	}))
	return seq, values
}

func checkpointOf(t *testing.T, p keys.Partition, values ...string) []byte {
	store, checkpoint := memoryStore(t), &bytes.Buffer{}
	copyAt(t, store, p, 1, values...)
	require.NoError(t, store.Read(t.Context(), p, func(v journal.View) error { return journal.WriteCheckpoint(t.Context(), checkpoint, v) }))
	return checkpoint.Bytes()
}

func TestACheckpointReplacesOnePartitionsCopyOrLeavesItWithNoPosition(t *testing.T) {
	whole := checkpointOf(t, 1, "a", "b")
	for name, checkpoint := range map[string][]byte{"whole": whole, "cut short": whole[:len(whole)-3], "another partition's": checkpointOf(t, 0, "z")} {
		t.Run(name, func(t *testing.T) {
			store := memoryStore(t)
			copyAt(t, store, 0, 3, "neighbour")
			copyAt(t, store, 1, 4, "stale")
			err := store.ReadCheckpoint(t.Context(), bytes.NewReader(checkpoint), 1, &storepb.Position{Seq: 9})
			if seq, values := copyOf(t, store, 1); name == "whole" {
				require.NoError(t, err)
				assert.Equal(t, []any{uint64(9), []string{"a", "b"}}, []any{seq, values})
			} else {
				require.ErrorIs(t, err, journal.ErrCorrupt)
				assert.Zero(t, seq)
			}
			seq, values := copyOf(t, store, 0)
			assert.Equal(t, []any{uint64(3), []string{"neighbour"}}, []any{seq, values})
		})
	}
}
