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

func ExampleWriteTable_cluster() {
	err := report.WriteTable(os.Stdout, []report.Result{
		{Peer: "baton-cluster", Workload: report.Commands, Figures: report.Figures{
			report.CommandsPerSecond: 600, report.FirstThirdMiB(1): 90, report.LastThirdMiB(1): 95,
		}},
		{Peer: "restate", Workload: report.Commands, Figures: report.Figures{report.CommandsPerSecond: 200}},
		{Peer: "a", Workload: report.Commands, Figures: report.Figures{report.CommandsPerSecond: 300}},
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// | Measure                                       | baton-cluster | restate | a   | baton-cluster to restate |
	// | ---                                           | ---           | ---     | --- | ---                      |
	// | Commands/s, 1,000 keys                        | 600           | 200     | 300 | 3.00x                    |
	// | Commands/s, one hot key                       | -             | -       | -   | -                        |
	// | Commands, node 1, peak MiB in the first third | 90            | -       | -   | -                        |
	// | Commands, node 1, peak MiB in the last third  | 95            | -       | -   | -                        |
}
