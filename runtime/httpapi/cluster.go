package httpapi

import (
	"context"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
)

func (h *Handler) cluster(q *request) (api.Cluster, error) {
	status, err := h.node.ClusterStatus(q.ctx)
	return api.Cluster{
		Self:       status.Self,
		Members:    each(status.Members, func(m runtime.Member) api.Member { return api.Member(m) }),
		Partitions: each(status.Partitions, func(p runtime.PartitionStatus) api.Partition { return api.Partition(p) }),
		Streams:    each(status.Streams, func(s runtime.StreamStatus) api.LogStream { return api.LogStream(s) }),
	}, err
}

// changeMember ends the change if the handler drains, since it may take longer than a shutdown can wait.
func (h *Handler) changeMember(change func(*runtime.Node, context.Context, string) error) func(*request) (api.Cluster, error) {
	return func(q *request) (api.Cluster, error) {
		ctx, cancel := context.WithCancel(q.ctx)
		defer cancel()
		defer context.AfterFunc(h.serving, cancel)()
		if err := change(h.node, ctx, q.arg(1)); err != nil && h.serving.Err() != nil {
			return api.Cluster{}, fault.Closed.Errorf("the node is shutting down, and has not finished: ask another")
		} else if err != nil {
			return api.Cluster{}, err
		}
		return h.cluster(q)
	}
}

// takesRequests is for the probe alone: a node that lacks an owner for one partition still serves the others.
func (h *Handler) takesRequests() error {
	if err := h.ready(); err != nil {
		return err
	}
	if h.node.Ready() != nil { // The cause may be why the node stopped, and probes are open to anyone.
		return fault.Unavailable.Errorf("not every partition has an owner")
	}
	return nil
}
