// Command slowsync runs a program as if on a slower disk: each fsync and fdatasync of it and of its children
// waits, and is then carried out as usual. Several can wait at once. Other system calls are not stopped,
// as they would be under strace. It needs Linux 5.19.
//
//	slowsync 2ms PROGRAM [ARGUMENT]...
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"time"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("slowsync: ")
	if len(os.Args) < 3 {
		log.Fatal("usage: slowsync DELAY PROGRAM [ARGUMENT]...")
	}
	delay, err := time.ParseDuration(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	runtime.GOMAXPROCS(4) // Three goroutines block in system calls, and must not wait for each other.
	program := exec.Command(os.Args[2], os.Args[3:]...)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	syncs, err := startWatched(program)
	if err != nil {
		log.Fatal(err)
	}
	var held tally
	go func() { log.Fatal(hold(syncs, delay, &held)) }()
	err = program.Wait()
	log.Print(&held)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		log.Fatal(err)
	}
}

type tally struct{ calls, nanos atomic.Int64 }

func (t *tally) String() string {
	mean := time.Duration(t.nanos.Load() / max(t.calls.Load(), 1))
	return fmt.Sprintf("%d syncs waited %v on average", t.calls.Load(), mean.Round(time.Microsecond))
}

// hold lets each call go on after the delay. It returns only on an error.
func hold(syncs listener, delay time.Duration, held *tally) error {
	type call struct {
		id   uint64
		came time.Time
	}
	waiting, failed := make(chan call, 4096), make(chan error, 2)
	go func() {
		for {
			id, err := syncs.receive()
			if err != nil {
				failed <- err
				return
			}
			waiting <- call{id, time.Now()}
		}
	}()
	go func() {
		for c := range waiting {
			sleepUntil(c.came.Add(delay))
			held.calls.Add(1)
			held.nanos.Add(int64(time.Since(c.came)))
			if err := syncs.release(c.id); err != nil {
				failed <- err
				return
			}
		}
	}()
	return <-failed
}
