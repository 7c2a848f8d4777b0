package runtime

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/journal"
)

// gatherWidth is how many partitions one query reads at once.
const gatherWidth = 16

// gather returns what read finds in each partition. It reads them side by side, since in a cluster each read waits for a commit.
func gather[T any](ctx context.Context, n *Node, read func(journal.View) T) ([]T, error) {
	found := make([]T, n.Partitions())
	var g errgroup.Group
	g.SetLimit(gatherWidth)
	for _, p := range n.engine.Store.AllPartitions() {
		g.Go(func() error {
			return n.engine.Read(ctx, p, func(v journal.View) error {
				found[p] = read(v)
				return nil
			})
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return found, nil
}

// share returns one partition's part of a budget.
func (n *Node) share(budget int) int { return max(budget/n.Partitions(), 1) }
