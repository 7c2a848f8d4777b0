package client

import (
	"context"

	"github.com/baton/baton/runtime/api"
)

// Cluster returns the nodes and partitions, even without a quorum. A node that runs alone gives runtime.ErrNotFound.
func (c *Client) Cluster(ctx context.Context) (api.Cluster, error) {
	return fetch[api.Cluster](ctx, c, get("v1", "cluster"))
}

// Drain moves a node's partitions to the others, and returns when it owns none. Only ctx bounds the wait.
func (c *Client) Drain(ctx context.Context, name string) (api.Cluster, error) {
	return fetch[api.Cluster](ctx, c, onMember(name, "drain"))
}

// Undrain lets a node have partitions again.
func (c *Client) Undrain(ctx context.Context, name string) (api.Cluster, error) {
	return fetch[api.Cluster](ctx, c, onMember(name, "undrain"))
}

// RemoveMember takes a node out of the cluster for good. It needs the URL of another node.
// Only ctx bounds the wait. After an error, ask again: runtime.ErrNotFound then means that it is gone.
func (c *Client) RemoveMember(ctx context.Context, name string) (api.Cluster, error) {
	r := onMember(name, "remove")
	r.once, r.pastConflict = true, true
	return fetch[api.Cluster](ctx, c, r)
}

func onMember(name, action string) *request {
	return post(struct{}{}, "v1", "cluster", "members", name, action)
}
