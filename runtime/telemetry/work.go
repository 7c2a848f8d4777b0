package telemetry

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// maxKinds is above the number of kinds of record.
const maxKinds = 64

// work counts commits and attempts. Its labels are names from the app's definitions, and never those of
// published streams or of message types, which come from outside.
type work struct {
	commits      prometheus.Histogram
	bytes, turns prometheus.Counter
	records      [maxKinds]prometheus.Counter
	processTurns *prometheus.CounterVec
	attempts     *prometheus.HistogramVec
	inFlight     *prometheus.GaugeVec
}

// latencies are the buckets of a duration: 250 µs to 65 s.
func latencies() []float64 { return prometheus.ExponentialBuckets(0.00025, 4, 10) }

func newWork(registry prometheus.Registerer) *work {
	f := promauto.With(registry)
	w := &work{
		commits: f.NewHistogram(prometheus.HistogramOpts{
			Name: "baton_commit_duration_seconds", Help: "Time from closing a partition's batch until it is durable.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 2, 16),
		}),
		bytes: f.NewCounter(prometheus.CounterOpts{Name: "baton_committed_bytes_total", Help: "Bytes in committed batches."}),
		turns: f.NewCounter(prometheus.CounterOpts{Name: "baton_turns_total", Help: "Committed turns of all streams."}),
		processTurns: f.NewCounterVec(prometheus.CounterOpts{
			Name: "baton_process_turns_total", Help: "Committed turns of a version's instances.",
		}, []string{"process", "version"}),
		attempts: f.NewHistogramVec(prometheus.HistogramOpts{
			Name: "baton_call_attempt_duration_seconds", Help: "Attempts of calls, by outcome: ok, rejected, timeout or error.", Buckets: latencies(),
		}, []string{"call", "outcome"}),
		inFlight: f.NewGaugeVec(prometheus.GaugeOpts{Name: "baton_call_attempts_in_flight", Help: "Attempts that are running."}, []string{"call"}),
	}
	records := f.NewCounterVec(prometheus.CounterOpts{Name: "baton_records_total", Help: "Committed records, by kind."}, []string{"kind"})
	for kind := range storepb.Record_Kind_name {
		w.records[kind] = records.WithLabelValues(journal.Kind(kind).String())
	}
	return w
}

// committed adds up the batch first, so that it touches each shared counter once.
func (w *work) committed(turns []journal.Turn, bytes int, took time.Duration) {
	var kinds [maxKinds]int
	versions := map[keys.Version]int{}
	for _, t := range turns {
		for _, r := range t.Records {
			kinds[r.Kind]++
		}
		if t.Version != 0 {
			versions[keys.Version{Process: cmp.Or(t.Process, t.Stream.Name), Number: t.Version}]++
		}
	}
	for kind, n := range kinds {
		if n > 0 {
			w.records[kind].Add(float64(n))
		}
	}
	for v, n := range versions {
		w.processTurns.WithLabelValues(v.Process, strconv.Itoa(int(v.Number))).Add(float64(n))
	}
	w.commits.Observe(took.Seconds())
	w.bytes.Add(float64(bytes))
	w.turns.Add(float64(len(turns)))
}

func (w *work) attempting(call string) func(error) {
	inFlight, began := w.inFlight.WithLabelValues(call), time.Now()
	inFlight.Inc()
	return func(err error) {
		inFlight.Dec()
		w.attempts.WithLabelValues(call, outcome(err)).Observe(time.Since(began).Seconds())
	}
}

func outcome(err error) string {
	switch {
	case err == nil:
		return "ok"
	case fault.IsRejection(err):
		return "rejected"
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	}
	return "error"
}
