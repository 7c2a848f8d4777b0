// Command run builds the simulator, and runs seeds, each in a process of its own. It exits non-zero if one breaks a promise.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// hangTime is the real time after which a seed counts as spinning.
const hangTime = 3 * time.Minute

// report is what the simulator prints of a seed that has passed.
type report struct {
	Digest string
	Counts map[string]int
}

type runner struct {
	dir, program string
	trace        bool
	repeatEvery  uint64

	mu     sync.Mutex
	counts map[string]int
	failed []uint64
}

func main() {
	log.SetFlags(0)
	first := flag.Uint64("first", 1, "the first `seed`")
	count := flag.Uint64("seeds", 200, "how many seeds to run, beside those that have found a fault")
	only := flag.Uint64("seed", 0, "run this `seed` alone, and print what happens in it")
	repeat := flag.Uint64("repeat", 20, "run every `n`th seed twice, and demand the same history")
	workers := flag.Int("parallel", runtime.NumCPU(), "how many seeds run at once")
	flag.Parse()
	seeds := kept()
	for seed := *first; seed < *first+*count; seed++ {
		if !slices.Contains(kept(), seed) {
			seeds = append(seeds, seed)
		}
	}
	if *only != 0 {
		seeds = []uint64{*only}
	}
	dir, err := os.MkdirTemp("", "baton-sim-")
	if err != nil {
		log.Fatal(err)
	}
	r := &runner{dir: dir, program: filepath.Join(dir, "seed"), trace: *only != 0, repeatEvery: *repeat, counts: map[string]int{}}
	if err = r.build(); err == nil {
		err = r.runAll(seeds, *workers)
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func (r *runner) build() error {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	overlay, err := writeOverlay(strings.TrimSpace(string(goroot)), r.dir)
	if err != nil {
		return err
	}
	build := exec.Command("go", "build", "-tags", "faketime", "-overlay", overlay, "-o", r.program, "github.com/baton/baton/runtime/internal/sim/seed")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return build.Run()
}

func (r *runner) runAll(seeds []uint64, workers int) error {
	var all errgroup.Group
	all.SetLimit(max(workers, 1))
	began := time.Now()
	for i, seed := range seeds {
		all.Go(func() error { r.check(seed); return nil })
		if i%500 == 499 {
			fmt.Printf("%d of %d seeds begun after %v\n", i+1, len(seeds), time.Since(began).Round(time.Second))
		}
	}
	_ = all.Wait() // No task returns an error.
	for _, name := range slices.Sorted(maps.Keys(r.counts)) {
		fmt.Printf("%12d  %s\n", r.counts[name], name)
	}
	if slices.Sort(r.failed); len(r.failed) > 0 {
		return fmt.Errorf("%d of %d seeds failed: %v\nTo see one: make sim SIM='-seed %d'", len(r.failed), len(seeds), r.failed, r.failed[0])
	}
	fmt.Printf("%d seeds passed in %v\n", len(seeds), time.Since(began).Round(time.Second))
	return nil
}

func (r *runner) check(seed uint64) {
	first, err := r.run(seed)
	if err == nil && !r.trace && r.repeatEvery > 0 && seed%r.repeatEvery == 0 {
		var second report
		if second, err = r.run(seed); err == nil && second.Digest != first.Digest {
			err = fmt.Errorf("it does not repeat: its histories have the digests %s and %s", first.Digest, second.Digest)
		}
		first.Counts["seeds that repeated exactly"]++
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.failed = append(r.failed, seed)
		fmt.Printf("seed %d: %.2000v\n", seed, err)
		return
	}
	for name, n := range first.Counts {
		r.counts[name] += n
	}
}

func (r *runner) run(seed uint64) (result report, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), hangTime)
	defer cancel()
	dir, err := os.MkdirTemp(r.dir, "")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, r.program, fmt.Sprint(seed))
	cmd.Args[0], cmd.Dir, cmd.Env, cmd.Stderr = "seed", dir, []string{"GOMAXPROCS=1", "GOGC=off", "GODEBUG=memprofilerate=0", "TZ=UTC"}, &complaints
	out, err := cmd.Output()
	if trace, _ := os.ReadFile(filepath.Join(dir, "trace")); r.trace {
		fmt.Printf("%s%s", trace, &complaints)
	}
	if err != nil {
		return result, fmt.Errorf("%w\n%s", err, &complaints)
	}
	return result, json.Unmarshal(out, &result)
}
