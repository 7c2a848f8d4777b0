// Command features times each of Baton's features through each interface that offers it, with default settings and
// fsync on, and prints a table. It checks every result, and exits non-zero on a wrong one. Linux only.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/baton/baton/bench/harness"
	"github.com/baton/baton/bench/report"
	"github.com/baton/baton/runtime/cli"
)

// group names the features that share a store.
type group string

const (
	traffic group = "traffic"
	// stored has a projection, and a store that is filled first.
	stored group = "stored"
	large  group = "large"
)

type feature struct {
	group       group
	name, title string
	// measure returns the units a second.
	measure func(context.Context, trial) (float64, error)
}

func features() []feature {
	return []feature{
		{traffic, "struct", "Commands, 100 B struct", notes(asStruct, smallText, noKey)},
		{traffic, "struct-key", "The same with a key", notes(asStruct, smallText, unique)},
		{traffic, "protobuf", "Commands, 100 B protobuf", notes(asProtobuf, smallText, noKey)},
		{traffic, "protobuf-key", "The same with a key", notes(asProtobuf, smallText, unique)},
		{large, "large-struct", "Commands, 100 KB struct", notes(asStruct, largeText, unique)},
		{large, "large-protobuf", "Commands, 100 KB protobuf", notes(asProtobuf, largeText, unique)},
		{traffic, "chain", "Chains of entity, process, entity", chains},
		{traffic, "second-key", "Instances found by a second key", secondKeys},
		{traffic, "fan-out", "Children, 100 to a parent", fanOut},
		{traffic, "timer", "Instances that wait for a timer", timers},
		{traffic, "batch", "Events, in batches of 1,000", batches},
		{traffic, "cold", "Commands to cold entities", coldEntities},
		{stored, "history", "Records read from a stream", reading(storedNotes, longHistory)},
		{stored, "list", "Instances listed", reading(storedInstances, children)},
		{stored, "rebuild", "Events folded by a rebuild", rebuilds},
		{stored, "backup", "Records backed up", backups},
		{stored, "restore", "Records restored", restores},
	}
}

// trial is one feature's turn at one door.
type trial struct {
	door
	setup    door
	dir      string
	clients  int
	duration time.Duration
}

// repeat has the clients repeat op, first to warm up, and returns the operations a second.
func (t trial) repeat(ctx context.Context, clients int, op harness.Operation) (float64, error) {
	if clients > 1 {
		if _, err := harness.Round(ctx, clients, t.duration/10, op); err != nil {
			return 0, err
		}
	}
	return harness.Round(ctx, clients, t.duration, op)
}

type run struct {
	parent   string
	port     int
	duration time.Duration
	features []feature
}

func main() {
	if g := os.Getenv(actAsBaton); g != "" {
		cli.Main(appFor(group(g)))
	}
	log.SetFlags(0)
	var r run
	flag.StringVar(&r.parent, "dir", "/var/tmp", "the `directory` whose disk is measured")
	flag.IntVar(&r.port, "port", 27240, "the first of nine loopback ports")
	flag.DurationVar(&r.duration, "duration", time.Second, "how long each cell is measured")
	only := flag.String("only", "", "run only the features whose names, as a run logs them, match this `regexp`")
	through := flag.String("through", "", "use only the interfaces that match this `regexp`: go, http, commands, cluster, nats")
	flag.Parse()
	r.features = matching(features(), *only, func(f feature) string { return f.name })

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := r.table(ctx, matching(columns(), *through, func(c column) string { return c.name })); err != nil {
		log.Fatal(err)
	}
}

func matching[T any](all []T, pattern string, name func(T) string) []T {
	chosen, err := regexp.Compile(pattern)
	if err != nil {
		log.Fatal(err)
	}
	if all = slices.DeleteFunc(all, func(item T) bool { return !chosen.MatchString(name(item)) }); len(all) == 0 {
		log.Fatalf("nothing matches %q", pattern)
	}
	return all
}

func (r run) table(ctx context.Context, columns []column) error {
	rows := [][]string{{"A second"}}
	for _, f := range r.features {
		rows = append(rows, []string{f.title})
	}
	for _, c := range columns {
		cells := map[string]string{}
		for _, g := range []group{traffic, large, stored} {
			if err := r.group(ctx, c, g, cells); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
		rows[0] = append(rows[0], c.title)
		for i, f := range r.features {
			rows[i+1] = append(rows[i+1], cells[f.name])
		}
	}
	return report.WriteMarkdown(os.Stdout, rows)
}

// group measures a group's features on new nodes, and fills in their cells.
func (r run) group(ctx context.Context, c column, g group, cells map[string]string) error {
	features := slices.DeleteFunc(slices.Clone(r.features), func(f feature) bool { return f.group != g })
	if len(features) == 0 {
		return nil
	}
	dir, err := os.MkdirTemp(r.parent, "baton-features-")
	if err != nil {
		return err
	}
	err = c.with(ctx, site{dir, r.port, g}, func(timed, setup door) error {
		if g == stored {
			if err := fillStore(ctx, setup); err != nil {
				return err
			}
		}
		for _, f := range features {
			rate, err := f.measure(ctx, trial{timed, setup, dir, c.clients, r.duration})
			if cells[f.name] = report.Number(rate, 0); errors.Is(err, errors.ErrUnsupported) {
				cells[f.name] = report.Absent
			} else if err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
			log.Printf("%s, %s: %s", c.name, f.name, cells[f.name])
		}
		return nil
	})
	return errors.Join(err, os.RemoveAll(dir))
}
