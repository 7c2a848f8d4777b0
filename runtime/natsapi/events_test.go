package natsapi_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/natsapi"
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
		require.Equal(t, []natsapi.Record{e.Record}, must[natsapi.Page](s, "read", natsapi.Read{Stream: text, ID: text, After: receipt.Seq - 1}).Records)
	}
}

// follower hands on each event once, in the order of its partition.
type follower struct {
	nc     *nats.Conn
	handle func(natsapi.Record)
	// reached is the position in each partition up to which all is handled.
	reached map[int]uint64
}

func (f *follower) heard(e natsapi.Event) error {
	if e.After > f.reached[e.Partition] {
		return f.catchUp(e.Partition) // The feed has this event too.
	}
	f.take(e.Record)
	return nil
}

func (f *follower) catchUp(partition int) error {
	for {
		page, err := request[natsapi.Page](f.nc, "feed", natsapi.Feed{Partition: partition, After: f.reached[partition]})
		for _, r := range page.Records {
			f.take(r)
		}
		if err != nil || page.Next == "" {
			return err
		}
	}
}

func (f *follower) take(r natsapi.Record) {
	if r.Position > f.reached[r.Partition] {
		if r.Kind == "Event" {
			f.handle(r)
		}
		f.reached[r.Partition] = r.Position
	}
}

func (f *follower) catchUpAll(s service) {
	for p := range must[api.App](s, "app", struct{}{}).Partitions {
		require.NoError(s, f.catchUp(p))
	}
}

func TestAFollowerNoticesAndFillsGaps(t *testing.T) {
	s, id := three[1].connect(t), newID()
	events := s.listen("baton.events.counter."+id+".>", all()...)
	var seqs []uint64
	f := &follower{nc: s.Conn, reached: map[int]uint64{}, handle: func(r natsapi.Record) {
		if r.Stream.ID == id {
			seqs = append(seqs, r.Seq)
		}
	}}
	var want []uint64
	for i, lost := range []bool{true, false, false, true, true, false, true} {
		s.send(add(id, 1))
		want = append(want, uint64(i+1))
		if e, _ := next[natsapi.Event](s, events); !lost {
			require.NoError(t, f.heard(e))
			require.NoError(t, f.heard(e))
			require.Equal(t, want, seqs)
		}
	}
	f.catchUpAll(s)
	require.Equal(t, want, seqs)
}

func TestRecordsThatAreNotEventsMakeNoGap(t *testing.T) {
	m := alone(t, natsapi.Options{})
	s, reached, skipped := m.connect(t), map[int]uint64{}, false
	events := s.listen("baton.events.>")
	for range 8 {
		s.send(api.Input{ID: newID(), Type: "job.Begin"})
		e, _ := next[natsapi.Event](s, events)
		require.Equal(t, "job.Begun", e.Type)
		require.Equal(t, reached[e.Partition], e.After)
		reached[e.Partition], skipped = e.Position, skipped || e.Position > e.After+1
	}
	require.True(t, skipped)
}

func TestAGapShowsAcrossAChangeOfOwner(t *testing.T) {
	s, id := three[0].connect(t), newID()
	events := s.listen("baton.events.counter."+id+".>", all()...)
	s.send(add(id, 1))
	last, _ := next[natsapi.Event](s, events)
	for range 2 {
		status, err := three[0].node.ClusterStatus(t.Context())
		require.NoError(t, err)
		owner := status.Partitions[last.Partition].Owner
		require.NoError(t, three[0].node.Drain(t.Context(), owner))
		s.send(add(id, 1))
		e, _ := next[natsapi.Event](s, events)
		require.Equal(t, last.Seq+1, e.Seq)
		require.GreaterOrEqual(t, e.After, last.Position)
		require.NoError(t, three[0].node.Undrain(t.Context(), owner))
		last = e
	}
}
