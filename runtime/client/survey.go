package client

import (
	"context"
	"iter"

	"github.com/baton/baton/runtime/api"
)

// Outline returns the build's entities and plans, and whether the token is read-only.
func (c *Client) Outline(ctx context.Context) (api.Outline, error) {
	return fetch[api.Outline](ctx, c, get("v1", "outline"))
}

// Stats returns the load of the node that answers.
func (c *Client) Stats(ctx context.Context) (api.Stats, error) {
	return fetch[api.Stats](ctx, c, get("v1", "stats"))
}

// Throughput returns the turns a second that the store has lately committed.
func (c *Client) Throughput(ctx context.Context) (api.Throughput, error) {
	return fetch[api.Throughput](ctx, c, get("v1", "throughput"))
}

// Search yields the instances and entities whose IDs begin with prefix. An empty name covers every process and entity.
func (c *Client) Search(ctx context.Context, name, prefix string) iter.Seq2[api.Match, error] {
	first := func() *request { return get("v1", "search").with("name", name).with("prefix", prefix) }
	return paged(ctx, c, first, func(p api.Matches) ([]api.Match, string) { return p.Matches, p.Next })
}

// Diagrams returns each version's inputs, and what was seen to follow them.
func (c *Client) Diagrams(ctx context.Context, process string) ([]api.Diagram, error) {
	out, err := fetch[api.Diagrams](ctx, c, get("v1", "processes", process, "diagrams"))
	return out.Diagrams, err
}

// Causes returns the problems, grouped by what went wrong.
func (c *Client) Causes(ctx context.Context) (api.Causes, error) {
	return fetch[api.Causes](ctx, c, get("v1", "problems", "causes"))
}
