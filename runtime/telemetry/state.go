package telemetry

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/baton/baton/runtime"
)

const (
	scrapeTimeout = 5 * time.Second
	// maxProblems bounds the problems that a scrape reads.
	maxProblems = 1000
)

// state is the metrics that are read from the node at each scrape.
type state struct {
	node          *runtime.Node
	cluster       clusterState
	projections   projectionState
	subscriptions subscriptionState
	keys          keyState
	repairs       repairState
	copy          copyState

	up, complete, actors, admitted, disk, problems *prometheus.Desc
	instances, share, late, skipped                *prometheus.Desc
	rollouts, rolloutInstances                     *prometheus.Desc
}

func desc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("baton_"+name, help, labels, nil)
}

func newState(node *runtime.Node) *state {
	return &state{
		node:             node,
		up:               desc("up", "1 while the node runs."),
		cluster:          newClusterState(),
		projections:      newProjectionState(),
		subscriptions:    newSubscriptionState(),
		keys:             newKeyState(),
		repairs:          newRepairState(),
		copy:             newCopyState(),
		complete:         desc("scrape_complete", "1 if this scrape could read the instances, rollouts and problems."),
		actors:           desc("active_actors", "Actors in memory."),
		admitted:         desc("admitted_bytes", "Commands and events that wait for their commit."),
		disk:             desc("store_bytes", "Size of the store's files."),
		problems:         desc("problems", "Listed problems, parked instances included, counted up to 1,000."),
		instances:        desc("instances", "Instances, by status.", "process", "version", "status"),
		share:            desc("new_instances_ratio", "Share of new instances that start on a version.", "process", "version"),
		late:             desc("late_messages_total", "Messages that came too late.", "process", "version"),
		skipped:          desc("skipped_events_total", "Events that a NoHold rule let go.", "process", "version"),
		rollouts:         desc("rollouts", "Rollouts, by status.", "process", "from", "to", "status"),
		rolloutInstances: desc("rollout_instances", "Instances that a plan's rollouts have moved, left where they were, or moved and seen park.", "process", "from", "to", "result"),
	}
}

// Describe implements prometheus.Collector.
func (s *state) Describe(to chan<- *prometheus.Desc) {
	s.keys.describe(to)
	s.repairs.describe(to)
	for _, d := range append(slices.Concat(s.cluster.descs(), s.projections.descs(), s.subscriptions.descs(), s.copy.descs()),
		s.up, s.complete, s.actors, s.admitted, s.disk, s.problems, s.instances, s.share, s.late, s.skipped, s.rollouts, s.rolloutInstances,
	) {
		to <- d
	}
}

// Collect implements prometheus.Collector.
func (s *state) Collect(to chan<- prometheus.Metric) {
	if s.node.Err() != nil {
		to <- gauge(s.up, 0)
		return
	}
	stats := s.node.Stats()
	to <- gauge(s.up, 1)
	to <- gauge(s.actors, stats.ActiveActors)
	to <- gauge(s.admitted, stats.AdmittedBytes)
	to <- gauge(s.disk, stats.DiskBytes)
	s.keys.collect(s.node.KeyStatus(), to)

	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	s.cluster.collect(ctx, s.node, to)
	err := s.node.Ready() // The reads would wait for a partition that has no owner.
	if err == nil {
		err = errors.Join(s.collectVersions(ctx, to), s.collectRollouts(ctx, to), s.collectProblems(ctx, to),
			s.projections.collect(ctx, s.node, to), s.subscriptions.collect(ctx, s.node, to), s.repairs.collect(ctx, s.node, to), s.copy.collect(ctx, s.node, to))
	}
	if to <- gauge(s.complete, one(err == nil)); err != nil {
		to <- prometheus.NewInvalidMetric(s.instances, err)
	}
}

func gauge[N int | int64 | float64](d *prometheus.Desc, value N, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(value), labels...)
}

func (s *state) collectVersions(ctx context.Context, to chan<- prometheus.Metric) error {
	processes, err := s.node.Processes(ctx)
	for _, p := range processes {
		for _, v := range p.Versions {
			number := strconv.Itoa(v.Number)
			to <- gauge(s.instances, v.Running, v.Process, number, string(runtime.Running))
			to <- gauge(s.instances, v.Parked, v.Process, number, string(runtime.Parked))
			to <- gauge(s.instances, v.Ended, v.Process, number, string(runtime.Ended))
			to <- gauge(s.share, float64(v.Percent)/100, v.Process, number)
			to <- prometheus.MustNewConstMetric(s.late, prometheus.CounterValue, float64(v.Late), v.Process, number)
			to <- prometheus.MustNewConstMetric(s.skipped, prometheus.CounterValue, float64(v.Skipped), v.Process, number)
		}
	}
	return err
}

// collectRollouts sums the rollouts of each plan, since their IDs have no bound.
func (s *state) collectRollouts(ctx context.Context, to chan<- prometheus.Metric) error {
	rollouts, err := s.node.Rollouts(ctx)
	if err != nil {
		return err
	}
	type series struct {
		desc                     *prometheus.Desc
		process, from, to, label string
	}
	sums := map[series]int{}
	for _, r := range rollouts {
		p, err := r.Progress(ctx)
		if err != nil {
			return err
		}
		add := func(d *prometheus.Desc, label string, n int) {
			sums[series{d, p.From.Process, strconv.Itoa(p.From.Number), strconv.Itoa(p.To.Number), label}] += n
		}
		add(s.rollouts, string(p.Status), 1)
		add(s.rolloutInstances, "moved", p.Moved)
		add(s.rolloutInstances, "stayed", p.Stayed)
		add(s.rolloutInstances, "parked", p.Parked)
	}
	for k, n := range sums {
		to <- gauge(k.desc, n, k.process, k.from, k.to, k.label)
	}
	return nil
}

func (s *state) collectProblems(ctx context.Context, to chan<- prometheus.Metric) error {
	n := 0
	for _, err := range s.node.Problems(ctx) {
		if err != nil {
			return err
		}
		if n++; n == maxProblems {
			break
		}
	}
	to <- gauge(s.problems, n)
	return nil
}
