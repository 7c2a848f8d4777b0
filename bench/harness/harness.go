// Package harness drives one workload against one runtime, checks every answer, and prints the
// figures. Each runtime is a small program that calls [Main].
//
// The harness shares a process with what it measures, so an operation costs it a few atomic
// additions and takes no shared lock.
package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/baton/baton/bench/report"
)

// ErrWrong marks an answer or an effect that a correct runtime would not have produced.
var ErrWrong = errors.New("wrong result")

// Env is what the harness gives a runtime.
type Env struct {
	Settings
	// Calls is the outside world of the saga workload.
	Calls *Calls
	// Ledger is the outside world of the takeover workload.
	Ledger *Ledger
}

// Peer is what a runtime gives the harness. Its functions are called concurrently, and return only
// once their outcome is durable. A workload whose field is nil is skipped.
type Peer struct {
	// Saga starts an instance that stores the order, makes each of [Steps] in turn through
	// [Calls.Run], recording each durably before the next, and ends. It returns after the end.
	Saga func(ctx context.Context, order Order) error
	// RemoteCalls says that the saga's calls run in another process, where [Calls] cannot count
	// them. Saga must then check for itself that the instance has ended.
	RemoteCalls bool
	// Embedded says that the whole runtime allocates on this program's Go heap, where that can be counted.
	Embedded bool
	// Incr is the commands workload.
	Incr Incr
	// Takeover moves running instances to a new version.
	Takeover *Takeover
	// Close, if not nil, is called after the workload.
	Close func() error
}

// Open starts a runtime on an empty store, or connects to one.
type Open func(ctx context.Context, env Env) (Peer, error)

// Main runs the workload that the environment names and prints a [report.Result] as one line of
// JSON. On an error or a wrong result it prints no figures, and exits with status 1.
func Main(open Open) {
	log.SetFlags(0)
	settings, err := ReadSettings(os.Getenv)
	if err != nil {
		log.Fatal(err)
	}
	log.SetPrefix(fmt.Sprintf("%s, %s: ", settings.Peer, settings.Workload))
	figures, err := Run(context.Background(), settings, open)
	if err != nil {
		log.Fatal(err)
	}
	result := report.Result{Peer: settings.Peer, Workload: settings.Workload, Figures: figures}
	if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
		log.Fatal(err)
	}
}

// Run opens a runtime, measures one workload on it and closes it. It returns no figures if the
// runtime does not offer the workload.
func Run(ctx context.Context, settings Settings, open Open) (report.Figures, error) {
	env := Env{Settings: settings, Calls: new(Calls), Ledger: newLedger(settings)}
	peer, err := open(ctx, env)
	if err != nil {
		return nil, fmt.Errorf("open: %w", err)
	}
	var figures report.Figures
	switch {
	case settings.Workload == report.Saga && peer.Saga != nil:
		figures, err = runSagas(ctx, env, peer)
	case settings.Workload == report.Commands && peer.Incr != nil:
		figures, err = runCommands(ctx, env, peer)
	case settings.Workload == report.Takeover && peer.Takeover != nil:
		figures, err = runTakeover(ctx, env, peer.Takeover)
	default:
		log.Print("not offered")
	}
	if peer.Close != nil {
		err = errors.Join(err, peer.Close())
	}
	if err != nil {
		return nil, err
	}
	return figures, nil
}

// Await retries try for up to a minute, while a server starts, and returns its last error.
func Await(ctx context.Context, try func(ctx context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := try(ctx)
		if err == nil || sleep(ctx, 10*time.Millisecond) != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
