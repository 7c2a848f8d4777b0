package natsapi_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/natsapi"
	"github.com/baton/baton/runtime/subscription"
)

func TestAnyNameOrIDIsOneToken(t *testing.T) {
	require.Equal(t, "o-1_%2E%2A%3E%20%25%7E%C3%A9", natsapi.Token("o-1_.*> %~é"))
	s := three[0].connect(t)
	events := s.listen("baton.events.*.*.job.Approved", all()...)
	seen := map[string]bool{}
	for _, text := range []string{"a.b", "a%2Eb", "*", ">", "..", "a/await?x#y", "a b\t\r\nPUB x 0\r\n", "注文", strings.Repeat("é", 256), strings.Repeat("é", 255)} {
		in := approve(newID())
		in.Stream, in.ID = text, text
		receipt := must[natsapi.Receipt](s, "publish", in)
		e, m := next[natsapi.Event](s, events)
		require.Equal(t, api.Stream{Name: text, ID: text}, e.Stream)
		require.Equal(t, "baton.events."+natsapi.Token(text)+"."+natsapi.Token(text)+".job.Approved", m.Subject)
		require.False(t, seen[m.Subject])
		seen[m.Subject] = true
		require.Equal(t, []natsapi.Record{{Record: e.Record}}, must[natsapi.Page](s, "read", natsapi.Read{Stream: text, ID: text, After: receipt.Seq - 1}).Records)
	}
}

// consume handles each event of a named subscription at least once, until handle or a request fails.
func consume(nc *nats.Conn, name string, handle func(natsapi.Event) error) error {
	for {
		batch, err := request[natsapi.Batch](nc, "next", natsapi.Next{Subscription: name, Wait: "30s"})
		if err != nil {
			return err
		}
		for _, e := range batch.Events {
			if err := handle(e); err != nil {
				return err
			}
		}
		ack := natsapi.Ack{Subscription: name, Acknowledgement: api.Acknowledgement{Position: batch.Position}}
		if _, err := request[api.Result](nc, "ack", ack); err != nil {
			return err
		}
	}
}

func TestAServiceConsumesANamedSubscription(t *testing.T) {
	s, id, name, crash := three[1].connect(t), newID(), "a/b "+newID(), errors.New("crash")
	must[api.Result](s, "subscribe", natsapi.Subscribe{Subscription: name, NewSubscription: api.NewSubscription{
		Filter: subscription.Filter{Types: []string{"counter.Added"}, Streams: []string{"counter", "a,b&c"}}, After: subscription.Now,
	}})
	s.send(api.Input{ID: id, Type: "job.Begin"})
	s.send(add(id, 1))
	var got []uint64
	for _, crashAt := range []uint64{3, 5} {
		require.ErrorIs(t, consume(s.Conn, name, func(e natsapi.Event) error {
			if got = append(got, e.Seq); e.Seq == crashAt {
				return crash
			}
			s.send(add(id, 1))
			return nil
		}), crash)
	}
	require.Equal(t, []uint64{1, 2, 3, 3, 4, 5}, got)
	_, err := request[natsapi.Batch](s.Conn, "next", natsapi.Next{After: "nonsense"})
	require.ErrorIs(t, err, runtime.ErrInvalid)
	_, err = request[api.Result](s.Conn, "ack", natsapi.Ack{})
	require.ErrorIs(t, err, runtime.ErrInvalid)
}

// The publisher moves with the first partition, and may repeat what it had not acknowledged.
func TestPublishingMissesNothingWhenItMovesToAnotherNode(t *testing.T) {
	s, id := three[0].connect(t), newID()
	events := s.listen("baton.events.counter."+id+".>", all()...)
	var seen subscription.Seen
	for range 2 {
		status, err := three[0].node.ClusterStatus(t.Context())
		require.NoError(t, err)
		leader := status.Partitions[0].Owner
		s.send(add(id, 1))
		require.NoError(t, three[0].node.Drain(t.Context(), leader))
		for last := s.send(add(id, 1)).Seq; seen.Last < last; {
			e, _ := next[natsapi.Event](s, events)
			require.Contains(t, []subscription.Order{subscription.Next, subscription.Duplicate}, seen.Take(e.Link()))
		}
		require.NoError(t, three[0].node.Undrain(t.Context(), leader))
	}
	require.Eventually(t, func() bool {
		published, err := three[1].node.Subscription(t.Context(), natsapi.Subscription)
		return err == nil && published.Lag == 0
	}, patience, 50*time.Millisecond)
}

func TestWhatIsCommittedWhileNoServerRunsIsPublishedLater(t *testing.T) {
	m := alone(t, natsapi.Options{})
	events := m.connect(t).listen("baton.events.>")
	m.api.Close()
	_, err := m.node.Send(t.Context(), "a", begin{})
	require.NoError(t, err)
	m.api, err = natsapi.New(natsapi.Options{})
	require.NoError(t, err)
	require.NoError(t, m.api.Start(m.node, m.cluster))
	e, _ := next[natsapi.Event](service{T: t}, events)
	require.Equal(t, "job.Begun", e.Type)
	require.Equal(t, subscription.Link{Previous: 0, Seq: 2}, e.Link())
}
