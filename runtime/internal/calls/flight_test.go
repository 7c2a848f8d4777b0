package calls

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEachFlightExpiresAtItsOwnDeadlineUnlessItHasLanded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, expired := time.Now(), make(chan time.Duration, 4)
		w := &watchdog{timeout: 10 * time.Second, expire: func(*flight) { expired <- time.Since(began) }}
		flights := make([]flight, 4)
		for i, pause := range []time.Duration{time.Second, time.Second, time.Minute, time.Minute} {
			if w.watch(&flights[i]); i == 0 {
				w.forget(&flights[i])
			}
			time.Sleep(pause)
		}
		close(expired)
		var got []time.Duration
		for at := range expired {
			got = append(got, at)
		}
		require.Equal(t, []time.Duration{11 * time.Second, 12 * time.Second, 72 * time.Second}, got)
	})
}

func TestAFlightIsAContextWithADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type key struct{}
		stopping, stop := context.WithCancel(context.WithValue(t.Context(), key{}, "value"))
		start := func() *flight {
			return &flight{attempt: &Attempt{stopping: stopping}, deadline: time.Now().Add(time.Second)}
		}

		late := start()
		require.Equal(t, "value", late.Value(key{}))
		child, cancel := context.WithCancel(late)
		defer cancel()
		require.NoError(t, child.Err())
		<-child.Done()
		require.ErrorIs(t, child.Err(), context.DeadlineExceeded)

		watched, unwatched := start(), start()
		require.NoError(t, watched.Err())
		for _, f := range []*flight{watched, unwatched} {
			f.land()
			require.ErrorIs(t, f.Err(), context.Canceled)
		}

		stopped := start()
		stop()
		require.ErrorIs(t, stopped.Err(), context.Canceled)
	})
}
