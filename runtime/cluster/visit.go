package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/broker"
	"github.com/baton/baton/runtime/internal/cluster/member"
)

// visit refuses a new node for its build before it is a member, and so before it counts towards any quorum.
// A cluster that cannot be read may be waiting for this very node, which then joins, and is checked as every member is.
func (j *joining) visit(ctx context.Context, conn *nats.Conn) error {
	if j.store != nil {
		return nil
	}
	switch err := member.Visit(ctx, conn, j.names, j.Name, j.Timeout, j.check); {
	case errors.Is(err, fault.Incompatible):
		return err
	case ctx.Err() != nil:
		return fault.Unavailable.Errorf("the node was still checking its build against the cluster: %w", ctx.Err())
	case err != nil:
		j.logger.Info("joining before the build has been checked", "error", err)
	}
	return nil
}

// visitOutside is visit on the operator's NATS, if any member runs. A node with its own has visited before it started JetStream.
func (j *joining) visitOutside(ctx context.Context) error {
	runs := func(m *storepb.Placement_Member) bool {
		return m.Name != j.Name && broker.Answers(j.conn, j.names, m.Name)
	}
	if j.broker != nil || j.store != nil || !slices.ContainsFunc(j.table.Members, runs) {
		return nil
	}
	conn, err := broker.Connect(j.URL, j.names, j.logger, j.Connect...)
	if err != nil {
		return fmt.Errorf("cannot connect to NATS: %w", err)
	}
	defer conn.Close()
	return j.visit(ctx, conn)
}
