package replica

import (
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/messages/storepb"
)

// The input is compressed here, so that the fuzzer spends its time on Baton's part.
func FuzzABatchIsRefusedOrWritesOnlyItsPartition(f *testing.F) {
	for _, w := range []*storepb.Writes{
		{Keys: [][]byte{{3, 't'}}, Values: [][]byte{{1}}, Deletes: [][]byte{{3, 'h'}}},
		{Keys: [][]byte{{3, 't'}}}, {Deletes: [][]byte{{4}}}, {Deletes: [][]byte{{}}},
	} {
		plain, err := w.MarshalVT()
		require.NoError(f, err)
		f.Add(plain)
	}
	f.Fuzz(func(t *testing.T, plain []byte) {
		writes, err := decodeBatch(s2.Encode(nil, plain), 3)
		if err != nil {
			return
		}
		require.Len(t, writes.Values, len(writes.Keys))
		for _, key := range append(writes.Keys, writes.Deletes...) {
			require.Equal(t, []byte{3}, key[:min(len(key), 1)])
		}
		data, err := encodeBatch(writes)
		require.NoError(t, err)
		again, err := decodeBatch(data, 3)
		require.NoError(t, err)
		require.True(t, proto.Equal(writes, again))
	})
}
