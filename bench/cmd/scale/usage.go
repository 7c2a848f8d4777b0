package main

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// memory returns a line of /proc/self/status in MiB: VmRSS is the resident memory, and VmHWM its peak.
func memory(line string) int {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), line+":")
	kib, _ := strconv.Atoi(strings.Fields(rest)[0])
	return kib >> 10
}

// watchMemory samples the resident memory until the function that it returns is called, which gives the most MiB
// in each quarter of that time.
func watchMemory() (peaks func() [4]int) {
	stop, sampled := make(chan struct{}), make(chan []int)
	go func() {
		for samples := []int(nil); ; {
			samples = append(samples, memory("VmRSS"))
			select {
			case <-time.After(20 * time.Millisecond):
			case <-stop:
				sampled <- samples
				return
			}
		}
	}()
	return func() (most [4]int) {
		close(stop)
		samples := <-sampled
		for i, mib := range samples {
			quarter := 4 * i / len(samples)
			most[quarter] = max(most[quarter], mib)
		}
		return most
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// timed returns how long do takes.
func timed(do func() error) (time.Duration, error) {
	began := time.Now()
	err := do()
	return time.Since(began), err
}

func perSecond(n int, took time.Duration) int { return int(float64(n) / took.Seconds()) }
