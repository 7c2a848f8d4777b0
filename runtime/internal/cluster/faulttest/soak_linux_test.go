package faulttest

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal/keys"
)

var soakTime = flag.Duration("soak", 0, "how long TestSoak runs; with no time it is skipped")

const (
	samples = 20
	// soakLogBytes is small enough for the log to be trimmed many times.
	soakLogBytes = 4 << 20
)

// sample is the cluster at one moment. What is measured on each node is that of the worst.
type sample struct {
	memory, goroutines, files float64
	log, checkpoints          float64
	// median and p99 are of the writes since the sample before, in milliseconds.
	median, p99 float64
}

// TestSoak runs a steady load with no fault, on loopback and the real disk. Nothing may keep growing but the data.
func TestSoak(t *testing.T) {
	if *soakTime <= 0 {
		t.Skip("make chaos MODE=soak runs this")
	}
	c := newBankCluster(t, buildNode(t), "--log-size", strconv.Itoa(soakLogBytes), "--log-level", "info")
	c.found()
	c.enterFor(t, 2**soakTime+patience)
	var taken []sample
	l := c.underLoad(c.any, func(l *load) {
		b := openBank(l, rand.Uint64())
		t.Log("sample  memory MiB  goroutines  files  log MiB  checkpoints MiB  median ms  p99 ms")
		for i := range samples {
			s := c.sample(l, i, *soakTime/samples)
			t.Logf("%6d  %10.0f  %10.0f  %5.0f  %7.1f  %15.1f  %9.1f  %6.1f", i+1, s.memory/(1<<20), s.goroutines, s.files, s.log/(1<<20), s.checkpoints/(1<<20), s.median, s.p99)
			assert.LessOrEqual(t, s.log, 2*max(soakLogBytes, s.checkpoints), "the log is not trimmed")
			taken = append(taken, s)
		}
		c.closeBank(b)
	})
	assert.Empty(t, l.failed(), "requests that the client gave up")
	for name, measure := range map[string]func(sample) float64{
		"memory":         func(s sample) float64 { return s.memory },
		"goroutines":     func(s sample) float64 { return s.goroutines },
		"open files":     func(s sample) float64 { return s.files },
		"median latency": func(s sample) float64 { return s.median },
	} {
		// In the first quarter the caches fill, and the first actors and request IDs have yet to expire.
		early, late := medianOf(taken[samples/4:samples/2], measure), medianOf(taken[3*samples/4:], measure)
		assert.LessOrEqual(t, late, 1.5*early, "%s in the last quarter, against the second", name)
	}
}

func medianOf(taken []sample, measure func(sample) float64) float64 {
	var values []float64
	for _, s := range taken {
		values = append(values, measure(s))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// sample times writes for a while, and then measures the nodes.
func (c *cluster) sample(l *load, number int, period time.Duration) (s sample) {
	var took []float64
	for end := time.Now().Add(period); l.next() && (len(took) == 0 || time.Now().Before(end)); {
		began := time.Now()
		l.add(tallyIn(keys.Partition(len(took)%partitions), "timed"), fmt.Sprint(number, " ", len(took)))
		took = append(took, time.Since(began).Seconds()*1000)
	}
	require.NoError(c.tb, c.ctx.Err())
	slices.Sort(took)
	s.median, s.p99 = took[len(took)/2], took[len(took)*99/100]
	for _, n := range c.members {
		metrics := c.metrics(n)
		for name, worst := range map[string]*float64{
			"process_resident_memory_bytes": &s.memory, "go_goroutines": &s.goroutines, "process_open_fds": &s.files,
			`baton_cluster_log_bytes{stream="baton_log"}`: &s.log, `baton_cluster_log_bytes{stream="OBJ_baton_checkpoints"}`: &s.checkpoints,
		} {
			line := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (.*)$`).FindSubmatch(metrics)
			require.NotNil(c.tb, line, "%s does not report %s", n.name, name)
			value, err := strconv.ParseFloat(string(line[1]), 64)
			require.NoError(c.tb, err)
			*worst = max(*worst, value)
		}
	}
	return s
}

func (c *cluster) metrics(n *node) []byte {
	response, err := http.Get(n.url() + "/metrics")
	require.NoError(c.tb, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.tb, err)
	return text
}
