package placement_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/placement"
)

// cluster is a balanced placement, after a history of nodes that came and went.
type cluster struct {
	*require.Assertions
	random *rand.Rand
	table  *storepb.Placement
	nodes  []string
	named  int
}

func forSeeds(t *testing.T, test func(*cluster)) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := &cluster{Assertions: require.New(t), random: rand.New(rand.NewPCG(seed, 0)), table: &storepb.Placement{}}
			for range []int{4, 16, 16, 31, 64}[c.random.IntN(5)] {
				c.table.Partitions = append(c.table.Partitions, &storepb.Placement_Copies{})
			}
			for range 1 + c.random.IntN(8) {
				c.add()
			}
			for c.balance(c.idle()); c.random.IntN(4) > 0; c.balance(c.idle()) {
				if len(c.nodes) > 1 && c.random.IntN(2) == 0 {
					c.remove()
				} else {
					c.add()
				}
			}
			test(c)
		})
	}
}

func (c *cluster) add() string {
	c.named++
	c.nodes = append(c.nodes, fmt.Sprintf("n%02d", c.named))
	return c.nodes[len(c.nodes)-1]
}

func (c *cluster) remove() string {
	i := c.random.IntN(len(c.nodes))
	name := c.nodes[i]
	c.nodes = slices.Delete(c.nodes, i, i+1)
	return name
}

func (c *cluster) idle() []float64 { return make([]float64, len(c.table.Partitions)) }

// balance returns how many owners have changed, and how many copies must be made.
func (c *cluster) balance(load []float64) (moved, copied int) {
	before := c.table.CloneVT()
	placement.Balance(c.table, c.nodes, load)
	for p, now := range c.table.Partitions {
		c.Len(slices.Compact(slices.Sorted(slices.Values(now.Names))), min(placement.Copies, len(c.nodes)))
		c.Len(now.Names, min(placement.Copies, len(c.nodes)))
		c.Subset(c.nodes, now.Names)
		was := before.Partitions[p].Names
		if len(was) == 0 || was[0] != now.Names[0] {
			moved++
		}
		copied += len(slices.DeleteFunc(slices.Clone(now.Names), func(name string) bool { return slices.Contains(was, name) }))
	}
	return moved, copied
}

// shares counts, for each node, the partitions that have it among their first few names.
func (c *cluster) shares(first int) map[string]int {
	shares := map[string]int{}
	for _, node := range c.nodes {
		shares[node] = 0
	}
	for _, p := range c.table.Partitions {
		for _, name := range p.Names[:min(first, len(p.Names))] {
			shares[name]++
		}
	}
	return shares
}

func spread(shares map[string]int) int {
	counts := slices.Collect(maps.Values(shares))
	return slices.Max(counts) - slices.Min(counts)
}

func TestOwnersAndCopiesAreEvenAndStayPut(t *testing.T) {
	forSeeds(t, func(c *cluster) {
		c.LessOrEqual(spread(c.shares(1)), 1, c.shares(1))
		c.LessOrEqual(spread(c.shares(placement.Copies)), 1, c.shares(placement.Copies))
		for _, load := range [][]float64{nil, c.idle()} {
			moved, copied := c.balance(load)
			c.Zero(moved + copied)
		}
	})
}

func TestANewNodeMovesOnlyItsOwnShare(t *testing.T) {
	forSeeds(t, func(c *cluster) {
		name := c.add()
		moved, copied := c.balance(c.idle())
		c.Equal(c.shares(1)[name], moved)
		c.LessOrEqual(copied, c.shares(placement.Copies)[name]*3/2+1)
	})
}

func TestALostNodeMovesOnlyItsOwnPartitionsAndOnlyToWarmCopies(t *testing.T) {
	forSeeds(t, func(c *cluster) {
		c.add()
		c.balance(c.idle())
		before, owned, kept := c.table.CloneVT(), c.shares(1), c.shares(placement.Copies)
		name := c.remove()
		moved, copied := c.balance(nil)
		c.Equal(owned[name], moved)
		c.LessOrEqual(copied, kept[name]*3/2+1)
		for p, now := range c.table.Partitions {
			c.Contains(before.Partitions[p].Names, now.Names[0])
		}
	})
}

func TestAHotPartitionEndsUpAloneAndJitterMovesNothing(t *testing.T) {
	forSeeds(t, func(c *cluster) {
		c.add()
		load, hot := c.idle(), c.random.IntN(len(c.table.Partitions))
		for p := range load {
			load[p] = c.random.Float64()
		}
		load[hot] = 5000
		c.balance(load)
		c.Equal(1, c.shares(1)[c.table.Partitions[hot].Names[0]])
		for p := range load {
			load[p] *= 0.9 + 0.2*c.random.Float64()
		}
		moved, _ := c.balance(load)
		c.Zero(moved)
	})
}

func TestEvenLoadUsesANewNode(t *testing.T) {
	forSeeds(t, func(c *cluster) {
		name := c.add()
		c.balance(slices.Repeat([]float64{100}, len(c.table.Partitions)))
		if fair := len(c.table.Partitions) / len(c.nodes); fair > 0 {
			c.GreaterOrEqual(c.shares(1)[name], (fair+1)/2)
		}
	})
}
