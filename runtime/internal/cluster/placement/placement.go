// Package placement decides where partitions should live. It is pure, and moves as few as it can.
package placement

import (
	"cmp"
	"slices"

	"github.com/baton/baton/messages/storepb"
)

const (
	// Copies is how many nodes keep a partition, however many there are.
	Copies = 3
	// busy is the turns a second, over the whole cluster, from which load counts.
	busy = 200
	// loadWeight is what load adds to an average partition's weight of 1.
	loadWeight = 8
)

// Has reports whether a node is a member.
func Has(p *storepb.Placement, name string) bool { return Member(p, name) != nil }

// Member returns a member, or nil.
func Member(p *storepb.Placement, name string) *storepb.Placement_Member {
	if i := slices.IndexFunc(p.GetMembers(), func(m *storepb.Placement_Member) bool { return m.Name == name }); i >= 0 {
		return p.Members[i]
	}
	return nil
}

// Add makes a node a member, if it is not one.
func Add(p *storepb.Placement, name string) {
	if !Has(p, name) {
		p.Members = append(p.Members, &storepb.Placement_Member{Name: name})
		slices.SortFunc(p.Members, func(a, b *storepb.Placement_Member) int { return cmp.Compare(a.Name, b.Name) })
	}
}

// Balance spreads the partitions over the nodes that may have them: copies evenly, and owners by weight.
// load has each partition's turns a second, or is nil to leave the owners where they are as far as it can.
func Balance(p *storepb.Placement, nodes []string, load []float64) {
	if len(nodes) == 0 {
		return
	}
	b := balancer{p.Partitions, nodes, weights(load, len(p.Partitions))}
	b.fill()
	if load != nil {
		b.spreadOwners(load)
	}
	b.spreadCopies()
}

type balancer struct {
	partitions []*storepb.Placement_Copies
	nodes      []string
	weights    []float64
}

func weights(load []float64, partitions int) []float64 {
	w, total := slices.Repeat([]float64{1}, partitions), sum(load)
	for p := range load {
		if total >= busy {
			w[p] += loadWeight * load[p] / total * float64(partitions)
		}
	}
	return w
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

func (b balancer) copiesOn(node string) (n int) {
	for _, c := range b.partitions {
		if slices.Contains(c.Names, node) {
			n++
		}
	}
	return n
}

func (b balancer) weightOn(node string) (weight float64) {
	for p, c := range b.partitions {
		if len(c.Names) > 0 && c.Names[0] == node {
			weight += b.weights[p]
		}
	}
	return weight
}

func sortedBy[T cmp.Ordered](nodes []string, measure func(string) T) []string {
	measures := map[string]T{}
	for _, node := range nodes {
		measures[node] = measure(node)
	}
	return slices.SortedStableFunc(slices.Values(nodes), func(a, b string) int { return cmp.Compare(measures[a], measures[b]) })
}

// fill takes the copies off other nodes, and replaces them.
func (b balancer) fill() {
	for _, c := range b.partitions {
		c.Names = slices.DeleteFunc(c.Names, func(name string) bool { return !slices.Contains(b.nodes, name) })
	}
	for _, c := range b.partitions {
		for _, node := range sortedBy(b.nodes, b.copiesOn) {
			if len(c.Names) < Copies && !slices.Contains(c.Names, node) {
				c.Names = append(c.Names, node)
			}
		}
	}
}

// spreadOwners moves a partition while that narrows the gap between two nodes. A hot partition is too heavy to be
// worth moving, so its node sheds the others. Under load small gaps are left, since load is never steady.
func (b balancer) spreadOwners(load []float64) {
	slack := 0.5
	if sum(load) >= busy {
		slack = 0.3 * sum(b.weights) / float64(len(b.nodes))
	}
	for b.moveOwner(slack) {
	}
}

func (b balancer) moveOwner(slack float64) bool {
	nodes := sortedBy(b.nodes, b.weightOn)
	to := nodes[0]
	for _, from := range slices.Backward(nodes[1:]) {
		gap, best, bestGain := b.weightOn(from)-b.weightOn(to), -1, 0.0
		for p, c := range b.partitions {
			gain := min(b.weights[p], gap-b.weights[p])
			if slices.Contains(c.Names, to) {
				gain *= 2 // A warm copy moves at once.
			}
			if c.Names[0] == from && b.weights[p]+slack < gap && gain > bestGain {
				best, bestGain = p, gain
			}
		}
		if best >= 0 {
			Prefer(b.partitions[best], to)
			return true
		}
	}
	return false
}

// Prefer makes a node a partition's owner. If it had no copy, it takes the place of the last.
func Prefer(c *storepb.Placement_Copies, node string) {
	others := slices.DeleteFunc(c.Names, func(name string) bool { return name == node })
	c.Names = append([]string{node}, others[:min(len(others), Copies-1)]...)
}

// spreadCopies moves copies that are not owners from the fullest node to the emptiest.
func (b balancer) spreadCopies() {
	for {
		nodes := sortedBy(b.nodes, b.copiesOn)
		to, from := nodes[0], nodes[len(nodes)-1]
		p := slices.IndexFunc(b.partitions, func(c *storepb.Placement_Copies) bool {
			return slices.Index(c.Names, from) > 0 && !slices.Contains(c.Names, to)
		})
		if p < 0 || b.copiesOn(from)-b.copiesOn(to) < 2 {
			return
		}
		b.partitions[p].Names[slices.Index(b.partitions[p].Names, from)] = to
	}
}
