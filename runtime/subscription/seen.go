package subscription

import "slices"

// Order is where an event stands to those of its stream that a consumer has seen.
type Order string

// The orders.
const (
	// Next follows the last one seen.
	Next Order = "next"
	// Duplicate has been seen.
	Duplicate Order = "duplicate"
	// OutOfOrder has not been seen, but a later one has.
	OutOfOrder Order = "out of order"
	// AfterGap follows one that has not been seen, or records that have been removed.
	AfterGap Order = "after a gap"
)

// Link is an event's place in its stream. Previous is the sequence of the event before it that the same subscription
// delivers, or zero. It need not be Seq-1, since a filter leaves events out, and a process has records that are not events.
// If the search for that event meets a truncation, Previous is the last sequence that was removed.
type Link struct{ Previous, Seq uint64 }

// Seen is what a consumer has had of one stream. The zero value has had nothing.
// A consumer that takes only what is Next needs to store only Last.
type Seen struct {
	Last uint64 `json:"last"`
	// Gaps is what has been passed over.
	Gaps []Gap `json:"gaps,omitzero"`
}

// Gap is the sequences from First to Last, among which an event is missing.
type Gap struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// Check returns where an event stands.
func (s Seen) Check(e Link) Order {
	switch {
	case e.Seq > s.Last && e.Previous > s.Last:
		return AfterGap
	case e.Seq > s.Last:
		return Next
	case s.gapOf(e.Seq) >= 0:
		return OutOfOrder
	}
	return Duplicate
}

// Take is Check, and then counts the event as seen.
func (s *Seen) Take(e Link) Order {
	order := s.Check(e)
	switch order {
	case AfterGap:
		s.Gaps = append(s.Gaps, Gap{s.Last + 1, e.Previous})
	case OutOfOrder:
		i := s.gapOf(e.Seq)
		sides := []Gap{{s.Gaps[i].First, e.Previous}, {e.Seq + 1, s.Gaps[i].Last}}
		s.Gaps = slices.Replace(s.Gaps, i, i+1, slices.DeleteFunc(sides, func(g Gap) bool { return g.First > g.Last })...)
	}
	s.Last = max(s.Last, e.Seq)
	return order
}

func (s Seen) gapOf(seq uint64) int {
	return slices.IndexFunc(s.Gaps, func(g Gap) bool { return g.First <= seq && seq <= g.Last })
}
