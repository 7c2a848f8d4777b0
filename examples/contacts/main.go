// Contacts splits one address field into parts. Two versions of a projection serve side by side, and their name
// switches back and forth while clients write and read.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
)

const (
	contacts = 20_000
	clients  = 8
	switches = 20
)

func main() {
	dir, err := os.MkdirTemp("", "baton-contacts")
	if err == nil {
		err = errors.Join(run(context.Background(), dir, os.Stdout), os.RemoveAll(dir))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dir string, out io.Writer) (err error) {
	if err := fill(ctx, dir); err != nil {
		return err
	}
	node, err := runtime.Open(ctx, secondBuild(), runtime.Config{Dir: dir})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()

	load := &traffic{node: node}
	group, running := errgroup.WithContext(ctx)
	for i := range clients {
		group.Go(func() error { return load.client(running, i) })
	}
	group.Go(func() error {
		defer load.stop.Store(true)
		return upgrade(running, node, load)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	old, err := cardsV2.Get(ctx, node, id(contacts-1))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%d contacts were written with one address field. Version 2 has the last as %+v.\n"+
		"The name switched %d times under load. Version 1 answered %d reads and version 2 %d, each with the address just written.\n",
		contacts, old.Relocated, switches+1, load.reads[1].Load(), load.reads[2].Load())
	return err
}

func id(n int) string      { return fmt.Sprint("c-", n) }
func address(n int) string { return fmt.Sprintf("Dam %d, 1012 JS, Amsterdam", n) }

func fill(ctx context.Context, dir string) error {
	node, err := runtime.Open(ctx, firstBuild(), runtime.Config{Dir: dir})
	if err != nil {
		return err
	}
	moves := make([]runtime.Input, contacts)
	for i := range moves {
		moves[i] = runtime.Command(id(i), Move{address(i)})
	}
	_, err = node.Submit(ctx, moves...)
	return errors.Join(err, node.Close())
}

// upgrade waits for version 2, switches back and forth until it is sure, and retires version 1.
func upgrade(ctx context.Context, node *runtime.Node, load *traffic) error {
	if err := node.AwaitProjection(ctx, "cards", 2); err != nil {
		return err
	}
	for i := range switches + 1 {
		version := 2 - i%2
		if err := node.SwitchProjection(ctx, "cards", version); err != nil {
			return err
		}
		if err := load.write(ctx, clients, i); err != nil {
			return err
		}
	}
	return node.RetireProjection(ctx, "cards", 1)
}

// traffic is clients that move a contact, and read it back by the projection's name.
type traffic struct {
	node  *runtime.Node
	stop  atomic.Bool
	reads [3]atomic.Int64 // By version.
}

func (t *traffic) client(ctx context.Context, contact int) error {
	for house := 1; !t.stop.Load(); house++ {
		if err := t.write(ctx, contact, house); err != nil {
			return err
		}
	}
	return nil
}

func (t *traffic) write(ctx context.Context, contact, house int) error {
	receipt, err := t.node.Send(ctx, id(contact), Move{address(house)})
	if err != nil {
		return err
	}
	row, err := t.node.Row(ctx, "cards", 0, id(contact), receipt)
	if err != nil {
		return err
	}
	t.reads[row.Version].Add(1)
	got, err := lineOf(row)
	if err == nil && got != address(house) {
		return fmt.Errorf("version %d has %q for %s, who has moved to %q", row.Version, got, row.Key, address(house))
	}
	return err
}

func lineOf(row projection.Stored) (string, error) {
	if row.Version == 1 {
		card, err := messages.Decode[Card](row.Encoded)
		return card.Address, err
	}
	card, err := messages.Decode[SplitCard](row.Encoded)
	return card.Line(), err
}
