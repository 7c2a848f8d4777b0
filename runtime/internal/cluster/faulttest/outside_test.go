//go:build unix

package faulttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/runtime/internal/cluster/faulttest/testdata/app"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

// outside is an operator's own NATS cluster, whose users have credentials files.
type outside struct {
	*natstest.Servers
	*natstest.Operator
}

func (o *outside) flags() []string {
	return []string{"--nats-url", o.URL(), "--nats-creds", o.Node, "--nats-system-creds", o.System, "--nats-api"}
}

func foundOnAnOutsideNATS(c *cluster) {
	operator := natstest.NewOperator(c.tb)
	c.outside = &outside{natstest.Start(c.tb, 3, operator.Trust), operator}
	c.found()
}

func killTheOutsideLeader(c *cluster, l *load) {
	leader := c.awaitWhole().Streams[0].Leader
	c.outside.Kill(leader)
	c.awaitProgress(l)
	c.outside.Restart(c.tb, leader)
}

// connectAsAService has the rights to the NATS API, and no others.
func (c *cluster) connectAsAService() *nats.Conn {
	url, login := c.members[0].services, nats.UserInfo("service", serviceToken)
	if c.outside != nil {
		url, login = c.outside.URL(), nats.UserCredentials(c.outside.Service)
	}
	conn, err := nats.Connect(url, login)
	require.NoError(c.tb, err)
	c.tb.Cleanup(conn.Close)
	return conn
}

// serveOverNATS hears from every partition, and so from every node, with nothing but the NATS client and JSON.
func serveOverNATS(c *cluster, _ *load) {
	conn := c.connectAsAService()
	for p := range keys.Partition(partitions) {
		tally := tallyIn(p, "nats")
		events, err := conn.SubscribeSync("baton.events.tally." + tally + ".tally.Added")
		require.NoError(c.tb, err)
		marks := map[uint64]string{}
		var heard *nats.Msg
		c.await("an event", func() (err error) { // One is lost if it overtakes the subscription, or its partition moves.
			mark := fmt.Sprint("over NATS ", len(marks))
			seq := c.addOverNATS(conn, tally, mark)
			require.Equal(c.tb, seq, c.addOverNATS(conn, tally, mark), "a repeat under the same key")
			marks[seq] = mark
			heard, err = events.NextMsg(time.Second)
			return err
		})
		var event struct {
			Stream struct{ Name, ID string }
			Seq    uint64
			Data   app.Added
		}
		require.NoError(c.tb, json.Unmarshal(heard.Data, &event))
		require.EqualValues(c.tb, tallyStream(tally), event.Stream)
		require.Equal(c.tb, app.Added{Mark: marks[event.Seq], Number: event.Seq}, event.Data)
	}
}

func (c *cluster) addOverNATS(conn *nats.Conn, tally, mark string) uint64 {
	var receipt struct{ Seq uint64 }
	body := fmt.Appendf(nil, `{"id":%q,"type":"tally.Add","data":{"Mark":%q},"idempotency_key":%[2]q}`, tally, mark)
	c.await("an answer over NATS", func() error {
		reply, err := conn.RequestWithContext(c.ctx, "baton.api.send", body)
		if err != nil {
			return err
		} else if reply.Header.Get("Nats-Service-Error-Code") != "" {
			return errors.New(string(reply.Data))
		}
		return json.Unmarshal(reply.Data, &receipt)
	})
	c.ledger.acknowledge(tally, mark, receipt.Seq)
	return receipt.Seq
}
