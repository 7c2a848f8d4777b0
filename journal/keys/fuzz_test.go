package keys_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal/keys"
)

func FuzzAKeyReadsBackAndStaysInItsRange(f *testing.F) {
	f.Add("order", "o-1", "o-1/2", uint64(258), int64(-1))
	f.Add("\xff", "", "\x00", uint64(1<<64-1), int64(1<<63-1))
	f.Fuzz(func(t *testing.T, name, id, otherID string, n uint64, at int64) {
		s := keys.Stream{Name: name, ID: id}
		key := p.Turn(s, n)
		fields := p.AllTurns().Rest(key)
		require.Equal(t, s, fields.Stream())
		require.Equal(t, [2]uint64{n, n}, [2]uint64{fields.Number(), keys.LastNumber(key)})
		require.True(t, holds(p.Turns(s), key))
		require.Equal(t, id == otherID, holds(p.Turns(keys.Stream{Name: name, ID: otherID}), key))

		due := p.Queue(otherID).Rest(p.Due(otherID, at, s, n))
		require.Equal(t, at, due.Time())
		require.Equal(t, s, due.Stream())
	})
}

func FuzzADamagedKeyYieldsNoMoreThanItHas(f *testing.F) {
	f.Add("\x03t\x05order\x03o-1")
	f.Add("\x03t\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff")
	f.Fuzz(func(t *testing.T, key string) {
		fields := p.AllTurns().Rest(key)
		s, _, _ := fields.Stream(), fields.Time(), keys.LastNumber(key)
		require.LessOrEqual(t, len(s.Name)+len(s.ID)+len(fields.Text()), len(key))
	})
}
