package delivery_test

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/delivery"
)

func writer(t *testing.T) *journal.Writer {
	store, err := journal.Open("data", journal.Options{FS: vfs.NewMem(), CacheSize: 4 << 20})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store.Writer(0)
}

func numbers(parcels []*storepb.Parcel) (all []uint64) {
	for _, p := range parcels {
		all = append(all, p.Number)
	}
	return all
}

func TestAnOutboxKeepsParcelsUntilTheyAreAcknowledged(t *testing.T) {
	w := writer(t)
	post := delivery.Open(w, 3)
	for range 300 {
		post.Send(1, &storepb.Message{})
	}
	post.Send(2, &storepb.Message{})
	assert.Equal(t, []uint64{1, 2, 3, 1}, numbers(post.Seal()))
	post.Acknowledged(delivery.Ack{Receiver: 1, Number: 2})
	post.Acknowledged(delivery.Ack{Receiver: 1, Number: 1})
	post.Acknowledged(delivery.Ack{Receiver: 2, Number: 1})

	reopened := delivery.Open(w, 3)
	assert.Equal(t, []uint64{3}, numbers(reopened.Unacknowledged(1)))
	assert.Equal(t, post.Backlog(), reopened.Backlog())
	reopened.Acknowledged(delivery.Ack{Receiver: 1, Number: 3})
	assert.Zero(t, reopened.Backlog())
	reopened.Send(1, &storepb.Message{})
	assert.Equal(t, []uint64{4}, numbers(reopened.Seal()), "numbers never restart")
}

func TestAReceiverDropsRepeatsAndReportsGaps(t *testing.T) {
	w := writer(t)
	for _, c := range []struct {
		number, mark uint64
		next, gap    bool
	}{{2, 0, false, true}, {1, 1, true, false}, {1, 1, false, false}, {3, 1, false, true}, {2, 2, true, false}, {1, 2, false, false}} {
		next, ack := delivery.Open(w, 2).Receive(&storepb.Parcel{From: 1, Number: c.number})
		assert.Equal(t, c.next, next)
		assert.Equal(t, delivery.Ack{Sender: 1, Number: c.mark, Gap: c.gap}, ack)
	}
}
