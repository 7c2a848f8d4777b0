package runtime

import (
	"cmp"
	"context"
	"sort"
	"time"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
)

// A rate is taken over throughputWindow, or over a partition's last throughputBatches or throughputTurns if those span less.
const (
	throughputWindow  = time.Minute
	throughputBatches = 128
	throughputTurns   = 2048
)

// Throughput is how many turns a second the store has lately committed.
type Throughput struct {
	// ByName has each process, entity and publisher that has taken a turn.
	ByName      map[string]float64
	ByPartition []float64
}

// Throughput reads the present rates from the end of the feed, so any node gives them for the whole cluster.
// They cover the last minute, or less where a partition is busy.
func (n *Node) Throughput(ctx context.Context) (Throughput, error) {
	found, err := gather(ctx, n, func(v journal.View) map[string]float64 { return ratesOf(v, n.Now()) })
	t := Throughput{ByName: map[string]float64{}, ByPartition: make([]float64, len(found))}
	for p, rates := range found {
		for name, rate := range rates {
			t.ByName[name] += rate
			t.ByPartition[p] += rate
		}
	}
	return t, err
}

func ratesOf(v journal.View, now time.Time) map[string]float64 {
	batches, cut := lastBatches(v)
	age := func(i int) time.Duration {
		e := batches[i].Entries[0]
		first := journal.Load[storepb.Turn](v, v.Partition().Turn(journal.Stream{Name: e.Name, ID: e.Id}, e.Seq))
		return now.Sub(nanos.Time(first.GetTime()))
	}
	recent, span := sort.Search(len(batches), func(i int) bool { return age(i) >= throughputWindow }), throughputWindow
	if cut && recent == len(batches) {
		span = max(age(recent-1), time.Millisecond)
	}
	rates := map[string]float64{}
	for _, batch := range batches[:recent] {
		name := ""
		for _, e := range batch.Entries {
			name = cmp.Or(e.Name, name)
			rates[name] += 1 / span.Seconds()
		}
	}
	return rates
}

// lastBatches returns the end of a partition's feed, newest first, and whether a bound cut it.
func lastBatches(v journal.View) (batches []*storepb.Feed, cut bool) {
	turns := 0
	for _, batch := range journal.Rows[storepb.Feed](v, v.Partition().Feeds(), journal.Descending) {
		if len(batches) == throughputBatches || turns >= throughputTurns {
			return batches, true
		}
		if len(batch.Entries) > 0 {
			batches, turns = append(batches, batch), turns+len(batch.Entries)
		}
	}
	return batches, false
}
