package report_test

import (
	"encoding/xml"
	"log"
	"os"
	"slices"
	"testing"

	"github.com/baton/baton/bench/report"
)

func results() []report.Result {
	saga := func(peer string, perSecond, median float64) report.Result {
		return report.Result{Peer: peer, Workload: report.Saga, Figures: report.Figures{report.SagasPerSecond: perSecond, report.SagaMedianMillis: median}}
	}
	return []report.Result{
		saga("baton-embedded", 6000, 1), saga("baton-http", 3000, 0.5), saga("restate", 1000, 4), saga("other", 2000, 2),
		{Peer: "baton-embedded", Workload: report.Takeover, Figures: report.Figures{report.MovedPerSecond: 50}},
		{Peer: "restate", Workload: report.Takeover, Failed: true},
	}
}

func ExampleWriteTables() {
	if err := report.WriteTables(os.Stdout, results()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// | Measure                  | baton-embedded | baton-http | restate | other |
	// | ---                      | ---            | ---        | ---     | ---   |
	// | Sagas a second           | 6,000          | 3,000      | 1,000   | 2,000 |
	// | One client, p50 (ms)     | 1.00           | 0.50       | 4.00    | 2.00  |
	// | Instances moved a second | 50             | -          | failed  | -     |
	//
	// | Measure                     | Baton | Peer  | Which   | Ratio     |
	// | ---                         | ---   | ---   | ---     | ---       |
	// | Sagas a second, embedded    | 6,000 | 2,000 | other   | 3.0 times |
	// | Sagas a second, over HTTP   | 3,000 | 1,000 | restate | 3.0 times |
	// | One client's saga, p50 (ms) | 1.00  | 2.00  | other   | 50% of it |
}

func ExampleWriteTables_memory() {
	err := report.WriteTables(os.Stdout, []report.Result{
		{Peer: "baton-cluster", Workload: report.Commands, Figures: report.Figures{report.FirstThirdMiB(1): 90, report.LastThirdMiB(1): 95}},
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// | Measure                                       | baton-cluster |
	// | ---                                           | ---           |
	// | Commands, node 1, peak MiB in the first third | 90            |
	// | Commands, node 1, peak MiB in the last third  | 95            |
}

func TestTheChartsBarsAreInProportion(t *testing.T) {
	var chart struct {
		Bars []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal(report.Chart(results()), &chart); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, bar := range chart.Bars {
		got = append(got, bar.Width)
	}
	if want := []string{"100%", "330", "110", "330", "110", "165", "330"}; !slices.Equal(got, want) {
		t.Fatalf("the widths are %v, want %v", got, want)
	}
}
