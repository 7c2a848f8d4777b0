package repairtest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
)

// benchRepair stores b.N deposits on disk, and times one repair of them all.
func benchRepair(b *testing.B, id func(int) string, changes func() []repair.Change) {
	node, err := runtime.Open(b.Context(), runtime.App{account, tidy}, runtime.Config{Dir: b.TempDir()})
	require.NoError(b, err)
	f := &fixture{Node: node, Assertions: require.New(b), t: b, ctx: b.Context()}
	defer func() { f.NoError(f.Close()) }()
	var inputs []runtime.Input
	for i := range b.N {
		if inputs = append(inputs, runtime.Command(id(i), Deposit{N: i})); len(inputs) == 4096 || i == b.N-1 {
			f.submit(inputs...)
			inputs = inputs[:0]
		}
	}
	b.ReportAllocs()
	b.ResetTimer()
	f.EqualValues(b.N, f.wait(f.begin(changes()...)).Events)
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

func oneStream(int) string { return "a" }

func BenchmarkReplaceOneStream(b *testing.B) {
	benchRepair(b, oneStream, func() []repair.Change { return []repair.Change{inPlace(tidy, "a")} })
}

func BenchmarkCloseOneStream(b *testing.B) {
	benchRepair(b, oneStream, func() []repair.Change { return []repair.Change{closing("a")} })
}

func BenchmarkCorrectManyStreams(b *testing.B) {
	benchRepair(b, func(i int) string { return fmt.Sprint(i) }, func() (changes []repair.Change) {
		for i := range b.N {
			changes = append(changes, fixing(fmt.Sprint(i), 1, repair.Cancel(1)))
		}
		return changes
	})
}
