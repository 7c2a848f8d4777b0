package project

import (
	"cmp"
	"iter"
	"slices"

	"github.com/baton/baton/journal"
)

// recentBytes bounds a partition's recent turns. A feeder that is further behind reads the feed.
const recentBytes = 1 << 20

// recent is every turn after a position that has an event which some projection folds. So a feeder that keeps up
// reads nothing, and spends nothing on the other turns.
type recent struct {
	after uint64
	turns []journal.Turn
	bytes int
}

func weight(t journal.Turn) int {
	bytes := 256
	for _, r := range t.Records {
		bytes += 192 + len(r.Data)
	}
	return bytes
}

func (r *recent) add(t journal.Turn) {
	if r.turns, r.bytes = append(r.turns, t), r.bytes+weight(t); r.bytes > recentBytes {
		*r = recent{after: t.Position}
	}
}

func (r *recent) index(after uint64) int {
	i, _ := slices.BinarySearchFunc(r.turns, after+1, func(t journal.Turn, position uint64) int { return cmp.Compare(t.Position, position) })
	return i
}

// trim forgets the turns up to a position.
func (r *recent) trim(position uint64) {
	n := r.index(position)
	for _, t := range r.turns[:n] {
		r.bytes -= weight(t)
	}
	r.turns, r.after = slices.Delete(r.turns, 0, n), max(r.after, position)
}

// since is journal.FeedTurns for a position that is not before r.after. It ends with the partition's present position.
func (r *recent) since(after, end uint64) iter.Seq2[uint64, journal.Turn] {
	return func(yield func(uint64, journal.Turn) bool) {
		for _, t := range r.turns[r.index(after):] {
			if !yield(t.Position, t) {
				return
			}
		}
		yield(end, journal.Turn{})
	}
}
