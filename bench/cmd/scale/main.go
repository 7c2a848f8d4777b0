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
	"log"
	"os"
	"os/exec"
	"runtime/pprof"
	"slices"
)

type scenario struct {
	name string
	run  func(context.Context, settings) error
}

type settings struct {
	dir       string
	instances int
}

func main() {
	scenarios := []scenario{
		{"waiting", waiting}, {"timers", timers}, {"history", history}, {"fan-out", fanOut}, {"rollout", rollout}, {"pace", pace},
		{"rebuild", rebuild}, {"entity", longEntity},
	}
	log.SetFlags(0)
	parent := flag.String("dir", "/var/tmp", "the `directory` whose disk is measured")
	instances := flag.Int("instances", 1_000_000, "how many instances wait or move; a tenth as many timers fire")
	only := flag.String("only", "", "run one `scenario`, by the name that a full run prints")
	profile := flag.String("cpuprofile", "", "with -only, write a CPU profile to this `file`")
	flag.Parse()

	if *only == "" {
		for _, s := range scenarios {
			child := exec.Command(os.Args[0], append([]string{"-only", s.name}, os.Args[1:]...)...)
			child.Stdout, child.Stderr = os.Stdout, os.Stderr
			if err := child.Run(); err != nil {
				log.Fatalf("%s: %v", s.name, err)
			}
		}
		return
	}
	i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == *only })
	if i < 0 {
		log.Fatalf("there is no scenario %q", *only)
	}
	dir, err := os.MkdirTemp(*parent, "baton-scale-")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(*only)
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
	if err := errors.Join(scenarios[i].run(context.Background(), settings{dir, *instances}), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func show(what, format string, args ...any) {
	fmt.Printf("  %-58s %s\n", what, fmt.Sprintf(format, args...))
}
