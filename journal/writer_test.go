package journal_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// overlayModel is a writer beside the maps that it should behave like.
type overlayModel struct {
	t      *testing.T
	random *rand.Rand
	store  *journal.Store
	w      *journal.Writer
	// latest has every write, sealed those up to the last Seal, and durable those that are committed.
	latest, sealed, durable map[string]uint64
	// stage says which of Seal, Commit and Applied comes next for the batch.
	stage int
	batch *journal.Batch
}

func (m *overlayModel) key() string { return m.w.Partition().Problem(m.random.Uint64N(24)) }

func (m *overlayModel) write(key string) {
	value := &storepb.Counter{Value: m.random.Uint64N(100)} // Zero is an empty row.
	switch _, exists := m.latest[key]; {
	case m.random.IntN(2) == 0:
		m.w.Delete(key)
		delete(m.latest, key)
		return
	case !exists && m.random.IntN(3) > 0:
		m.w.Insert(key, value)
	default:
		m.w.Put(key, value)
	}
	m.latest[key] = value.Value
}

func (m *overlayModel) advance() {
	var err error
	switch m.stage {
	case 0:
		m.batch, err = m.w.Seal()
		m.sealed = maps.Clone(m.latest)
	case 1:
		err, m.durable = m.store.Commit(m.batch), m.sealed
	case 2:
		m.w.Applied()
	}
	require.NoError(m.t, err)
	m.stage = (m.stage + 1) % 3
}

// scan checks a random range. After each row it calls between, which may change the rows that lie ahead.
func (m *overlayModel) scan(v journal.View, model map[string]uint64, between func()) {
	r, order := keys.Range{Lo: m.key(), Hi: m.key()}, journal.Order(m.random.IntN(2) == 0)
	rest := r
	ahead := func() []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(key string) bool { return key < rest.Lo || key >= rest.Hi })
	}
	for key, row := range journal.Rows[storepb.Counter](v, r, order) {
		want := ahead()
		require.NotEmpty(m.t, want)
		if order == journal.Descending {
			slices.Reverse(want)
			rest = rest.Before(key)
		} else {
			rest = rest.After(key)
		}
		require.Equal(m.t, want[0], key)
		require.Equal(m.t, model[key], row.Value)
		between()
	}
	require.Empty(m.t, ahead())
}

func (m *overlayModel) step() {
	switch key := m.key(); m.random.IntN(10) {
	case 0:
		m.advance()
	case 1, 5, 6:
		want, exists := m.latest[key]
		row := journal.Load[storepb.Counter](m.w, key)
		require.Equal(m.t, exists, row != nil)
		require.Equal(m.t, want, row.GetValue())
	case 2:
		m.scan(m.w, m.latest, func() {})
	case 3:
		m.scan(m.w, m.latest, func() { m.write(m.key()) })
	case 4:
		require.NoError(m.t, m.store.Read(m.t.Context(), 0, func(v journal.View) error {
			m.scan(v, m.durable, func() {})
			return nil
		}))
	default:
		m.write(key)
	}
}

func TestAWriterSeesItsOwnWritesAndAReaderOnlyThoseCommitted(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			store := memoryStore(t)
			m := &overlayModel{t: t, random: rand.New(rand.NewPCG(seed, 0)), store: store, w: store.Owner(0), latest: map[string]uint64{}}
			defer m.w.Rest()
			for range 2000 {
				m.step()
			}
		})
	}
}

func TestARowThatComesAndGoesWithinABatchIsNeverWritten(t *testing.T) {
	w := memoryStore(t).Writer(0)
	key := w.Partition().Problem(1)
	w.Insert(key, nil)
	w.Put(key, &storepb.Counter{Value: 1})
	w.Delete(key)
	batch, err := w.Seal()
	require.NoError(t, err)
	require.True(t, batch.Empty())
}
