package main

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
)

const tomorrow = 24 * time.Hour

// waiting measures a node whose instances all wait for a timer.
func waiting(ctx context.Context, s settings) error {
	err := with(ctx, s.dir, nil, func(node *runtime.Node) error {
		took, err := timed(func() error { return placeOrders(ctx, node, s.instances, time.Now().Add(tomorrow)) })
		show(fmt.Sprintf("starting %d instances, each with a timer", s.instances), "%d a second", perSecond(s.instances, took))
		show("resident memory then, and its peak", "%d MiB, %d MiB", memory("VmRSS"), memory("VmHWM"))
		return err
	})
	if err != nil {
		return err
	}
	opening := time.Now()
	return with(ctx, s.dir, nil, func(node *runtime.Node) error {
		if _, err := node.Send(ctx, orderID(s.instances/2), touch{}); err != nil {
			return err
		}
		show("from Open to the first command's answer", "%v", time.Since(opening).Round(time.Millisecond))
		took, err := timed(func() error {
			_, err := node.List(ctx, runtime.Query{Process: "order", Status: runtime.Running})
			return err
		})
		if show("a page of 100 instances", "%v", took.Round(10*time.Microsecond)); err != nil {
			return err
		}
		const idle = 10 * time.Second
		time.Sleep(idle) // For Pebble's compactions to finish.
		before := cpuTime()
		time.Sleep(idle)
		show("CPU while idle", "%.2f%% of a core", 100*(cpuTime()-before).Seconds()/idle.Seconds())
		return expect(ctx, node, runtime.Query{Status: runtime.Running}, s.instances)
	})
}

// timers measures timers that fall due at one instant, on a node that has just been opened.
func timers(ctx context.Context, s settings) error {
	n, clock := s.instances/10, runtime.NewManualClock(time.Now())
	err := with(ctx, s.dir, clock, func(node *runtime.Node) error { return placeOrders(ctx, node, n, clock.Now().Add(tomorrow)) })
	if err != nil {
		return err
	}
	return with(ctx, s.dir, clock, func(node *runtime.Node) error {
		took, err := timed(func() error {
			clock.Advance(tomorrow)
			return node.Settle(ctx)
		})
		if err != nil {
			return err
		}
		show(fmt.Sprintf("%d timers due at one instant", n), "%d a second", perSecond(n, took))
		fired := 0
		for p := range node.Partitions() {
			for r, err := range node.Feed(ctx, journal.Position{Partition: p}) {
				if err != nil {
					return err
				} else if r.Kind == journal.TimerFired {
					fired++
				}
			}
		}
		if fired != n {
			return fmt.Errorf("wrong result: %d timers fired %d times", n, fired)
		}
		return expect(ctx, node, runtime.Query{Status: runtime.Ended}, n)
	})
}

// history compares a step on instances with short and long histories. Nothing stays in memory between
// the first steps, which each follow an Open.
func history(ctx context.Context, s settings) error {
	const steps, opens = 20_000, 20
	lengths := []int{10, 100_000}
	err := with(ctx, s.dir, nil, func(node *runtime.Node) error {
		err := placeOrders(ctx, node, 1+steps, time.Now().Add(tomorrow))
		if err == nil {
			err = submit(ctx, node, lengths[1], func(int) runtime.Input { return runtime.Command(orderID(0), touch{}) })
		}
		if err == nil {
			err = submit(ctx, node, 8*steps, func(i int) runtime.Input { return runtime.Command(orderID(1+i%steps), touch{}) })
		}
		return err
	})
	var first, later [2]time.Duration
	for round := 0; round < opens && err == nil; round++ {
		err = with(ctx, s.dir, nil, func(node *runtime.Node) error {
			// The two take turns, so that both meet the same disk. Each short one takes only ten steps more.
			for i := range steps / opens {
				for kind, id := range []string{orderID(1 + (round*steps/opens+i)/10), orderID(0)} {
					took, err := timed(func() error {
						_, err := node.Send(ctx, id, touch{})
						return err
					})
					if err != nil {
						return err
					} else if i == 0 {
						first[kind] += took / opens
					} else {
						later[kind] += took / (steps - opens)
					}
				}
			}
			return nil
		})
	}
	for kind, length := range lengths {
		show(fmt.Sprintf("a step after %d records; the first after Open", length), "%v; %v", later[kind].Round(time.Microsecond), first[kind].Round(time.Microsecond))
	}
	return err
}

// fanOut measures one instance with many tagged timers, each of which gives a step.
func fanOut(ctx context.Context, s settings) error {
	clock := runtime.NewManualClock(time.Now())
	return with(ctx, s.dir, clock, func(node *runtime.Node) error {
		for i, n := range []int{1000, 10_000, 100_000} {
			took, err := timed(func() error {
				if _, err := node.Send(ctx, orderID(i), place{clock.Now().Add(time.Second), n}); err != nil {
					return err
				}
				clock.Advance(tomorrow)
				return node.Wait(ctx, v1.Stream(orderID(i)))
			})
			if err != nil {
				return err
			}
			show(fmt.Sprintf("setting and handling %d timers of one instance", n), "%v each", (took / time.Duration(n)).Round(100*time.Nanosecond))
		}
		return nil
	})
}
