package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

// rollout moves every instance on an otherwise idle node, and watches the memory.
func rollout(ctx context.Context, s settings) error {
	return with(ctx, s.dir, nil, func(node *runtime.Node) error {
		if err := placeOrders(ctx, node, s.instances, time.Now().Add(tomorrow)); err != nil {
			return err
		}
		took, err := timed(func() error {
			summary, err := takeover.Summarize(node.Preview(ctx, plan, takeover.Options{}))
			if err == nil && summary.Moves != s.instances {
				return fmt.Errorf("wrong result: the preview says %+v", summary)
			}
			return err
		})
		if err != nil {
			return err
		}
		show(fmt.Sprintf("a preview of %d instances", s.instances), "%d a second", perSecond(s.instances, took))
		began := time.Now()
		r, err := node.Rollout(ctx, plan, takeover.Options{})
		var peaks [4]int
		for p := (runtime.Progress{Status: runtime.RolloutRunning}); err == nil && p.Status == runtime.RolloutRunning; time.Sleep(50 * time.Millisecond) {
			p, err = r.Progress(ctx)
			quarter := min(4*p.Moved/s.instances, 3)
			peaks[quarter] = max(peaks[quarter], memory("VmRSS"))
		}
		if err != nil {
			return err
		}
		show("moving them", "%d a second", perSecond(s.instances, time.Since(began)))
		show("peak resident memory in each quarter of the move", "%d MiB", peaks)
		return expect(ctx, node, runtime.Query{Process: "order", Version: 2, Status: runtime.Running}, s.instances)
	})
}

// pace measures what a rollout at its default pace does to other traffic. Spells with and without it take
// turns, so that both meet the same disk and the same compactions.
func pace(ctx context.Context, s settings) error {
	return with(ctx, s.dir, nil, func(node *runtime.Node) error {
		if err := placeOrders(ctx, node, s.instances, time.Now().Add(tomorrow)); err != nil {
			return err
		}
		time.Sleep(10 * time.Second) // For Pebble's compactions to finish.
		r, err := node.Rollout(ctx, plan, takeover.Options{})
		if err != nil {
			return err
		}
		for _, clients := range []int{1, 16, 256} {
			if err := paceWith(ctx, node, r, clients); err != nil {
				return err
			}
		}
		return nil
	})
}

func paceWith(ctx context.Context, node *runtime.Node, r *runtime.Rollout, clients int) error {
	const spells, spell = 8, 2 * time.Second
	var alone, beside []time.Duration
	err := r.Pause(ctx)
	before, _ := r.Progress(ctx)
	for i := 0; i < spells && err == nil; i++ {
		err = errors.Join(traffic(ctx, node, clients, spell, &alone), r.Resume(ctx), traffic(ctx, node, clients, spell, &beside), r.Pause(ctx))
	}
	if err != nil {
		return err
	}
	after, err := r.Progress(ctx)
	if err == nil && after.Left == 0 {
		return errors.New("the rollout ended before the measurement did: use more instances")
	}
	show(fmt.Sprintf("%d clients' p99 without and with a rollout; its pace", clients), "%v, %v (%.2f times); %d a second",
		p99(alone), p99(beside), p99(beside).Seconds()/p99(alone).Seconds(), perSecond(after.Moved-before.Moved, spells*spell))
	return err
}

// traffic adds the latencies of clients that send commands to 1,000 counters, each as fast as it is answered.
func traffic(ctx context.Context, node *runtime.Node, clients int, spell time.Duration, latencies *[]time.Duration) error {
	var group errgroup.Group
	each, end := make([][]time.Duration, clients), time.Now().Add(spell)
	for c := range clients {
		group.Go(func() error {
			for i := c; time.Now().Before(end); i += 7 {
				took, err := timed(func() error {
					_, err := node.Send(ctx, strconv.Itoa(i%1000), counter.Add{By: 1})
					return err
				})
				if each[c] = append(each[c], took); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	*latencies = slices.Concat(append(each, *latencies)...)
	return err
}

func p99(latencies []time.Duration) time.Duration {
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100].Round(time.Microsecond)
}
