// Command scale measures one node with default settings and fsync on, at sizes that the peers are not run at.
// It checks every result, and exits non-zero on a wrong one. Linux only.
//
// Each scenario runs in a process of its own, so that its memory is its own.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime/pprof"
	"slices"
	"time"
)

type scenario struct {
	name string
	run  func(context.Context, settings) error
}

type settings struct {
	// dir is the scenario's own, in parent.
	dir, parent string
	instances   int

	load              string
	duration, fillFor time.Duration
}

func main() {
	scenarios := []scenario{
		{"waiting", waiting}, {"timers", timers}, {"history", history}, {"fan-out", fanOut}, {"rollout", rollout}, {"pace", pace},
		{"rebuild", rebuild}, {"entity", longEntity},
	}
	log.SetFlags(0)
	var set settings
	flag.StringVar(&set.parent, "dir", "/var/tmp", "the `directory` whose disk is measured")
	flag.IntVar(&set.instances, "instances", 1_000_000, "how many instances wait or move; a tenth as many timers fire; growth stores a tenth and ten times as many")
	flag.StringVar(&set.load, "load", "", "run only this one of growth's `loads`: sagas, hot or cold")
	flag.DurationVar(&set.duration, "duration", 20*time.Second, "how long each of growth's loads is measured")
	flag.DurationVar(&set.fillFor, "fill-for", 24*time.Hour, "stop filling growth's stores after this long; the next run goes on")
	only := flag.String("only", "", "run one `scenario`: growth, or one by the name that a full run prints")
	profile := flag.String("cpuprofile", "", "with -only, write a CPU profile to this `file`")
	flag.Parse()

	if *only == "" {
		for _, s := range scenarios {
			fmt.Println(s.name)
			if err := again(os.Stdout, "-only", s.name); err != nil {
				log.Fatalf("%s: %v", s.name, err)
			}
		}
		return
	}
	scenarios = append(scenarios, scenario{"growth", growth}, scenario{"load", oneLoad})
	i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == *only })
	if i < 0 {
		log.Fatalf("there is no scenario %q", *only)
	}
	var err error
	if set.dir, err = os.MkdirTemp(set.parent, "baton-scale-"); err != nil {
		log.Fatal(err)
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			log.Fatal(err)
		}
		defer pprof.StopCPUProfile()
	}
	if err := errors.Join(scenarios[i].run(context.Background(), set), os.RemoveAll(set.dir)); err != nil {
		log.Fatal(err)
	}
}

// again runs this program with its flags, and some more that override them.
func again(out io.Writer, flags ...string) error {
	child := exec.Command(os.Args[0], slices.Concat(os.Args[1:], flags)...)
	child.Stdout, child.Stderr = out, os.Stderr
	return child.Run()
}

func show(what, format string, args ...any) {
	fmt.Printf("  %-58s %s\n", what, fmt.Sprintf(format, args...))
}
