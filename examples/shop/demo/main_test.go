package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheDemoMovesOpenChargesAndLosesNothing(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	for _, want := range []string{
		`order-3 would stay`, `4 moved, 1 stayed`, `"country":"BE"`,
		`(?s)v1 +CallStarted +payments.charge.*TakeoverRequested.*v2 +CallAnswered +payments.charge`,
		`order-3 +v1 .* cancelled timed_out`, `order-4 +v2 +2 bags +1500 cents +confirmed`,
		`order-7 +v2 .* cancelled declined`, `order-9 +v2 .* cancelled suspect`, `Nothing was lost: all 9 orders`,
	} {
		require.Regexp(t, want, out.String())
	}
}
