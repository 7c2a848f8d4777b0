// Package report holds what a benchmark run measured, and lays it out as tables and a chart.
package report

import "fmt"

// Metric names one measured figure.
type Metric string

// The figures that the workloads measure.
const (
	SagasPerSecond        Metric = "sagas_per_s"
	SagaMedianMillis      Metric = "saga_p50_ms"
	SagaTailMillis        Metric = "saga_p99_ms"
	DiskBytesPerSaga      Metric = "disk_bytes_per_saga"
	ArrivalsPerSecond     Metric = "arrivals_per_s"
	PacedMedianMillis     Metric = "paced_p50_ms"
	PacedTailMillis       Metric = "paced_p99_ms"
	CPUMicrosPerSaga      Metric = "cpu_us_per_saga"
	AllocationsPerSaga    Metric = "allocations_per_saga"
	AllocatedBytesPerSaga Metric = "allocated_bytes_per_saga"
	CommandsPerSecond     Metric = "commands_per_s"
	HotKeyPerSecond       Metric = "hot_key_per_s"
	MovedPerSecond        Metric = "moved_per_s"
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

// find returns a peer's result for a workload, or the zero Result.
func find(results []Result, peer string, workload Workload) Result {
	for _, result := range results {
		if result.Peer == peer && result.Workload == workload {
			return result
		}
	}
	return Result{}
}
