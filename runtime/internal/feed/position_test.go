package feed_test

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/feed"
	"github.com/baton/baton/runtime/subscription"
)

// Consumers have such text in their own databases, so every later release must read it.
func TestAPositionIsAsStoredAndAnyDamageIsRefused(t *testing.T) {
	store, err := journal.Open("store", journal.Options{FS: vfs.NewMem(), Partitions: 2, ID: "a store"})
	require.NoError(t, err)
	defer func() { require.NoError(t, store.Close()) }()
	const stored subscription.Position = "AVtol9UAAAAHAgAAAICAgICAIP_-x2q74A"
	cursor := feed.Start(store)
	cursor.Generation, cursor.Places[1] = 7, &storepb.FeedPlace{Position: 1 << 40, Mark: 0xfffe}
	require.Equal(t, stored, cursor.Position())
	read, err := feed.Parse(store, stored)
	require.NoError(t, err)
	require.Equal(t, stored, read.Position())

	for i := 1; i < len(stored)-1; i++ {
		for _, damaged := range []subscription.Position{stored[:i], stored[i:], stored[:i] + subscription.Position(rune(stored[i]^1)) + stored[i+1:]} {
			_, err := feed.Parse(store, damaged)
			require.ErrorIs(t, err, fault.Invalid, damaged)
		}
	}
}
