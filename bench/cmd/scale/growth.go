package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/baton/baton/bench/harness"
	"github.com/baton/baton/bench/report"
	"github.com/baton/baton/runtime"
)

// load is a kind of traffic on a grown store. Commands go to a random one of spread instances.
type load struct {
	name, title string
	spread      func(grown) int
}

func loads() []load {
	return []load{
		{"sagas", "Sagas", nil},
		{"hot", "Commands to 1,000 instances", func(g grown) int { return min(1000, g.instances) }},
		{"cold", "Commands to any instance", func(g grown) int { return g.instances }},
	}
}

// loaded is what a load measured.
type loaded struct{ PerSecond, PeakMiB float64 }

// growth compares a store with one a hundred times its size. Each figure is from a process and a copy of its own.
func growth(ctx context.Context, s settings) error {
	small, large := grown{s.parent, max(s.instances/10, 1)}, grown{s.parent, 10 * s.instances}
	until := time.Now().Add(s.fillFor)
	for _, g := range []grown{small, large} {
		if full, err := g.fill(ctx, until); err != nil || !full {
			return err
		}
	}
	stored := func(g grown) string { return report.Number(float64(g.instances), 0) + " stored" }
	rows := [][]string{{"A second", stored(small), stored(large), "Ratio", "Peak MiB"}}
	for _, l := range loads() {
		if s.load != "" && s.load != l.name {
			continue
		}
		var got [2]loaded
		for i, g := range []grown{small, large} {
			var out bytes.Buffer
			if err := again(&out, "-only", "load", "-load", l.name, "-instances", strconv.Itoa(g.instances)); err != nil {
				return err
			}
			if err := json.Unmarshal(out.Bytes(), &got[i]); err != nil {
				return err
			}
		}
		rows = append(rows, []string{
			l.title, report.Number(got[0].PerSecond, 0), report.Number(got[1].PerSecond, 0),
			fmt.Sprintf("%.0f%%", 100*got[1].PerSecond/got[0].PerSecond), fmt.Sprintf("%.0f, %.0f", got[0].PeakMiB, got[1].PeakMiB),
		})
	}
	return report.WriteMarkdown(os.Stdout, rows)
}

// oneLoad prints one of growth's figures, from the store of s.instances.
func oneLoad(ctx context.Context, s settings) error {
	g, calls := grown{s.parent, s.instances}, new(harness.Calls)
	if err := g.copyTo(s.dir); err != nil {
		return err
	}
	for _, l := range loads() {
		if l.name == s.load {
			return withPurchases(ctx, s.dir, calls, func(node *runtime.Node) error { return l.run(ctx, node, g, calls, s.duration) })
		}
	}
	return fmt.Errorf("there is no load %q", s.load)
}

func (l load) run(ctx context.Context, node *runtime.Node, g grown, calls *harness.Calls, d time.Duration) error {
	const clients = 256
	var sagas atomic.Int64
	op := func(ctx context.Context) (err error) {
		if l.spread == nil {
			_, err = node.Send(ctx, g.id(g.instances+int(sagas.Add(1))), buy{harness.Payload()}, runtime.UntilEnded())
			return err
		}
		spread := l.spread(g)
		id := g.id(rand.N(spread) * (g.instances / spread))
		_, err = node.Send(ctx, id, visit{customerOf(id)})
		return err
	}
	if _, err := harness.Round(ctx, clients, d/5, op); err != nil { // Warm up.
		return err
	}
	rate, err := harness.Round(ctx, clients, d, op)
	got := loaded{rate, float64(memory("VmHWM"))}
	err = cmp.Or(err, calls.Check(sagas.Load()),
		expect(ctx, node, runtime.Query{Status: runtime.Ended}, int(sagas.Load())), expect(ctx, node, runtime.Query{Status: runtime.Running}, g.instances))
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(got)
}
