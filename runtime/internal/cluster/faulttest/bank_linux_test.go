package faulttest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/internal/cluster/faulttest/testdata/app"
)

const accounts, openingCents = 16, 5000

// bank is transfers between a load's own accounts, while rollouts hand them to and fro between two versions.
type bank struct {
	*load
	stop    context.CancelFunc
	workers sync.WaitGroup
	// transfers is those that were acknowledged, and handoffs how many the rollouts have made.
	transfers map[string]app.Move
	handoffs  int
}

func openBank(l *load, seed uint64) *bank {
	open, stop := context.WithCancel(l.ctx)
	b := &bank{load: l, stop: stop, transfers: map[string]app.Move{}}
	for i := range accounts {
		require.True(l.tb, l.send(b.account(i), app.Book{For: "opening", Cents: openingCents}))
	}
	b.spawn(func() { b.transfer(open, rand.New(rand.NewPCG(seed, 0))) })
	b.spawn(func() { b.handOver(open) })
	return b
}

// spawn has the load wait for a worker too, in case the test fails before close.
func (b *bank) spawn(work func()) {
	b.workers.Add(1)
	b.writers.Go(func() {
		defer b.workers.Done()
		work()
	})
}

func (b *bank) account(i int) string { return fmt.Sprint(b.name, "-account-", i) }

func (b *bank) transfer(open context.Context, random *rand.Rand) {
	for n := 0; open.Err() == nil && b.next(); {
		for range 3 {
			n++
			id := fmt.Sprint(b.name, "-transfer-", n)
			move := app.Move{From: b.account(random.IntN(accounts)), To: b.account(random.IntN(accounts)), Cents: 1 + random.IntN(999), Millis: random.IntN(3000)}
			if b.send(id, move) {
				b.transfers[id] = move
			}
		}
	}
}

func (b *bank) handOver(open context.Context) {
	for n, plan := 0, (api.Plan{Process: app.Transfer, From: 1, To: 2}); open.Err() == nil; n, plan.From, plan.To = n+1, plan.To, plan.From {
		var rollout api.Rollout
		for _, step := range []func() error{
			func() error {
				_, err := b.via.Promote(b.ctx, app.Transfer, api.Promotion{Version: plan.To})
				return err
			},
			func() (err error) {
				rollout, err = b.via.StartRollout(b.ctx, plan, api.Scope{}, client.IdempotencyKey(fmt.Sprint(b.name, "-rollout-", n)))
				return err
			},
			func() error {
				done, err := b.via.WaitRollout(b.ctx, rollout.ID)
				b.handoffs += done.Moved
				return err
			},
		} {
			if !b.insist(step) {
				return
			}
		}
		select {
		case <-time.After(2 * time.Second):
		case <-open.Done():
		}
	}
}

// closeBank lets the transfers end, and requires the accounts to have all the money, and each transfer's two bookings or none.
func (c *cluster) closeBank(b *bank) {
	b.stop()
	b.workers.Wait()
	c.await("the transfers to end", func() error {
		ended, err := c.any.Count(c.ctx, client.Query{Process: app.Transfer, Status: "ended"})
		if began, _ := c.any.Count(c.ctx, client.Query{Process: app.Transfer}); err == nil && ended != began {
			return fmt.Errorf("%d of %d have", ended, began)
		}
		return err
	})
	total, booked := 0, map[string]map[booking]int{}
	for i := range accounts {
		total += c.readAccount(b.account(i), booked)
	}
	require.Equal(c.tb, accounts*openingCents, total, "the money in all accounts")
	delete(booked, "opening")
	require.NotEmpty(c.tb, booked)
	for id, bookings := range booked {
		move := b.transfers[id]
		require.Equal(c.tb, map[booking]int{{move.From, -move.Cents}: 1, {move.To, move.Cents}: 1}, bookings, id)
	}
	for id := range b.transfers {
		if booked[id] == nil { // Its debit was rejected.
			in, err := c.any.Inspect(c.ctx, api.Stream{Name: app.Transfer, ID: id})
			require.NoError(c.tb, err, "an acknowledged transfer")
			require.EqualValues(c.tb, "ended", in.Status, id)
		}
	}
}

type booking struct {
	account string
	cents   int
}

// readAccount counts an account's bookings by what they were for, and returns its balance.
func (c *cluster) readAccount(id string, booked map[string]map[booking]int) (cents int) {
	stream := api.Stream{Name: app.Account, ID: id}
	for record, err := range c.any.Forward(c.ctx, stream, 0) {
		require.NoError(c.tb, err)
		e, err := client.Decode[app.Booked](record.Message)
		require.NoError(c.tb, err)
		if booked[e.For] == nil {
			booked[e.For] = map[booking]int{}
		}
		booked[e.For][booking{id, e.Cents}]++
		cents += e.Cents
		require.GreaterOrEqual(c.tb, cents, 0, "%s is overdrawn at %d", id, record.Seq)
	}
	entity, err := c.any.Entity(c.ctx, stream)
	require.NoError(c.tb, err)
	require.JSONEq(c.tb, fmt.Sprintf(`{"Cents":%d}`, cents), string(entity.State), id)
	return cents
}
