package broker

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
)

const (
	// round is how long a node collects the answers to one hello.
	round = 100 * time.Millisecond
	// solitude is how long a node looks for others before it draws conclusions from finding none.
	solitude = 2 * time.Second
)

// Probe returns when it is safe for the node to start JetStream. It asks the others through a server that has none.
//
// If a cluster is to be founded it returns all the founders, this node among them. That takes every peer, and none
// that is a member already. A node that has lost JetStream's files waits until the others have committed without it.
// If a member is running, visit has the last word.
func Probe(ctx context.Context, c Config, self *storepb.Hello, visit func(context.Context, *nats.Conn) error) (founders []*storepb.Hello, err error) {
	b, err := start(c, false)
	if err != nil {
		return nil, err
	}
	defer b.Stop()
	conn, err := b.Connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := Greet(conn, c.Names, func() *storepb.Hello { return self }); err != nil {
		return nil, err
	}
	_, err = os.Stat(filepath.Join(c.Dir, "jetstream"))
	p := &probe{Broker: b, conn: conn, self: self, wiped: errors.Is(err, fs.ErrNotExist), began: time.Now(), others: map[string]*storepb.Hello{}}
	for told := p.began; ; {
		if err := p.ask(ctx); err != nil {
			return nil, err
		}
		waitsFor, founds, err := p.decide(ctx)
		switch {
		case err != nil:
			return nil, err
		case founds:
			return append(slices.Collect(maps.Values(p.others)), self), nil
		case waitsFor == "" && p.running > 0:
			return nil, visit(ctx, conn)
		case waitsFor == "":
			return nil, nil
		case ctx.Err() != nil:
			return nil, fault.Unavailable.Errorf("the node was still waiting for %s: %w", waitsFor, ctx.Err())
		case time.Since(told) > 5*time.Second:
			told = time.Now()
			c.Logger.Info("waiting for "+waitsFor, "found", slices.Sorted(maps.Keys(p.others)))
		}
	}
}

// Greet answers the hellos of nodes that are about to join and, for a running node, those who ask for its name.
func Greet(conn *nats.Conn, names jetlog.Names, self func() *storepb.Hello) error {
	answer := func(m *nats.Msg) {
		if data, err := self().MarshalVT(); err == nil {
			_ = m.Respond(data) // It will be asked again.
		}
	}
	_, err := conn.Subscribe(names.Subject("hello"), answer)
	if err == nil && self().Running {
		_, err = conn.Subscribe(names.Subject("hello", self().Name), answer)
	}
	return err
}

// Answers reports whether a node is running under a name.
func Answers(conn *nats.Conn, names jetlog.Names, name string) bool {
	_, err := conn.Request(names.Subject("hello", name), nil, solitude/2)
	return err == nil
}

// Fence commits on every stream for a wiped node that asks. If its name is in use, the answer is not empty.
// The asker cannot tell that itself, since it may not have a route to the other node yet.
func Fence(log *jetlog.Log) error {
	_, err := log.Conn.QueueSubscribe(log.Names.Subject("fence"), "members", func(m *nats.Msg) {
		ctx, cancel := context.WithTimeout(context.Background(), solitude)
		defer cancel()
		if Answers(log.Conn, log.Names, string(m.Data)) {
			_ = m.Respond(m.Data)
		} else if log.Fence(ctx, string(m.Data)+" at "+time.Now().UTC().Format(time.RFC3339Nano)) == nil {
			_ = m.Respond(nil) // It will be asked again.
		}
	})
	return err
}

type probe struct {
	*Broker
	conn   *nats.Conn
	self   *storepb.Hello
	wiped  bool
	began  time.Time
	others map[string]*storepb.Hello
	// running counts the members among the others that have started JetStream.
	running int
}

func (p *probe) ask(ctx context.Context) error {
	answers, err := p.conn.SubscribeSync(p.conn.NewInbox())
	if err != nil {
		return err
	}
	defer answers.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	if err := p.conn.PublishRequest(p.Names.Subject("hello"), answers.Subject, nil); err != nil {
		return err
	}
	collecting, cancel := context.WithTimeout(ctx, round)
	defer cancel()
	for {
		m, err := answers.NextMsgWithContext(collecting)
		if err != nil {
			return nil // The round is over.
		}
		if h := (&storepb.Hello{}); h.UnmarshalVT(m.Data) == nil && (h.Name != p.self.Name || h.Running) {
			p.others[h.Name] = h
		}
	}
}

func (p *probe) decide(ctx context.Context) (waitsFor string, founds bool, err error) {
	var kin, strangers, running int
	for _, h := range p.others {
		switch foreign := h.Member && p.self.StoreId != "" && h.StoreId != p.self.StoreId; {
		case h.Name == p.self.Name:
			return "", false, NameInUse(h.Name)
		case foreign && (h.Running || !p.self.Member):
			return "", false, OtherData(p.self.StoreId, h.StoreId)
		case foreign:
			strangers++
		case h.Member && p.self.Partitions != 0 && h.Partitions != p.self.Partitions:
			return "", false, OtherPartitions(p.self.Partitions, h.Partitions)
		case h.Member && h.Running:
			kin, running = kin+1, running+1
		case h.Member:
			kin++
		}
	}
	p.running = running
	alone := len(p.others) == 0 && time.Since(p.began) > solitude
	switch refusal := p.log.refusal.Load(); {
	case alone && refusal != nil:
		return "", false, fault.Conflict.Errorf("the node's peers refuse it: %s", *refusal)
	case strangers > kin:
		return "a node of its own cluster, since those that answer have other data", false, nil
	case p.self.Member && !p.wiped && (alone || len(p.others) > 0), running > 0 && !p.wiped:
		return "", false, nil
	case running > 0:
		fencing, cancel := context.WithTimeout(ctx, solitude)
		defer cancel()
		answer, err := p.conn.RequestWithContext(fencing, p.Names.Subject("fence"), []byte(p.Name))
		if err != nil {
			return "the other nodes to commit without it, since it has no log of its own", false, nil
		} else if len(answer.Data) > 0 {
			return "", false, NameInUse(p.Name)
		}
		return "", false, nil
	case p.self.Member || kin > 0:
		return "a running node of the cluster", false, nil
	}
	return "every peer, to found the cluster with", len(p.others)+1 >= p.Size(), nil
}

// Size returns how many nodes the peers make, this one included.
func (c Config) Size() int {
	host, port, _ := net.SplitHostPort(c.Listen)
	peers := slices.Compact(slices.Sorted(slices.Values(c.Peers)))
	if slices.Contains(peers, c.Listen) || slices.Contains(peers, c.Advertise) {
		return len(peers)
	}
	// A node that listens on every address cannot tell which peer it is, unless it is given one to advertise.
	if anywhere := host == "" || net.ParseIP(host).IsUnspecified(); anywhere && c.Advertise == "" && slices.ContainsFunc(peers, func(peer string) bool {
		_, theirs, _ := net.SplitHostPort(peer)
		return theirs == port
	}) {
		return len(peers)
	}
	return len(peers) + 1
}

// NameInUse returns the error for a node whose name another has.
func NameInUse(name string) error {
	return fault.Conflict.Errorf("another node is running under the name %s: give each node its own", name)
}

// OtherData returns the error for a node whose store is not the cluster's.
func OtherData(own, cluster string) error {
	return fault.Conflict.Errorf("the node's directory holds other data (store %s) than the cluster (store %s): "+
		"join with an empty directory, or check the peers", own, cluster)
}

// OtherPartitions returns the error for a node that is set to another number of partitions than the cluster has.
func OtherPartitions(own, cluster uint32) error {
	return fault.Conflict.Errorf("the cluster has %d partitions, not %d: the number is fixed when it is founded", cluster, own)
}
