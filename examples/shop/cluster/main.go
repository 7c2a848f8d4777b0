// Cluster starts three local nodes, kills the one that owns an order, and finishes the order on the others.
// What it prints is read back from the nodes. It fails if anything is lost or repeated.
//
// With arguments it is the shop's command line, which is how it starts its nodes.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/examples/shop/payment"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/cli"
	"github.com/baton/baton/runtime/client"
)

const orderID = "order-1"

func main() {
	if len(os.Args) > 1 {
		cli.Main(shop.App, shop.Calls()...)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

type demo struct {
	*site
	out io.Writer
	// client knows all three nodes.
	client      *client.Client
	order, till api.Stream
	// before is the order as it was when victim, its owner, was killed.
	before    api.Instance
	partition int
	victim    *node
}

func run(ctx context.Context, out io.Writer) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	d := &demo{out: out, order: api.Stream{Name: "payment", ID: orderID}, till: api.Stream{Name: "till", ID: orderID}}
	if d.site, err = newSite(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.remove()) }()
	if d.client, err = client.New(d.urls(), client.Options{}); err != nil {
		return err
	}
	defer d.client.Close()
	for _, act := range []func(context.Context) error{d.found, d.place, d.crash, d.finish, d.rejoin} {
		if err := act(ctx); err != nil {
			return fmt.Errorf("%w%s", err, d.lastWords())
		}
	}
	return nil
}

func (d *demo) say(format string, args ...any) { fmt.Fprintf(d.out, format+"\n", args...) }

// until asks again and again until there is no error, and returns the last one if ctx ends first.
func until(ctx context.Context, ask func() error) error {
	for err := ask(); err != nil; err = ask() {
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

// settle waits until every node is up, and every partition is with its preferred owner.
func (d *demo) settle(ctx context.Context) (status api.Cluster, _ error) {
	err := until(ctx, func() (err error) {
		if status, err = d.client.Cluster(ctx); err != nil {
			return err
		}
		if slices.ContainsFunc(status.Members, func(m api.Member) bool { return !m.Up || !m.Started }) ||
			slices.ContainsFunc(status.Partitions, func(p api.Partition) bool { return p.Owner != p.Placed[0] || len(p.Ready) < len(p.Placed) }) {
			return errors.New("the cluster has not settled")
		}
		return nil
	})
	return status, err
}

func (d *demo) found(ctx context.Context) error {
	d.say("Starting three nodes, each a process with its own directory.")
	for _, n := range d.nodes {
		if err := d.start(n); err != nil {
			return err
		}
	}
	status, err := d.settle(ctx)
	for _, m := range status.Members {
		d.say("  %s at %s owns %d partitions.", m.Name, d.named(m.Name).url(), m.Owns)
	}
	return err
}

func (d *demo) named(name string) *node {
	return d.nodes[slices.IndexFunc(d.nodes, func(n *node) bool { return n.name == name })]
}

func (d *demo) add(ctx context.Context, item int64) error {
	_, err := d.client.Publish(ctx, d.till, payment.ItemAdded{Order: orderID, Item: item}, client.IdempotencyKey(fmt.Sprint("item-", item)))
	return err
}

func (d *demo) place(ctx context.Context) error {
	if _, err := d.client.Publish(ctx, d.till, payment.Placed{Order: orderID, WithinMS: time.Hour.Milliseconds()}); err != nil {
		return err
	} else if err := d.add(ctx, 1); err != nil {
		return err
	}
	err := until(ctx, func() (err error) {
		if d.before, err = d.client.Inspect(ctx, d.order); err != nil {
			return err
		}
		return expect("the order", string(d.before.State), `{"basket":{"items":[1]}}`)
	})
	if err != nil {
		return err
	}
	for r, err := range d.client.Forward(ctx, d.order, 0) {
		if d.partition = r.Partition; err != nil {
			return err
		}
	}
	d.say("\n%s waits for its payment, with the state %s.", orderID, d.before.State)
	return nil
}

func (d *demo) crash(ctx context.Context) error {
	status, err := d.settle(ctx)
	if err != nil {
		return err
	}
	d.victim = d.named(status.Partitions[d.partition].Owner)
	d.say("It is in partition %d, which %s owns.\n\nkill -9 %d (%[2]s)", d.partition, d.victim.name, d.victim.process.Process.Pid)
	if err := d.victim.kill(); err != nil {
		return err
	}
	killed := time.Now()
	after, err := d.client.Inspect(ctx, d.order)
	if err != nil {
		return err
	}
	took := time.Since(killed)
	if status, err = d.client.Cluster(ctx); err != nil {
		return err
	} else if err := expect("the order after the kill", summary(after), summary(d.before)); err != nil {
		return err
	}
	d.say("After %.1f s, %s has the order, with the same state and deadline.", took.Seconds(), status.Partitions[d.partition].Owner)
	return nil
}

func summary(in api.Instance) string {
	return fmt.Sprint(in.Status, in.Seq, string(in.State), in.Timers)
}

func (d *demo) finish(ctx context.Context) error {
	if err := errors.Join(d.add(ctx, 1), d.add(ctx, 2)); err != nil {
		return err
	} else if _, err := d.client.Publish(ctx, d.till, payment.Paid{Order: orderID}); err != nil {
		return err
	}
	d.say("Item 1 is sent again under its key, item 2 is added, and the order is paid.")
	ended, err := d.client.Wait(ctx, d.order)
	if err != nil {
		return err
	}
	d.say("It ends with the state %s.", ended.State)
	_, err = client.Await[counter.Added](ctx, d.client, api.Stream{Name: "counter", ID: "shipped-" + orderID}, 0)
	return errors.Join(err, ended.Failure.Err(), expect("the ended order", string(ended.State), `{"basket":{"items":[1,2]}}`))
}

func (d *demo) rejoin(ctx context.Context) error {
	if err := d.start(d.victim); err != nil {
		return err
	}
	status, err := d.settle(ctx)
	if err != nil {
		return err
	}
	d.say("\n%s is started again and catches up. Partition %d is with %s.", d.victim.name, d.partition, status.Partitions[d.partition].Owner)
	var names []string
	for _, n := range d.nodes {
		if err := checkShipped(ctx, n); err != nil {
			return err
		}
		names = append(names, n.name)
	}
	d.say("Nothing was lost or repeated: %s each say that the order shipped once.", strings.Join(names, ", "))
	return nil
}

func checkShipped(ctx context.Context, n *node) error {
	c, err := client.New(n.url(), client.Options{})
	if err != nil {
		return err
	}
	defer c.Close()
	shipped, err := c.Entity(ctx, api.Stream{Name: "counter", ID: "shipped-" + orderID})
	if err != nil {
		return err
	}
	return expect("the count of shipments on "+n.name, string(shipped.State), `{"total":1}`)
}

func expect(what, got, want string) error {
	if got != want {
		return fmt.Errorf("%s is %s, not %s", what, got, want)
	}
	return nil
}
