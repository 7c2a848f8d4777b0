package report_test

import (
	"log"
	"os"

	"github.com/baton/baton/bench/report"
)

func ExampleWriteTable() {
	err := report.WriteTable(os.Stdout, []report.Result{
		{Peer: "baton", Workload: report.Saga, Figures: report.Figures{report.SagasPerSecond: 600, report.SagaMedianMillis: 4}},
		{Peer: "a", Workload: report.Saga, Figures: report.Figures{report.SagasPerSecond: 200, report.SagaMedianMillis: 3}},
		{Peer: "b", Workload: report.Saga, Figures: report.Figures{report.SagasPerSecond: 100, report.SagaMedianMillis: 2}},
		{Peer: "baton", Workload: report.Takeover, Figures: report.Figures{report.MovedPerSecond: 50}},
		{Peer: "a", Workload: report.Takeover, Failed: true},
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// | Measure              | baton | a      | b    | baton to best peer |
	// | ---                  | ---   | ---    | ---  | ---                |
	// | Sagas/s              | 600   | 200    | 100  | 3.00x              |
	// | One client, p50 (ms) | 4.00  | 3.00   | 2.00 | 0.50x              |
	// | One client, p99 (ms) | -     | -      | -    | -                  |
	// | Disk a saga (bytes)  | -     | -      | -    | -                  |
	// | Instances moved/s    | 50    | failed | -    | -                  |
}

func ExampleWriteTable_withoutBaton() {
	err := report.WriteTable(os.Stdout, []report.Result{
		{Peer: "a", Workload: report.Takeover, Figures: report.Figures{report.MovedPerSecond: 50}},
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// | Measure           | a   |
	// | ---               | --- |
	// | Instances moved/s | 50  |
}
