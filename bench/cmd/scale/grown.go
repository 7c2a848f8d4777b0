package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/baton/baton/bench/harness"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

type (
	// save starts a purchase that waits, and buy one that is a saga. Both are one process, so that their keys mingle.
	save struct{ Payload string }
	buy  save
	// visit is a command to a saved purchase.
	visit struct{ Customer string }

	purchaseState struct {
		Customer string
		Steps    int
	}
)

func (save) MessageName() string  { return "purchase.Save" }
func (buy) MessageName() string   { return "purchase.Buy" }
func (visit) MessageName() string { return "purchase.Visit" }

var (
	service  = process.NewCall[harness.Step, string]("purchase.service", process.Retry{})
	purchase = process.Define("purchase", 1,
		process.StartOnCommand(func(s *purchaseState, step *process.Step, _ save) error {
			s.Customer = customerOf(step.ID())
			deadline.Start(step, 365*tomorrow)
			return nil
		}),
		process.OnTimer(deadline, func(_ *purchaseState, step *process.Step) { step.End() }),
		process.OnCommand(func(s *purchaseState, _ *process.Step, c visit) error {
			if s.Steps++; s.Customer != c.Customer {
				return fmt.Errorf("%w: the purchase is that of %s", harness.ErrWrong, s.Customer)
			}
			return nil
		}),
		process.StartOnCommand(func(_ *purchaseState, step *process.Step, _ buy) error {
			service.Start(step, harness.Reserve)
			return nil
		}),
		process.OnCall(service, func(s *purchaseState, step *process.Step, _ string, err error) {
			if s.Steps++; err != nil {
				step.Fail(err)
			} else if harness.Step(s.Steps) > harness.Ship {
				step.End()
			} else {
				service.Start(step, harness.Step(s.Steps))
			}
		}),
	)
)

func customerOf(id string) string { return id[len(id)-8:] }

// grown is a store of so many saved purchases, which is kept between runs.
type grown struct {
	parent    string
	instances int
}

func (g grown) dir() string { return filepath.Join(g.parent, "baton-grown-"+strconv.Itoa(g.instances)) }

// id is 32 hex digits, spread over the key space like a UUID's. The first nine tenths of a store's ascend, which fills
// it faster. The rest come in no order, and leave the upper levels of its tree as full as real traffic would.
func (g grown) id(n int) string {
	high, ordered := uint64(n)*0x9e3779b97f4a7c15, uint64(g.instances-g.instances/10)
	if step := ^uint64(0) / ordered; uint64(n) < ordered {
		high = uint64(n)*step + high%step
	}
	return fmt.Sprintf("%016x%016x", high, uint64(n)*0xd1342543de82ef95)
}

func withPurchases(ctx context.Context, dir string, calls *harness.Calls, do func(*runtime.Node) error) error {
	bound := service.Bind(func(_ context.Context, _ process.Attempt, step harness.Step) (string, error) {
		return calls.Run(step), nil
	})
	return withApp(ctx, runtime.App{purchase}, runtime.Config{Dir: dir, Calls: []process.Binding{bound}}, do)
}

// fill goes on from what the store has, until it is full or the time is up.
func (g grown) fill(ctx context.Context, until time.Time) (full bool, err error) {
	err = withPurchases(ctx, g.dir(), nil, func(node *runtime.Node) error {
		const piece = 10_000
		stored, err := node.Count(ctx, runtime.Query{})
		// A fill that was killed may have stored a part of its last piece.
		for stored -= stored % piece; err == nil && stored < g.instances && time.Now().Before(until); stored += piece {
			inputs := make([]runtime.Input, min(piece, g.instances-stored))
			for i := range inputs {
				inputs[i] = runtime.Command(g.id(stored+i), save{harness.Payload()})
			}
			if _, err = node.Submit(ctx, inputs...); errors.Is(err, process.ErrStarted) {
				err = nil
			}
		}
		if full = stored >= g.instances; err != nil {
			return err
		} else if !full {
			show(g.dir(), "%d instances so far", stored)
			return nil
		}
		return errors.Join(expect(ctx, node, runtime.Query{Status: runtime.Running}, g.instances), g.settle())
	})
	return full, err
}

// settle waits until Pebble has done the compactions that the fill has outrun, and so makes no more files.
func (g grown) settle() error {
	var before time.Time
	for {
		info, err := os.Stat(filepath.Join(g.dir(), "journal"))
		if err != nil || info.ModTime().Equal(before) {
			return err
		}
		before = info.ModTime()
		time.Sleep(3 * time.Second)
	}
}

// copyTo makes a store that can be changed. Pebble never changes a table's file, so those are only linked.
func (g grown) copyTo(dir string) error {
	return fs.WalkDir(os.DirFS(g.dir()), ".", func(name string, entry fs.DirEntry, err error) error {
		from, to := filepath.Join(g.dir(), name), filepath.Join(dir, name)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(to, 0o700)
		case filepath.Ext(name) == ".sst":
			return os.Link(from, to)
		}
		data, err := os.ReadFile(from)
		return errors.Join(err, os.WriteFile(to, data, 0o600))
	})
}
