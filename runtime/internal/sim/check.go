package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
)

// check finishes the deploy, demands that all work ends, and holds the store against what the clients saw.
func (w *world) check(ctx context.Context) error {
	for _, m := range w.machines {
		m.skew = w.furthest // A timer that a fast clock has set is due only then.
		if err := w.until("the nodes to be up", w.allUp); err != nil {
			return err
		}
		if !slices.ContainsFunc(m.life.App(), func(d messages.Definition) bool { return d == v2 }) {
			m.upgraded = true
			m.life.restart()
		}
	}
	if err := w.until("the nodes to be up", w.allUp); err != nil {
		return err
	}
	n := w.anyUp().Node
	var live int
	err := w.until("the transfers to end", func() bool {
		ended, err := n.Count(ctx, runtime.Query{Process: "transfer", Status: runtime.Ended})
		live = len(w.history.transfers) - ended
		return err == nil && live <= 0
	})
	if err != nil || live != 0 {
		page, _ := n.List(ctx, runtime.Query{Process: "transfer", Status: runtime.Running, Limit: 3})
		return fmt.Errorf("%d transfers have not ended, such as %+v: %w", live, page, err)
	}
	if err := n.Settle(ctx); err != nil {
		return err
	}
	l := &ledger{world: w, ctx: ctx, node: n, events: map[string][]booked{}, byRef: map[string]booked{}}
	for _, check := range []func() error{l.read, l.bookings, l.readings, l.transfers, l.followers, l.notes, l.leftovers, l.verify} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// ledger is what the store has in the end.
type ledger struct {
	*world
	ctx    context.Context
	node   *runtime.Node
	events map[string][]booked
	byRef  map[string]booked
	cents  int
}

// read demands that each stream counts 1, 2, 3, that each event was decided on those before it, and that none is there twice.
func (l *ledger) read() error {
	for i := range accounts {
		id, cents := accountID(i), 0
		for r, err := range l.node.Forward(l.ctx, account.Stream(id), 0) {
			e, decodeErr := messages.Decode[booked](r.Encoded)
			if err = errors.Join(err, decodeErr); err != nil {
				return err
			}
			if cents += e.Cents; e.Count != len(l.events[id])+1 || int(r.Seq) != e.Count || e.Balance != cents || cents < 0 {
				return fmt.Errorf("forked: %s is %+v, after %d events that leave %d", r.ID, e, len(l.events[id]), cents-e.Cents)
			} else if first, twice := l.byRef[e.Ref]; twice {
				return fmt.Errorf("doubled: %+v and %+v", first, e)
			}
			l.events[id], l.byRef[e.Ref], l.cents = append(l.events[id], e), e, l.cents+e.Cents
		}
	}
	return nil
}

// bookings demands that each answer fits one moment between its request and itself.
func (l *ledger) bookings() error {
	cents := 0
	for _, b := range l.history.bookings {
		e, stored := l.byRef[b.Ref]
		switch cents += e.Cents; {
		case b.outcome == accepted && (!stored || e.Count != int(b.receipt.Seq)):
			return fmt.Errorf("lost: %s was accepted as %v, and the store has %+v", b.id, b.receipt, e)
		case stored && (b.outcome == rejected || b.outcome == refused):
			return fmt.Errorf("%s was told that nothing was done, and the store has %+v", b.id, e)
		case stored && e.Count <= int(b.floor):
			return fmt.Errorf("%s is at sequence %d, which an answer had shown before it was asked", b.id, e.Count)
		case b.outcome == rejected && !l.couldOverdraw(b):
			return fmt.Errorf("stale: %s was rejected, though %s had enough all the while", b.id, b.account)
		}
	}
	if cents != l.cents {
		return fmt.Errorf("the accounts hold %d cents, and the clients have booked %d", l.cents, cents)
	}
	return nil
}

// possible counts an account's events up to the first whose request came after a tick.
func (l *ledger) possible(id string, tick int) int {
	count := len(l.events[id])
	for _, b := range l.history.bookings {
		if e, stored := l.byRef[b.Ref]; stored && b.account == id && b.asked > tick {
			count = min(count, e.Count-1)
		}
	}
	return count
}

func (l *ledger) balanceAt(id string, count int) int {
	if count == 0 {
		return 0
	}
	return l.events[id][count-1].Balance
}

func (l *ledger) couldOverdraw(b *booking) bool {
	for count, last := int(b.floor), l.possible(b.account, b.answered); count <= last; count++ {
		if l.balanceAt(b.account, count)+b.Cents < 0 {
			return true
		}
	}
	return false
}

func (l *ledger) readings() error {
	for _, r := range l.history.readings {
		if r.balance.Count > l.possible(r.account, r.answered) || r.balance.Cents != l.balanceAt(r.account, r.balance.Count) {
			return fmt.Errorf("lost: a read showed %s as %+v, which the store does not have", r.account, r.balance)
		}
	}
	return nil
}

// transfers demands that each has paid what it took, was screened by the step that is stored, and had one version at a time.
func (l *ledger) transfers() error {
	for _, t := range l.history.transfers {
		took, paid := l.byRef[t.id+"/take"], l.byRef[t.id+"/pay"]
		if took.Cents+paid.Cents != 0 {
			return fmt.Errorf("transfer %s took %+v and paid %+v", t.id, took, paid)
		}
		var started screening
		version, audits := 0, 0
		for r, err := range l.node.Forward(l.ctx, journal.Stream{Name: "transfer", ID: t.id}, 0) {
			if err == nil && r.Kind == journal.CallStarted {
				started, err = messages.Decode[screening](r.Encoded)
			}
			switch {
			case err != nil:
				return err
			case r.Kind == journal.TimerFired && r.Name == string(audit):
				audits++
			case r.Kind == journal.Takeover && version != r.Version:
				l.count("handoffs")
				version = r.Version
			}
			if version != 0 && version != r.Version {
				return fmt.Errorf("%s is of version %d, with no handoff from version %d", r.ID, r.Version, version)
			}
			version = r.Version
		}
		if called, ok := l.service[t.id]; audits != 1 || ok != (took.Cents != 0) || !called.in.At.Equal(started.At) {
			return fmt.Errorf("transfer %s has %d audits, took %d, started the call %v, and the service got %v", t.id, audits, took.Cents, started, called)
		}
	}
	return nil
}

// followers demands that the subscriber, the mirrors and the projections have had each event once, and in order.
func (l *ledger) followers() error {
	want := total{Cents: l.cents, Counts: map[string]int{}}
	var receipts []journal.Receipt
	for id, events := range l.events {
		want.Counts[id], receipts = len(events), append(receipts, journal.Receipt{Stream: account.Stream(id)})
		if err := l.until("the subscriber", func() bool { return int(l.subscriber.last[id]) == len(events) }); err != nil {
			return err
		}
		var m mirrored
		in, err := l.node.Inspect(l.ctx, journal.Stream{Name: "mirror", ID: mirrorID(events[0])})
		if err = errors.Join(err, json.Unmarshal(in.State, &m)); err != nil || m != (mirrored{Count: len(events)}) {
			return fmt.Errorf("%s has %d events, and its mirror %+v: %w", id, len(events), m, err)
		}
	}
	for version := 1; version <= 2; version++ {
		if err := l.node.AwaitProjection(l.ctx, "totals", version); err != nil {
			return err
		}
		row, err := totals(version).Get(l.ctx, l.node, "all", receipts...)
		if err != nil || row.Cents != want.Cents || !maps.Equal(row.Counts, want.Counts) {
			return fmt.Errorf("version %d of the projection has %v, and the accounts %v: %w", version, row, want, err)
		}
	}
	return nil
}

// leftovers demands that nothing is listed as a problem, and that every rollout ends.
func (l *ledger) leftovers() error {
	for p, err := range l.node.Problems(l.ctx) {
		return fmt.Errorf("a problem is listed: %+v: %w", p, err)
	}
	rollouts, err := l.node.Rollouts(l.ctx)
	for _, r := range rollouts {
		if _, err := r.Wait(l.ctx); err != nil && !errors.Is(err, runtime.ErrHalted) {
			return err
		}
	}
	return err
}

func (l *ledger) verify() error {
	var backup bytes.Buffer
	files := vfs.NewMem()
	if err := l.node.Backup(l.ctx, &backup); err != nil {
		return err
	} else if err := runtime.Restore(l.ctx, &backup, "copy", files); err != nil {
		return err
	}
	_, err := runtime.Verify(l.ctx, "copy", runtime.VerifyOptions{FS: files})
	return err
}
