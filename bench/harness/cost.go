package harness

import (
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/baton/baton/bench/report"
)

// cost is what a run has used so far.
type cost struct {
	cpuSeconds, diskBytes float64
	// The allocations are those of this process.
	allocations, allocatedBytes float64
}

func costSoFar(s Settings) (cost, error) {
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	cpu, err := cpuSeconds(s.RunPID)
	if err != nil {
		return cost{}, err
	}
	disk, err := diskUse(s.DataDir)
	return cost{cpu, float64(disk), float64(heap.Mallocs), float64(heap.TotalAlloc)}, err
}

// perSaga divides the cost since an earlier one among so many sagas.
func (c cost) perSaga(earlier cost, sagas float64, inProcess bool) report.Figures {
	figures := report.Figures{
		report.CPUMicrosPerSaga: 1e6 * (c.cpuSeconds - earlier.cpuSeconds) / sagas,
		report.DiskBytesPerSaga: (c.diskBytes - earlier.diskBytes) / sagas,
	}
	if inProcess {
		figures[report.AllocationsPerSaga] = (c.allocations - earlier.allocations) / sagas
		figures[report.AllocatedBytesPerSaga] = (c.allocatedBytes - earlier.allocatedBytes) / sagas
	}
	return figures
}

// cpuSeconds adds up the user and system time of a process and all its descendants, ended ones too.
func cpuSeconds(root int) (float64, error) {
	all, err := procfs.AllProcs()
	own, children := map[int]float64{}, map[int][]int{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil { // Otherwise it has just ended.
			const ticksPerSecond = 100
			own[p.PID] = stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
			children[stat.PPID] = append(children[stat.PPID], p.PID)
		}
	}
	total := 0.0
	for tree := []int{root}; len(tree) > 0; tree = append(tree[1:], children[tree[0]]...) {
		total += own[tree[0]]
	}
	return total, err
}

// diskUse sizes dir, less the recycled write-ahead logs of PostgreSQL and SQLite.
func diskUse(dir string) (int64, error) {
	var total int64
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // A compaction has removed it meanwhile.
		case err != nil:
			return err
		case info.IsDir() && info.Name() == "pg_wal":
			return fs.SkipDir
		case !info.IsDir() && !strings.HasSuffix(path, "-wal"):
			total += info.Size()
		}
		return nil
	})
	return total, err
}
