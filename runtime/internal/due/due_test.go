package due_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/due"
)

// model is a queue beside the sorted times that it should hold. A message's ID is its time.
type model struct {
	t      *testing.T
	random *rand.Rand
	store  *journal.Store
	w      *journal.Writer
	queue  *due.Queue
	times  []int64
}

func (m *model) add() {
	at := m.random.Int64N(1 << 30)
	if i, found := slices.BinarySearch(m.times, at); !found {
		m.times = slices.Insert(m.times, i, at)
		m.queue.Add(at, &storepb.Message{Id: uint64(at), Keys: make([][]byte, at%2)}) // One with keys is not kept in memory.
	}
}

func (m *model) take() {
	i := m.random.IntN(len(m.times))
	if m.random.IntN(2) == 0 {
		m.queue.Remove(m.times[i], journal.Stream{}, uint64(m.times[i]))
	} else {
		i = 0
		require.Equal(m.t, m.times[0], m.queue.Next())
		require.Nil(m.t, m.queue.Pop(m.times[0]-1))
		require.EqualValues(m.t, m.times[0], m.queue.Pop(m.times[0]).GetId())
	}
	m.times = slices.Delete(m.times, i, i+1)
}

func (m *model) commit() {
	batch, err := m.w.Seal()
	require.NoError(m.t, err)
	require.NoError(m.t, m.store.Commit(batch))
	if m.w.Applied(); m.random.IntN(10) == 0 {
		m.queue = due.NewQueue(m.w, "q")
	}
}

func TestAQueueGivesEachMessageOnceAndInOrder(t *testing.T) {
	for seed := range uint64(5) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			store, err := journal.Open("data", journal.Options{FS: vfs.NewMem(), CacheSize: 4 << 20})
			require.NoError(t, err)
			defer func() { require.NoError(t, store.Close()) }()
			m := &model{t: t, random: rand.New(rand.NewPCG(seed, 0)), store: store, w: store.Writer(0)}
			m.queue = due.NewQueue(m.w, "q")
			due.NewQueue(m.w, "other").Add(0, &storepb.Message{})
			for step := 0; step < 5000 || len(m.times) > 0; step++ {
				switch n := m.random.IntN(200); {
				case n == 0:
					m.commit()
				case len(m.times) == 0 || step < 5000 && n < 140:
					m.add()
				default:
					m.take()
				}
			}
			require.Nil(t, m.queue.Pop(nanos.Never))
			require.Equal(t, []string{"other"}, due.Names(m.w))
		})
	}
}
