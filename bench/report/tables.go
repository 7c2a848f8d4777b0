package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Absent is the cell of something that was not measured.
const Absent = "-"

// measure says how a metric is shown.
type measure struct {
	workload      Workload
	metric        Metric
	title         string
	decimals      int
	lowerIsBetter bool
}

func measures() []measure {
	return []measure{
		{Saga, SagasPerSecond, "Sagas a second", 0, false},
		{Saga, SagaMedianMillis, "One client, p50 (ms)", 2, true},
		{Saga, SagaTailMillis, "One client, p99 (ms)", 2, true},
		{Saga, ArrivalsPerSecond, "A fixed rate of sagas a second", 0, false},
		{Saga, PacedMedianMillis, "At that rate, p50 (ms)", 2, true},
		{Saga, PacedTailMillis, "At that rate, p99 (ms)", 2, true},
		{Saga, CPUMicrosPerSaga, "CPU a saga (µs)", 0, true},
		{Saga, AllocationsPerSaga, "Allocations a saga", 0, true},
		{Saga, AllocatedBytesPerSaga, "Allocated a saga (bytes)", 0, true},
		{Saga, DiskBytesPerSaga, "Disk a saga (bytes)", 0, true},
		{Commands, CommandsPerSecond, "Commands a second, 1,000 keys", 0, false},
		{Commands, HotKeyPerSecond, "Commands a second, one hot key", 0, false},
		{Takeover, MovedPerSecond, "Instances moved a second", 0, false},
	}
}

func measureOf(metric Metric) measure {
	all := measures()
	return all[slices.IndexFunc(all, func(m measure) bool { return m.metric == metric })]
}

// memoryMeasures returns two for each node whose memory was measured in a workload.
func memoryMeasures(results []Result, workload Workload, name string) (all []measure) {
	for node := 1; slices.ContainsFunc(results, func(r Result) bool { return r.Workload == workload && r.Figures[FirstThirdMiB(node)] > 0 }); node++ {
		title := fmt.Sprintf("%s, node %d, peak MiB in the ", name, node)
		all = append(all, measure{workload, FirstThirdMiB(node), title + "first third", 0, true}, measure{workload, LastThirdMiB(node), title + "last third", 0, true})
	}
	return all
}

// WriteTables writes two Markdown tables: every figure of every peer, and Baton's ratios to its peers.
func WriteTables(w io.Writer, results []Result) error {
	if err := WriteMarkdown(w, figureRows(results)); err != nil {
		return err
	}
	rows := [][]string{{"Measure", "Baton", "Peer", "Which", "Ratio"}}
	for _, c := range comparisons(results) {
		rows = append(rows, []string{c.title, Number(c.own, c.decimals), Number(c.theirs, c.decimals), c.rival, c.ratio()})
	}
	if len(rows) == 1 {
		return nil
	}
	fmt.Fprintln(w)
	return WriteMarkdown(w, rows)
}

func figureRows(results []Result) [][]string {
	var peers []string
	for _, r := range results {
		if !slices.Contains(peers, r.Peer) {
			peers = append(peers, r.Peer)
		}
	}
	rows := [][]string{append([]string{"Measure"}, peers...)}
	for _, m := range slices.Concat(measures(), memoryMeasures(results, Saga, "Sagas"), memoryMeasures(results, Commands, "Commands")) {
		var cells []string
		for _, peer := range peers {
			cells = append(cells, m.cell(find(results, peer, m.workload)))
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != Absent }) {
			rows = append(rows, append([]string{m.title}, cells...))
		}
	}
	return rows
}

func (m measure) cell(result Result) string {
	if result.Failed {
		return "failed"
	}
	if figure, ok := result.Figures[m.metric]; ok {
		return Number(figure, m.decimals)
	}
	return Absent
}

// Number writes a figure with commas between its thousands.
func Number(figure float64, decimals int) string {
	return message.NewPrinter(language.English).Sprintf(fmt.Sprintf("%%.%df", decimals), figure)
}

// WriteMarkdown writes a table whose first row is its head.
func WriteMarkdown(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 1, ' ', 0)
	for _, cells := range slices.Insert(slices.Clone(rows), 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
		fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| "))
	}
	return table.Flush()
}
