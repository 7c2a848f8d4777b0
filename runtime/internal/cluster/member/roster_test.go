package member

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyARunThatGoesOnBeatingIsATwin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r roster
		for range 15 { // Late ones, of a run that has ended.
			r.noteTwin(7)
			time.Sleep(beat)
		}
		time.Sleep(time.Minute)
		r.noteTwin(8)
		require.False(t, r.twin)
		time.Sleep(4 * silence)
		r.noteTwin(8)
		require.True(t, r.twin)
	})
}
