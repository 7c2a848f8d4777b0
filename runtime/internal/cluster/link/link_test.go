package link_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/cluster/link"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

// The sender and the receiver are in two namespaces, and the test passes on all but the middle piece of one frame.
func TestAGapIsReportedBeforeWhatFollowsAndDropsItsFrameWhole(t *testing.T) {
	conn, got := natstest.Start(t, 1).Connect(t), make(chan string, 8)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	start := func(name string) *link.Link {
		l := &link.Link{
			Log: &jetlog.Log{Conn: conn, Names: jetlog.Names(name)}, Self: link.Peer{Name: name, Incarnation: 1},
			Revision: func() uint64 { return 0 }, Missed: func() { got <- "missed" },
			Receive: func(_ link.Peer, e *storepb.Envelope) {
				for _, f := range e.Frames {
					got <- f.Progressed
				}
			},
		}
		require.NoError(t, l.Start(ctx))
		t.Cleanup(l.Wait)
		return l
	}
	sender, _ := start("a"), start("b")
	messages := 0
	_, err := conn.Subscribe("a.node.b.a", func(m *nats.Msg) {
		if messages++; messages != 5 {
			_ = conn.Publish("b.node.b.a", m.Data)
		}
	})
	require.NoError(t, err)

	threePieces := strings.Repeat("0123456789", 250_000)
	for _, text := range []string{threePieces, threePieces, "last"} {
		sender.Send("b", &storepb.Frame{Progressed: text})
	}
	for _, want := range []string{threePieces, "missed", "last"} {
		select {
		case text := <-got:
			require.True(t, text == want, "got %.20q, and not %.20q", text, want)
		case <-ctx.Done():
			require.FailNow(t, "nothing came")
		}
	}
}
