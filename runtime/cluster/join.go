package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/broker"
	"github.com/baton/baton/runtime/internal/cluster/jetkeys"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/cluster/member"
	"github.com/baton/baton/runtime/internal/cluster/placement"
	"github.com/baton/baton/runtime/internal/engine"
)

// joining is a node on its way into a cluster.
type joining struct {
	Config
	dir     string
	options journal.Options
	check   engine.Check
	logger  *slog.Logger
	names   jetlog.Names

	hello atomic.Pointer[storepb.Hello]
	// founders is set if this node may create the cluster's streams.
	founders []*storepb.Hello

	// store is nil while the node has none, and broker if NATS is the operator's.
	store                *journal.Store
	broker               *broker.Broker
	conn, reads, outside *nats.Conn
	log                  *jetlog.Log
	table                *storepb.Placement
	keys                 *jetkeys.Store
	// undo frees what the node holds apart from its store, last first.
	undo []func()
}

// Join is for package runtime.
func (c *Cluster) Join(ctx context.Context, dir string, o journal.Options, check engine.Check) (*journal.Store, func(*engine.Engine) engine.Fabric, error) {
	o.Member, o.FS = true, cmp.Or(o.FS, vfs.Default)
	j := &joining{Config: c.config, dir: dir, options: o, check: check, logger: o.Logger, names: jetlog.Names(c.config.Namespace)}
	err := j.Check()
	for _, step := range []func(context.Context) error{j.findStore, j.connect, j.findCluster, j.findKeys, j.enrol} {
		if err == nil {
			err = step(ctx)
		}
	}
	if err != nil {
		if j.disconnect(); j.store != nil {
			err = errors.Join(err, j.store.Close())
		}
		return nil, nil, err
	}
	c.conn.Store(j.outside)
	j.log.Reads, j.log.Logger = j.reads, j.logger
	config := member.Config{Name: j.Name, Log: j.log, Placement: j.table, KeyStore: j.keys, Timeout: j.Timeout, LogBytes: uint64(j.LogBytes), Disconnect: j.disconnect}
	if j.broker != nil {
		config.Evict = func(ctx context.Context, name string, up bool) error { return j.broker.Evict(ctx, j.log, name, up) }
		stop := j.broker.OnFailure(j.store.Fail)
		j.undo = append(j.undo, func() { stop() })
	}
	return j.store, func(e *engine.Engine) engine.Fabric { return member.New(e, config) }, nil
}

func (j *joining) disconnect() {
	for _, undo := range slices.Backward(j.undo) {
		undo()
	}
}

// findStore opens the node's store, if it has one with anything in it.
func (j *joining) findStore(ctx context.Context) (err error) {
	hello := &storepb.Hello{Name: j.Name, Partitions: uint32(j.options.Partitions)}
	j.hello.Store(hello)
	existing := j.options
	existing.MustExist = true
	if j.store, err = journal.Open(j.dir, existing); errors.Is(err, fault.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if name := j.store.Member(); name != "" && name != j.Name {
		return fault.Conflict.Errorf("the directory %s belongs to the node %s, not %s", j.dir, name, j.Name)
	}
	if blank, err := j.store.Blank(ctx); err != nil {
		return err
	} else if blank { // It was being created when the node died, and would have the wrong ID.
		err, j.store = j.store.Destroy(), nil
		return err
	}
	hello.StoreId, hello.Partitions, hello.Member = j.store.ID(), uint32(j.store.Partitions()), j.store.Member() != ""
	return nil
}

// retry runs try until it succeeds, or fails in a way that waiting cannot mend.
func (j *joining) retry(ctx context.Context, what string, try func(context.Context) error) error {
	for told := time.Now(); ; {
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		err := try(attempt)
		if cancel(); err == nil || errors.Is(err, fault.Conflict) || errors.Is(err, fault.KeyMissing) {
			return err
		} else if j.broker != nil && j.broker.Err() != nil {
			return j.broker.Err()
		} else if !jetlog.Sleep(ctx, 50*time.Millisecond) {
			return fault.Unavailable.Errorf("the node was still waiting for %s (%w): %w", what, err, ctx.Err())
		} else if time.Since(told) > 5*time.Second {
			told = time.Now()
			j.logger.Info("waiting for "+what, "error", err)
		}
	}
}

// findCluster opens the streams and reads the placement. Only a founder creates them: a node with a cluster's data never does.
func (j *joining) findCluster(ctx context.Context) error {
	began, hello := time.Now(), j.hello.Load()
	return j.retry(ctx, "JetStream to have a quorum", func(ctx context.Context) (err error) {
		if j.log, err = jetlog.Open(ctx, j.conn, j.names); errors.Is(err, jetlog.ErrNoStreams) && j.founders != nil {
			return errors.Join(jetlog.Create(ctx, j.conn, j.names, cmp.Or(j.Replicas, placement.Copies)), err)
		}
		if err == nil {
			if j.table, err = j.log.Placement(ctx); j.table == nil && err == nil {
				err = jetlog.ErrNoStreams
			}
		}
		switch missing := errors.Is(err, jetlog.ErrNoStreams); {
		case missing && j.founders != nil:
			if err := jetkeys.Create(ctx, j.log, cmp.Or(j.Replicas, placement.Copies)); err != nil {
				return err
			}
			j.table = j.found()
			return j.log.Place(ctx, j.table)
		case missing && hello.Member && (j.URL != "" || time.Since(began) > time.Minute):
			return fault.Conflict.Errorf("%w, though the node has been its member: check the address, or restore a backup", err)
		}
		return err
	})
}

// findKeys believes that the keys are gone only after a while, since JetStream's list of streams can lag.
func (j *joining) findKeys(ctx context.Context) error {
	began := time.Now()
	return j.retry(ctx, "the keys of personal data", func(ctx context.Context) (err error) {
		if j.keys, err = jetkeys.Open(ctx, j.log, j.Timeout); errors.Is(err, fault.KeyMissing) && time.Since(began) < 10*time.Second {
			return errors.New("JetStream does not list their stream")
		}
		return err
	})
}

// found returns a new cluster's placement.
func (j *joining) found() *storepb.Placement {
	hello := j.hello.Load()
	table := &storepb.Placement{StoreId: cmp.Or(hello.StoreId, j.options.ID, uuid.NewString())}
	if hello.StoreId != "" {
		table.Seed = j.Name
	}
	for range cmp.Or(hello.Partitions, journal.DefaultPartitions) {
		table.Partitions = append(table.Partitions, &storepb.Placement_Copies{})
	}
	var names []string
	for _, founder := range j.founders {
		placement.Add(table, founder.Name)
		names = append(names, founder.Name)
	}
	placement.Balance(table, slices.Sorted(slices.Values(names)), make([]float64, len(table.Partitions)))
	return table
}

// enrol checks that the node belongs in the cluster, and makes it a member: first in the placement, then in its own store.
func (j *joining) enrol(ctx context.Context) error {
	hello, partitions := j.hello.Load(), uint32(len(j.table.Partitions))
	switch {
	case hello.StoreId != "" && hello.StoreId != j.table.StoreId:
		return broker.OtherData(hello.StoreId, j.table.StoreId)
	case hello.Partitions != 0 && hello.Partitions != partitions:
		return broker.OtherPartitions(hello.Partitions, partitions)
	case j.broker != nil && slices.Contains(j.table.Removed, j.Name) || hello.Member && !placement.Has(j.table, j.Name):
		return fault.Conflict.Errorf("the node %s has been removed from the cluster: to add it again, give it a new name and an empty directory", j.Name)
	}
	if err := j.visitOutside(ctx); err != nil {
		return err
	}
	err := j.retry(ctx, "the placement to be stored", func(ctx context.Context) error {
		if hello.StoreId != "" && !hello.Member {
			if last, err := j.log.Last(ctx, keys.Home); err != nil {
				return err
			} else if last.Entry != nil || j.table.Seed != j.Name {
				return fault.Conflict.Errorf("the node's directory holds an embedded copy of the cluster's store, which has gone on since: join with an empty directory")
			}
		}
		if placement.Has(j.table, j.Name) {
			return nil
		}
		table := j.table.CloneVT()
		placement.Add(table, j.Name)
		err := j.log.Place(ctx, table)
		if err != nil {
			table, _ = j.log.Placement(ctx)
		}
		j.table = cmp.Or(table, j.table)
		return err
	})
	if err == nil && j.store == nil {
		j.options.ID, j.options.Partitions = j.table.StoreId, int(partitions)
		j.store, err = journal.Open(j.dir, j.options)
	}
	if err == nil && !hello.Member {
		// The keys of an embedded store go to the cluster before any of its rows can.
		if err = j.keys.Load(ctx, j.store.Keys()); err == nil {
			err = j.store.Enrol(j.Name)
		}
	}
	if err == nil {
		err = j.store.Keys().Remove()
	}
	if err != nil || j.broker == nil {
		return err
	}
	j.hello.Store(&storepb.Hello{Name: j.Name, StoreId: j.table.StoreId, Partitions: partitions, Member: true, Running: true})
	return broker.Fence(j.log)
}
