package natsapi_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/natsapi"
)

func onBothKindsOfNATS(t *testing.T, test func(*testing.T, *member)) {
	t.Run("embedded", func(t *testing.T) { test(t, &three[0]) })
	t.Run("outside", func(t *testing.T) { test(t, alone(t, natsapi.Options{})) })
}

func (s service) requireRefused(subject string) {
	s.Helper()
	select {
	case err := <-s.refusals:
		require.ErrorIs(s, err, nats.ErrPermissionViolation)
		require.ErrorContains(s, err, subject)
	case <-time.After(patience):
		require.Fail(s, "the server allowed "+subject)
	}
}

func TestAServiceHasNoRightsToTheClustersSubjects(t *testing.T) {
	onBothKindsOfNATS(t, func(t *testing.T, m *member) {
		s := m.connect(t)
		own := []string{
			"baton.log.0", "baton.tail.0", "baton.heartbeat", "baton.node.n0.n1", "baton.hello", "baton.fence", "baton.inbox.x",
			"$JS.API.INFO", "$JS.API.STREAM.LIST", "$KV.x.y", "$O.x.M.y", "$SYS.REQ.SERVER.PING",
		}
		for _, subject := range append(own, "baton.events.counter.a.counter.Added", "_INBOX.x") {
			require.NoError(t, s.Publish(subject, nil))
			s.requireRefused(subject)
		}
		for _, subject := range append(own, ">", "*.>", "*.*", "baton.>", "baton.*", "baton.*.>", "*.tail.*", "baton.api.>") {
			s.listen(subject)
			s.requireRefused(subject)
			_, err := s.QueueSubscribeSync(subject, "api")
			require.NoError(t, err)
			s.requireRefused(subject)
		}
		// The server itself would publish a trace to the subject in this header.
		require.NoError(t, s.PublishMsg(&nats.Msg{Subject: "baton.api.app", Header: nats.Header{"Nats-Trace-Dest": {"baton.tail.99"}}}))
		s.requireRefused("baton.tail.99")
	})
}

func TestNothingIsSentToOrDoneForAReplySubjectOutsideTheInbox(t *testing.T) {
	onBothKindsOfNATS(t, func(t *testing.T, m *member) {
		s, id := m.connect(t), newID()
		body, err := json.Marshal(add(id, 1))
		require.NoError(t, err)
		watch, err := m.cluster.Conn().SubscribeSync("*.*.99")
		require.NoError(t, err)
		defer watch.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
		require.NoError(t, m.cluster.Conn().Flush())
		for _, reply := range []string{"baton.log.99", "baton.tail.99", "baton.events.99", "_INBOXES.x.99", "_INBOX.*.99", "_INBOX.\x00.99", "_INBOX." + strings.Repeat("x", 4000) + ".99"} {
			for _, operation := range []string{"send", "unknown"} {
				require.NoError(t, s.PublishRequest("baton.api."+operation, reply, body))
			}
		}
		require.EqualValues(t, 1, s.send(add(id, 1)).Seq)
		require.Len(t, must[natsapi.Page](s, "read", natsapi.Read{Stream: "counter", ID: id}).Records, 1)
		require.NoError(t, m.cluster.Conn().Flush())
		sent, _, err := watch.Pending()
		require.NoError(t, err)
		require.Zero(t, sent)
	})
}

func TestTheInboxCarriesNothingOfTheClusters(t *testing.T) {
	onBothKindsOfNATS(t, func(t *testing.T, m *member) {
		s := m.connect(t)
		inboxes := s.listen("_INBOX.>")
		receipt := s.send(add(newID(), 1))
		_, err := m.node.ClusterStatus(t.Context())
		require.NoError(t, err)
		must[natsapi.Page](s, "read", natsapi.Read{Stream: "counter", ID: newID()})

		first, _ := next[natsapi.Receipt](s, inboxes)
		require.Equal(t, receipt, first)
		_, second := next[natsapi.Page](s, inboxes)
		require.JSONEq(t, `{"records":[],"next":""}`, string(second.Data))
	})
}
