package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/baton/baton/runtime/internal/cluster/jetlog"
)

// Evict takes a node out of JetStream, and returns when the streams have all their replicas without it.
// One that is up keeps its replicas until others have caught up.
func (b *Broker) Evict(ctx context.Context, log *jetlog.Log, name string, up bool) error {
	system, err := b.connect(systemUser)
	if err != nil {
		return err
	}
	defer system.Close()
	// JetStream forgets the name of a server that is down, but not its ID, which follows from the name.
	named, err := server.NewServer(&server.Options{ServerName: name, NoSigs: true, NoSystemAccount: true})
	if err != nil {
		return err
	}
	request := server.JSApiMetaServerRemoveRequest{Peer: named.NodeName()}
	named.Shutdown()
	ask := func(subject string) error {
		err := jetlog.Request(ctx, system, subject, request, &struct{}{})
		if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == jetstream.ErrorCode(server.JSClusterServerNotMemberErr) {
			return nil
		}
		return err
	}
	replaced := func() error { return replicatedWithout(ctx, log, name) }
	steps := []func() error{func() error { return ask(server.JSApiRemoveServer) }, replaced}
	if up {
		steps = append([]func() error{func() error { return ask(server.JSApiEvacuateServer) }, replaced}, steps...)
	}
	for _, step := range steps {
		told := time.Now()
		for err := step(); err != nil; err = step() {
			if time.Since(told) > 10*time.Second {
				told = time.Now()
				b.Logger.Info("waiting to take a node out of JetStream", "name", name, "error", err)
			}
			if !jetlog.Sleep(ctx, 200*time.Millisecond) {
				return fmt.Errorf("taking %s out of JetStream: %w: %w", name, err, ctx.Err())
			}
		}
	}
	return nil
}

func replicatedWithout(ctx context.Context, log *jetlog.Log, name string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	streams, err := log.Streams(ctx)
	if err != nil {
		return err
	}
	for _, stream := range streams {
		info, err := log.Info(ctx, stream)
		if err != nil {
			return err
		}
		c := info.Cluster
		if c == nil || c.Leader == "" || c.Leader == name || len(c.Replicas)+1 != info.Config.Replicas ||
			slices.ContainsFunc(c.Replicas, func(r *jetstream.PeerInfo) bool { return r.Name == name || !jetlog.Current(r) }) {
			return fmt.Errorf("the stream %s has not moved yet", stream)
		}
	}
	return nil
}
