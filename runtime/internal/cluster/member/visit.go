package member

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/cluster/link"
	"github.com/baton/baton/runtime/internal/engine"
)

// visitor reads a cluster's partitions for a node that is not a member. It has no engine and no store, and sends no heartbeat.
type visitor struct{ *Member }

// Visit runs a check on the cluster's data, with nothing but core NATS. It leaves no trace in the cluster,
// and its subscriptions end with the connection.
func Visit(ctx context.Context, conn *nats.Conn, names jetlog.Names, name string, timeout time.Duration, check engine.Check) error {
	v := visitor{&Member{Config: Config{Name: name, Log: &jetlog.Log{Conn: conn, Names: names}, Timeout: timeout}}}
	v.ctx, v.cancel = context.WithCancel(ctx)
	v.roster.init(&storepb.Placement{})
	v.queries.open = map[uint64]chan *storepb.Reply{}
	v.link = &link.Link{Log: v.Log, Self: link.Peer{Name: name, Incarnation: rand.Uint64()}, Revision: func() uint64 { return 0 }, Receive: v.receive, Missed: func() {}}
	defer v.link.Wait()
	defer v.cancel()
	if err := v.link.Start(v.ctx); err != nil {
		return err
	} else if _, err := conn.Subscribe(names.Subject("heartbeat"), v.heard); err != nil {
		return err
	} else if err := v.try(func() bool { return len(v.roster.placement().Partitions) > 0 }); err != nil {
		return err
	}
	return check(v.ctx, len(v.roster.placement().Partitions), v.read)
}

func (v visitor) heard(message *nats.Msg) {
	if h := (&storepb.Heartbeat{}); h.UnmarshalVT(message.Data) == nil && h.Name != v.Name {
		if v.roster.adopt(h.Placement); len(h.Shares) == len(v.roster.placement().Partitions) {
			v.roster.note(h)
		}
	}
}

func (v visitor) receive(_ link.Peer, e *storepb.Envelope) {
	for _, f := range e.Frames {
		if f.Reply != nil {
			v.queries.replied(f.Id, f.Reply)
		}
	}
}

func (v visitor) read(ctx context.Context, p keys.Partition, read func(journal.View) error) error {
	var view *remoteView
	err := v.try(func() bool {
		owner := v.roster.survey().owner(p)
		if owner == nil {
			return false
		}
		var err error
		view, err = v.openView(ctx, ctx, owner.Name, p)
		return err == nil
	})
	if err != nil {
		return err
	}
	defer view.close()
	err = read(view)
	return cmp.Or(view.err, err)
}

// try repeats an attempt until it succeeds, for as long as a request would wait.
func (v visitor) try(attempt func() bool) error {
	for end := time.Now().Add(v.Timeout); !attempt(); {
		if !jetlog.Sleep(v.ctx, beat/5) || time.Now().After(end) {
			return fault.Unavailable.Errorf("the cluster's data could not be read within %s", v.Timeout)
		}
	}
	return nil
}
