package natsapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/natsapi"
)

func TestWhatExceedsThePayloadLimitComesWithoutItsData(t *testing.T) {
	m := alone(t, natsapi.Options{})
	s := m.connect(t)
	events := s.listen("baton.events.>")
	sizes, omitted := []int{600 << 10, 600 << 10, 1<<20 - 20, 1}, []bool{false, false, true, false}
	for i, size := range sizes {
		receipt := s.send(api.Input{ID: "a", Type: "note.Write", Data: fmt.Appendf(nil, `{"Bytes":%d}`, size)})
		e, _ := next[natsapi.Event](s, events)
		require.Equal(t, [2]uint64{uint64(i + 1), uint64(i + 1)}, [2]uint64{receipt.Seq, e.Seq})
		require.Equal(t, [3]bool{omitted[i], omitted[i], omitted[i]}, [3]bool{receipt.Omitted, e.Omitted, e.Data == nil})
	}
	var read []bool
	for b := (natsapi.Batch{}); !b.CaughtUp; {
		b = must[natsapi.Batch](s, "next", natsapi.Next{After: b.Position})
		for _, e := range b.Events {
			read = append(read, e.Omitted)
		}
	}
	require.Equal(t, omitted, read)
	require.Equal(t, "1", must[natsapi.Page](s, "read", natsapi.Read{Stream: "note", ID: "a"}).Next)
	_, err := request[api.Awaited](s.Conn, "await", natsapi.Await{Stream: "note", ID: "a", Type: "note.Written", After: 2, Wait: "1s"})
	require.ErrorIs(t, err, runtime.ErrTooLarge)
}

func TestAFullServerIsBusyAndDrainingAnswersThoseWhoWait(t *testing.T) {
	m := alone(t, natsapi.Options{MaxWaits: 1, MaxRequestBytes: 64 << 10})
	s := m.connect(t)
	events, replies := s.listen("baton.events.>"), s.listen(s.NewInbox())
	require.NoError(t, s.PublishRequest("baton.api.send", replies.Subject, []byte(`{"id":"a","type":"job.Begin","wait":"5m"}`)))
	next[natsapi.Event](s, events)

	_, err := request[natsapi.Receipt](s.Conn, "send", natsapi.Send{Input: api.Input{ID: "b", Type: "job.Begin"}, Wait: "5m"})
	require.ErrorIs(t, err, runtime.ErrBusy)
	_, err = request[natsapi.Receipt](s.Conn, "publish", approve(strings.Repeat("x", 64<<10)))
	require.ErrorIs(t, err, runtime.ErrBusy)
	s.send(add("c", 1))

	m.api.Drain()
	receipt, _ := next[natsapi.Receipt](s, replies)
	require.True(t, receipt.Waiting)
	require.Equal(t, "a", receipt.Stream.ID)
}

func TestOtherNodesAnswerForOneThatHasDrained(t *testing.T) {
	three[2].api.Drain()
	s := three[2].connect(t)
	events := s.listen("baton.events.counter.*.counter.Added", all()...)
	_, err := request[api.App](s.Conn, strings.Repeat("x", 4030), struct{}{}) // The longest of subjects crosses between servers too.
	require.ErrorIs(t, err, runtime.ErrNotFound)
	for range 20 {
		receipt := s.send(add(newID(), 1))
		e, _ := next[natsapi.Event](s, events)
		require.Equal(t, receipt.Stream, e.Stream)
	}
}
