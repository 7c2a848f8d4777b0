package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/nats-io/nats.go"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/broker"
	"github.com/baton/baton/runtime/internal/cluster/placement"
)

func (j *joining) connect(ctx context.Context) error {
	if j.URL == "" {
		return j.embed(ctx)
	}
	if err := j.dial(func() (*nats.Conn, error) { return broker.Connect(j.URL, j.names, j.logger, j.Connect...) }); err != nil {
		return err
	}
	if hello := j.hello.Load(); !hello.Member {
		j.founders = []*storepb.Hello{hello}
	}
	if broker.Answers(j.conn, j.names, j.Name) {
		return broker.NameInUse(j.Name)
	}
	return cmp.Or(j.confirmFsync(), j.greet())
}

// greet tells nodes that are about to join that this one runs.
func (j *joining) greet() error {
	hello := j.hello.Load().CloneVT()
	hello.Running = true
	j.hello.Store(hello)
	return broker.Greet(j.conn, j.names, j.hello.Load)
}

// dial makes three connections, so that neither other services' traffic nor catching up can delay heartbeats and commits.
func (j *joining) dial(connect func() (*nats.Conn, error)) error {
	for _, field := range []**nats.Conn{&j.conn, &j.reads, &j.outside} {
		conn, err := connect()
		if err != nil {
			return fmt.Errorf("cannot connect to NATS: %w", err)
		}
		*field, j.undo = conn, append(j.undo, func() {
			_ = conn.FlushTimeout(time.Second) // For its last heartbeat and answers.
			conn.Close()
		})
	}
	return nil
}

// embed starts the node's own NATS server, once that is safe.
func (j *joining) embed(ctx context.Context) error {
	config := broker.Config{
		Name: j.Name, Names: j.names, Dir: filepath.Join(j.dir, "nats"), Listen: j.Listen, Advertise: j.Advertise, Peers: j.Peers,
		Secret: j.Secret, TLS: j.TLS, Services: j.Services, ServiceToken: j.ServiceToken, Logger: j.logger,
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return err
	}
	lock, err := vfs.Default.Lock(filepath.Join(config.Dir, "LOCK"))
	if err != nil {
		return fault.InUse.Errorf("the directory %s is in use by another node: stop that one, or choose another directory (%w)", j.dir, err)
	}
	j.undo = append(j.undo, func() { _ = lock.Close() })

	founders, err := broker.Probe(ctx, config, j.hello.Load(), j.visit)
	if err == nil && founders != nil {
		err = j.chooseFounder(founders)
	}
	if err != nil {
		return err
	}
	if j.broker, err = broker.Start(config); err != nil {
		return err
	}
	j.undo = append(j.undo, j.broker.Stop)
	if err := j.dial(j.broker.Connect); err != nil {
		return err
	}
	return j.greet()
}

// chooseFounder leaves the founding to the node that brings an embedded store, or else to the first by name.
func (j *joining) chooseFounder(founders []*storepb.Hello) error {
	slices.SortFunc(founders, func(a, b *storepb.Hello) int {
		return cmp.Or(cmp.Compare(len(b.StoreId), len(a.StoreId)), cmp.Compare(a.Name, b.Name))
	})
	switch {
	case len(founders) < placement.Copies:
		return fault.Invalid.Errorf("a cluster is founded by at least %d nodes, and the peers make %d", placement.Copies, len(founders))
	case founders[1].StoreId != "":
		return fault.Conflict.Errorf("both %s and %s have data, and a cluster begins from one store at most: empty the other directories", founders[0].Name, founders[1].Name)
	case founders[0].Name == j.Name:
		j.founders = founders
	}
	return nil
}

// confirmFsync refuses an outside NATS that may acknowledge what it has not fsynced, which is its default.
func (j *joining) confirmFsync() error {
	if len(j.System) == 0 {
		if j.TrustFsync {
			return nil
		}
		return fault.Invalid.Errorf(`NATS loses acknowledged writes on power failure unless every server has "sync_interval: always", ` +
			"which only its system account can confirm: give that account's credentials, or vouch for the setting")
	}
	system, err := broker.Connect(j.URL, j.names, j.logger, j.System...)
	if err != nil {
		return fmt.Errorf("cannot connect to NATS's system account: %w", err)
	}
	defer system.Close()
	answers, err := system.SubscribeSync(system.NewInbox())
	if err == nil {
		err = system.PublishRequest("$SYS.REQ.SERVER.PING.JSZ", answers.Subject, nil)
	}
	if err != nil {
		return err
	}
	confirmed := 0
	for m, err := answers.NextMsg(2 * time.Second); err == nil; m, err = answers.NextMsg(500 * time.Millisecond) {
		var answer struct {
			Server struct{ Name string }
			Data   struct {
				Disabled bool
				Config   struct {
					SyncAlways bool `json:"sync_always"`
				}
			}
		}
		if err := json.Unmarshal(m.Data, &answer); err != nil {
			return fmt.Errorf("reading NATS's settings: %w", err)
		} else if !answer.Data.Disabled && !answer.Data.Config.SyncAlways {
			return fault.Invalid.Errorf(`the NATS server %s does not fsync every write: set "sync_interval: always"`, answer.Server.Name)
		}
		confirmed++
	}
	if confirmed == 0 {
		return fault.Invalid.Errorf("no NATS server told its settings: the credentials are not the system account's")
	}
	return nil
}
