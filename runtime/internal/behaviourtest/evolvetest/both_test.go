package evolvetest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

type both struct{}

func TestBothCommits(t *testing.T) { suite.Run(t, both{}) }

func (both) TestALaterBuildReadsAndGoesOnFromWhatAnEarlierOneStored(t suite.T) {
	site, ctx, config := t.NewSite(), t.Context(), runtime.Config{Dir: t.TempDir(), Partitions: 4}
	n, err := site.Open(ctx, kilos().app(), config)
	require.NoError(t, err)
	ids := []string{"a", "b", "c", "d", "e", "f"}
	for _, id := range ids {
		_, err := n.Send(ctx, id, weighKilos{60}, runtime.IdempotencyKey("first"))
		require.NoError(t, err)
	}
	require.NoError(t, site.Close())

	n, err = site.Open(ctx, later(grams().app()...), config)
	require.NoError(t, err)
	for _, id := range ids {
		stream := grams().scale().Stream(id)
		_, err := n.Send(ctx, id, weighGrams{50_000})
		require.ErrorIs(t, err, errHeavy, "the replay has counted the old event")
		repeated, err := runtime.Ask[weighedGrams](ctx, n, id, weighGrams{60_000}, runtime.IdempotencyKey("first"))
		require.NoError(t, err)
		require.Equal(t, weighedGrams{id, 60_000}, repeated)
		receipt, err := n.Send(ctx, id, weighKilos{1})
		require.NoError(t, err, "an old sender goes on working")

		state, seq, err := grams().scale().Load(ctx, n, id)
		require.NoError(t, err)
		require.Equal(t, total{61_000}, state)
		require.EqualValues(t, 2, seq)
		row, err := grams().totals().Get(ctx, n, id, receipt)
		require.NoError(t, err)
		require.Equal(t, state, row)
		awaited, err := runtime.Await[weighedGrams](ctx, n, stream, 0)
		require.NoError(t, err)
		require.Equal(t, repeated, awaited)

		require.Equal(t, []string{"scale.Weighed3", "scale.Weighed3"}, typesIn(t, n.Forward(ctx, stream, 0)))
		require.Equal(t, []string{"scale.Weighed3", "scale.Weighed3"}, typesIn(t, n.Backward(ctx, stream, 0)))
		require.Equal(t, []string{"scale.Weighed", "scale.Weighed3"}, typesIn(t, n.Stored().Forward(ctx, stream, 0)))

		_, err = n.Send(ctx, id, open{})
		require.NoError(t, err)
	}
	require.NoError(t, n.Settle(ctx))
	fed := map[string]int{}
	for p := range n.Partitions() {
		for r, err := range n.Feed(ctx, journal.Position{Partition: p}) {
			require.NoError(t, err)
			fed[fmt.Sprint(r.Kind, " ", r.Type)]++
		}
	}
	require.Equal(t, map[string]int{"Event scale.Weighed3": 12, "EventReceived scale.Weighed3": 12, "CommandReceived tally.Open": 6}, fed)
	for _, id := range ids {
		state, err := runtime.StateOf(ctx, n, grams().tally(1, false), id)
		require.NoError(t, err)
		require.Equal(t, []string{"event 60000", "event 1000"}, state.Lines, "the held event is delivered")
	}
}
