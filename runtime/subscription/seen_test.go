package subscription_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/subscription"
)

func ExampleSeen() {
	// The subscription delivers the sequences 2, 5 and 9 of this stream.
	first, second, third := subscription.Link{Seq: 2}, subscription.Link{Previous: 2, Seq: 5}, subscription.Link{Previous: 5, Seq: 9}
	var seen subscription.Seen
	for _, e := range []subscription.Link{first, first, third, second, second} {
		fmt.Println(e.Seq, seen.Take(e))
	}
	// Output:
	// 2 next
	// 2 duplicate
	// 9 after a gap
	// 5 out of order
	// 5 duplicate
}

func TestSeenAgreesWithASetOfAllThatCame(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var links []subscription.Link
		for last := uint64(0); len(links) < 8; last = links[len(links)-1].Seq {
			links = append(links, subscription.Link{Previous: last, Seq: last + 1 + random.Uint64N(3)})
		}
		arrivals := slices.Concat(links, links)
		random.Shuffle(len(arrivals), func(i, j int) { arrivals[i], arrivals[j] = arrivals[j], arrivals[i] })

		var seen subscription.Seen
		came := []uint64{0}
		for _, e := range arrivals {
			want := subscription.AfterGap
			switch {
			case slices.Contains(came, e.Seq):
				want = subscription.Duplicate
			case e.Seq < slices.Max(came):
				want = subscription.OutOfOrder
			case e.Previous == slices.Max(came):
				want = subscription.Next
			}
			require.Equal(t, want, seen.Take(e), "seed %d", seed)
			came = append(came, e.Seq)
		}
		require.Empty(t, seen.Gaps, "seed %d", seed)
	}
}
