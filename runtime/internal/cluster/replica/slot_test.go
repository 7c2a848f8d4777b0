package replica

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/internal/dispatch"
)

func TestALateWakeRunsNoPartitionThatIsStillBeingMade(t *testing.T) {
	d := dispatch.NewParallel()
	defer func() { <-d.Close() }()
	s, ran := newSlot(d), make(chan string, 1)
	wakeOld := s.Worker(func() { ran <- "old" })
	wakeOld()
	require.Equal(t, "old", <-ran)

	wakeNew := s.Worker(func() { ran <- "new" })
	wakeOld()
	require.Equal(t, "old", <-ran)
	wakeNew()
	require.Equal(t, "new", <-ran)
	wakeOld()
	require.Equal(t, "new", <-ran)
}
