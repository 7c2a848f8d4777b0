// Package report holds what a benchmark run measured, and lays it out as a table.
package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Metric names one measured figure.
type Metric string

// The figures that the workloads measure.
const (
	SagasPerSecond    Metric = "sagas_per_s"
	SagaMedianMillis  Metric = "saga_p50_ms"
	SagaTailMillis    Metric = "saga_p99_ms"
	DiskBytesPerSaga  Metric = "disk_bytes_per_saga"
	CommandsPerSecond Metric = "commands_per_s"
	HotKeyPerSecond   Metric = "hot_key_per_s"
	MovedPerSecond    Metric = "moved_per_s"
)

// FirstThirdMiB is the peak resident memory of a node, counted from 1, in the first third of a measured run.
func FirstThirdMiB(node int) Metric { return Metric(fmt.Sprintf("node_%d_first_third_mib", node)) }

// LastThirdMiB is the same in the last third.
func LastThirdMiB(node int) Metric { return Metric(fmt.Sprintf("node_%d_last_third_mib", node)) }

// Workload names a group of measurements that share one fresh store.
type Workload string

// The workloads.
const (
	Saga     Workload = "saga"
	Commands Workload = "commands"
	Takeover Workload = "takeover"
)

// Figures are the measurements of one workload.
type Figures map[Metric]float64

// Result is the outcome of one workload on one peer. One that failed has no figures.
type Result struct {
	Peer     string   `json:"peer"`
	Workload Workload `json:"workload"`
	Figures  Figures  `json:"figures,omitempty"`
	Failed   bool     `json:"failed,omitempty"`
}

type row struct {
	workload      Workload
	metric        Metric
	title         string
	decimals      int
	lowerIsBetter bool
}

func rows() []row {
	return []row{
		{Saga, SagasPerSecond, "Sagas/s", 0, false},
		{Saga, SagaMedianMillis, "One client, p50 (ms)", 2, true},
		{Saga, SagaTailMillis, "One client, p99 (ms)", 2, true},
		{Saga, DiskBytesPerSaga, "Disk a saga (bytes)", 0, true},
		{Commands, CommandsPerSecond, "Commands/s, 1,000 keys", 0, false},
		{Commands, HotKeyPerSecond, "Commands/s, one hot key", 0, false},
		{Takeover, MovedPerSecond, "Instances moved/s", 0, false},
	}
}

// memoryRows returns two rows for each node whose memory was measured in a workload.
func memoryRows(results []Result, workload Workload, name string) (rows []row) {
	for node := 1; slices.ContainsFunc(results, func(r Result) bool { return r.Workload == workload && r.Figures[FirstThirdMiB(node)] > 0 }); node++ {
		title := fmt.Sprintf("%s, node %d, peak MiB in the ", name, node)
		rows = append(rows, row{workload, FirstThirdMiB(node), title + "first third", 0, true}, row{workload, LastThirdMiB(node), title + "last third", 0, true})
	}
	return rows
}

const absent = "-"

// rivalOf returns the one peer that a Baton peer is compared with, or "" for the best in each row.
func rivalOf(baton string, peers []string) string {
	if baton == "baton-cluster" && slices.Contains(peers, "restate") {
		return "restate"
	}
	return ""
}

// WriteTable writes a Markdown table with a row for each metric and a column for each peer. Each
// peer whose name starts with "baton" also gets a column with its ratio to the best of the other
// runtimes, in which more than 1 means that Baton is ahead. The cluster's ratio is to Restate, if that ran.
func WriteTable(w io.Writer, results []Result) error {
	var peers, batons []string
	for _, r := range results {
		if slices.Contains(peers, r.Peer) {
			continue
		}
		peers = append(peers, r.Peer)
		if isBaton(r.Peer) {
			batons = append(batons, r.Peer)
		}
	}

	table := tabwriter.NewWriter(w, 0, 0, 1, ' ', 0)
	line := func(cells []string) { fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| ")) }
	head := append([]string{"Measure"}, peers...)
	for _, baton := range batons {
		head = append(head, baton+" to "+cmp.Or(rivalOf(baton, peers), "best peer"))
	}
	line(head)
	line(slices.Repeat([]string{"---"}, len(head)))
	for _, row := range slices.Concat(rows(), memoryRows(results, Saga, "Sagas"), memoryRows(results, Commands, "Commands")) {
		if !slices.ContainsFunc(results, func(r Result) bool { return r.Workload == row.workload }) {
			continue
		}
		cells := []string{row.title}
		for _, peer := range peers {
			cells = append(cells, row.cell(results, peer))
		}
		for _, baton := range batons {
			cells = append(cells, row.ratio(results, baton, rivalOf(baton, peers)))
		}
		line(cells)
	}
	return table.Flush()
}

func isBaton(peer string) bool { return strings.HasPrefix(peer, "baton") }

// result is the peer's result for the row's workload, or the zero Result.
func (r row) result(results []Result, peer string) Result {
	for _, result := range results {
		if result.Peer == peer && result.Workload == r.workload {
			return result
		}
	}
	return Result{}
}

func (r row) cell(results []Result, peer string) string {
	result := r.result(results, peer)
	if result.Failed {
		return "failed"
	}
	if figure, ok := result.Figures[r.metric]; ok {
		return strconv.FormatFloat(figure, 'f', r.decimals, 64)
	}
	return absent
}

func (r row) ratio(results []Result, baton, rival string) string {
	own := r.result(results, baton).Figures[r.metric]
	var others []float64
	for _, result := range results {
		if figure := result.Figures[r.metric]; figure > 0 && !isBaton(result.Peer) && (rival == "" || rival == result.Peer) {
			others = append(others, figure)
		}
	}
	switch {
	case own <= 0 || len(others) == 0:
		return absent
	case r.lowerIsBetter:
		return fmt.Sprintf("%.2fx", slices.Min(others)/own)
	default:
		return fmt.Sprintf("%.2fx", own/slices.Max(others))
	}
}
