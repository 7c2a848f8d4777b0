package member

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/messages/storepb"
)

func TestTheEndOfACutLinkLeavesItsPartitionsToTheNodeBetween(t *testing.T) {
	w := &watcher{Member: &Member{logger: slog.New(slog.DiscardHandler)}}
	table := &storepb.Placement{
		Members:    []*storepb.Placement_Member{{Name: "a"}, {Name: "b"}, {Name: "c"}},
		Partitions: []*storepb.Placement_Copies{{Names: []string{"a", "b", "c"}}},
	}
	// after has a hear only itself and c for a time, while c hears so many nodes. It returns the owner and the balancer that a wants.
	after := func(d time.Duration, hears uint32) [2]string {
		ready := []*storepb.Heartbeat_Share{{Ready: true}}
		own := &storepb.Heartbeat{Started: true, Shares: ready}
		s := survey{table, map[string]*storepb.Heartbeat{"a": own, "c": {Started: true, Shares: ready, Hears: hears}}}
		for range d / beat {
			w.last = w.last.Add(beat)
			w.listen(s)
			own.Hears, own.Apart = uint32(w.hears), w.apart
		}
		return [2]string{s.wanted(0), s.balancer()}
	}
	require.Equal(t, [2]string{"a", "a"}, after(time.Minute, 2), "b is down")
	require.Equal(t, [2]string{"a", "a"}, after(silence/2, 3), "b may be on its way back")
	require.Equal(t, [2]string{"c", "c"}, after(silence, 3), "the link to b is cut")
	require.Equal(t, [2]string{"a", "a"}, after(2*silence, 2), "b is down again")
}

func TestOnlyARunThatGoesOnBeatingIsATwin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r roster
		for range 15 { // Late ones, of a run that has ended.
			r.noteTwin(7)
			time.Sleep(beat)
		}
		time.Sleep(time.Minute)
		r.noteTwin(8)
		require.False(t, r.twin)
		time.Sleep(4 * silence)
		r.noteTwin(8)
		require.True(t, r.twin)
	})
}
