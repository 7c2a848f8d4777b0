package telemetry

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type requests struct{ durations *prometheus.HistogramVec }

func newRequests(registry prometheus.Registerer) *requests {
	return &requests{promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
		Name: "baton_http_request_duration_seconds", Help: "HTTP requests, by the route's pattern and the status.", Buckets: latencies(),
	}, []string{"route", "code"})}
}

// Instrument counts the requests of a handler that routes with an http.ServeMux. The label is the route's
// pattern, never the path. A request that reaches no route counts as "none".
func (t *Telemetry) Instrument(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, began := &statusWriter{w, http.StatusOK}, time.Now()
		next.ServeHTTP(answer, r)
		t.requests.durations.WithLabelValues(cmp.Or(r.Pattern, "none"), strconv.Itoa(answer.status)).Observe(time.Since(began).Seconds())
	})
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController flush, and set deadlines.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
