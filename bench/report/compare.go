package report

import (
	"fmt"
	"strings"
)

// comparison sets one of Baton's figures beside a peer's.
type comparison struct {
	measure
	title       string
	own, theirs float64
	rival       string
}

// comparisons returns the headline figures, as far as they were measured.
// Baton as a server is compared with Restate, the peer that is one. Embedded, it is compared with the best in each row.
func comparisons(results []Result) (found []comparison) {
	const embedded, server, cluster, restate, best = "baton-embedded", "baton-http", "baton-cluster", "restate", ""
	for _, want := range []struct {
		title        string
		metric       Metric
		baton, rival string
	}{
		{"Sagas a second, embedded", SagasPerSecond, embedded, best},
		{"Sagas a second, over HTTP", SagasPerSecond, server, restate},
		{"Sagas a second, three replicas", SagasPerSecond, cluster, restate},
		{"Commands a second, embedded", CommandsPerSecond, embedded, best},
		{"Commands a second, one hot key", HotKeyPerSecond, embedded, best},
		{"Commands a second, over HTTP", CommandsPerSecond, server, restate},
		{"Commands a second, three replicas", CommandsPerSecond, cluster, restate},
		{"Instances moved a second", MovedPerSecond, embedded, best},
		{"One client's saga, p50 (ms)", SagaMedianMillis, embedded, best},
		{"One client's saga, p99 (ms)", SagaTailMillis, embedded, best},
		{"CPU a saga (µs)", CPUMicrosPerSaga, embedded, best},
		{"Disk a saga (bytes)", DiskBytesPerSaga, embedded, best},
	} {
		c := comparison{measure: measureOf(want.metric), title: want.title}
		c.own = find(results, want.baton, c.workload).Figures[c.metric]
		for _, r := range results {
			figure, eligible := r.Figures[c.metric], r.Peer == want.rival || want.rival == best && !strings.HasPrefix(r.Peer, "baton")
			if eligible && figure > 0 && (c.rival == "" || (figure < c.theirs) == c.lowerIsBetter) {
				c.theirs, c.rival = figure, r.Peer
			}
		}
		if c.own > 0 && c.rival != "" {
			found = append(found, c)
		}
	}
	return found
}

// ratio is Baton's figure over the peer's.
func (c comparison) ratio() string {
	if c.lowerIsBetter {
		return fmt.Sprintf("%.0f%% of it", 100*c.own/c.theirs)
	}
	return fmt.Sprintf("%.1f times", c.own/c.theirs)
}
