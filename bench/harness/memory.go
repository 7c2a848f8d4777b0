package harness

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const sampleEvery = 100 * time.Millisecond

// PeakMemory runs work, and returns the most resident memory that each process had meanwhile, in MiB.
func PeakMemory(pids []int, work func() error) ([]float64, error) {
	peaks := make([]float64, len(pids))
	working, done := context.WithCancel(context.Background())
	var g errgroup.Group
	g.Go(func() error {
		defer done()
		return work()
	})
	for i, pid := range pids {
		g.Go(func() error {
			for {
				mib, err := resident(pid)
				if peaks[i] = max(peaks[i], mib); err != nil || sleep(working, sampleEvery) != nil {
					return err
				}
			}
		})
	}
	err := g.Wait()
	return peaks, err
}

func resident(pid int) (mib float64, _ error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	var kib float64
	if err == nil {
		_, rest, _ := strings.Cut(string(status), "VmRSS:")
		_, err = fmt.Sscan(rest, &kib)
	}
	if err != nil {
		return 0, fmt.Errorf("the memory of process %d: %w", pid, err)
	}
	return kib / 1024, nil
}
