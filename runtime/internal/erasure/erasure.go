// Package erasure destroys the keys of personal data, and sweeps what the key store has kept of them.
//
// An erasure is listed in a document from its first write to its last, and each step between can be repeated,
// so any node can finish it:
//
//  1. It is listed. From then on its key reads as destroyed, and its subject gets no new one.
//  2. Every partition commits, and so has learnt of it and dropped its decoded state. No read gets past a partition
//     without learning what that knows, so no node can return the data any more.
//  3. The key is destroyed.
//  4. The event is appended, under the sequence that was noted in step 1.
//  5. It is struck off, and counted among those that need a sweep.
//
// Before the caller is answered, every partition commits once more. So each owner knows that the subject may have
// a new key, and refuses a value from a node that still seals under the old one.
package erasure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keyring"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/personalpb"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/engine"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/turn"
)

// Stream is the name of the streams that get PersonalDataErased. The ID is the subject.
const Stream = keys.Erasures

// Eraser is one node's.
type Eraser struct {
	// SweepAfter is how long an erasure waits for a sweep that nobody asks for.
	SweepAfter time.Duration

	engine *engine.Engine
	// erasing and sweeping are held while this node works on erasures or a sweep.
	erasing, sweeping chan struct{}
	// copied counts the rows of the sweep that this node runs.
	copied  atomic.Int64
	tending sync.WaitGroup
}

// New returns an engine's eraser.
func New(e *engine.Engine, sweepAfter time.Duration) *Eraser {
	return &Eraser{SweepAfter: sweepAfter, engine: e, erasing: make(chan struct{}, 1), sweeping: make(chan struct{}, 1)}
}

// KeyName returns a key's ID as people see it.
func KeyName(id uint64) string { return fmt.Sprintf("%016x", id) }

// hold runs work alone on this node, under a context that also ends with the node.
func (r *Eraser) hold(ctx context.Context, lock chan struct{}, work func(context.Context) error) error {
	return r.engine.While(ctx, func(ctx context.Context) error {
		select {
		case lock <- struct{}{}:
			defer func() { <-lock }()
			return work(ctx)
		case <-ctx.Done():
			return fault.TryAgain.Errorf("nothing was done: %w", ctx.Err())
		}
	})
}

// Row returns a subject's row as it is now, or nil.
func (r *Eraser) Row(ctx context.Context, subject string) (*storepb.SubjectKeys, error) {
	if err := cmp.Or(r.engine.Err(), keyring.CheckSubject(subject)); err != nil {
		return nil, err
	} else if err := r.engine.Keys.Store.Sync(ctx); err != nil {
		return nil, err
	}
	return r.engine.Keys.Store.Get(ctx, subject)
}

// Erase destroys the key that the request's subject has, and returns its ID. It reports false if there is none.
// A request under the idempotency key of an earlier one gets that one's answer.
func (r *Eraser) Erase(ctx context.Context, request *storepb.Erasure) (key uint64, found bool, err error) {
	err = r.hold(ctx, r.erasing, func(ctx context.Context) error {
		if key, found, err = r.begin(ctx, request); err != nil {
			return err
		}
		if open := keyring.Open(r.engine.Catalog.Load().Erasures(), request.Subject); open != nil {
			err = r.finish(ctx, open)
		} else if !found {
			err = r.audit(ctx, request.Who, request.Why, repair.Audited{Operation: "erase", ID: request.IdempotencyKey, Target: request.Subject, Outcome: "no key"})
		}
		if err == nil {
			err = r.reachPartitions(ctx)
		}
		return underWay("erasure", err)
	})
	return key, found, err
}

// underWay keeps an error from saying that nothing was done.
func underWay(what string, err error) error {
	if err == nil {
		return nil
	}
	return fault.UnknownOutcome.Errorf("the %s has begun, and will be finished (%s): ask again to wait for that", what, err.Error())
}

// begin lists an erasure, unless the subject has one under way, or nothing to erase.
func (r *Eraser) begin(ctx context.Context, request *storepb.Erasure) (key uint64, found bool, err error) {
	s := journal.Stream{Name: Stream, ID: request.Subject}
	for listed := false; !listed; {
		var seq journal.Seq
		// In this order. An erasure that ends between these reads changes the document, and they are made again.
		if err := r.catchUp(ctx); err != nil {
			return 0, false, err
		}
		before := r.engine.Catalog.Load().Erasures()
		if open := keyring.Open(before, request.Subject); open != nil {
			return open.Key, true, nil
		}
		row, err := r.Row(ctx, request.Subject)
		if err != nil {
			return 0, false, err
		} else if i := slices.IndexFunc(row.GetDestroyed(), sameRequest(request)); i >= 0 {
			return row.Destroyed[i].Id, true, r.catchUp(ctx)
		} else if row.GetLive() == nil {
			return 0, false, nil
		}
		err = r.engine.Read(ctx, r.engine.Store.PartitionOf(s), func(v journal.View) error {
			seq = journal.TailOf(v, s).Seq
			return nil
		})
		if err != nil {
			return 0, false, err
		}
		key = row.Live.Id
		err = r.update(ctx, func(e *storepb.Erasures) bool {
			if listed = e.Begun == before.GetBegun(); listed {
				open := request.CloneVT()
				open.Key, open.Seq, open.Time = key, uint64(seq), r.now()
				e.Begun, e.Open = e.Begun+1, append(e.Open, open)
			}
			return listed
		})
		if err != nil {
			return 0, false, err
		}
	}
	return key, true, nil
}

func sameRequest(request *storepb.Erasure) func(*storepb.SubjectKeys_Destroyed) bool {
	return func(d *storepb.SubjectKeys_Destroyed) bool {
		return d.IdempotencyKey != "" && d.IdempotencyKey == request.IdempotencyKey
	}
}

// catchUp has the node learn the documents as they are now.
func (r *Eraser) catchUp(ctx context.Context) error {
	return r.engine.Read(ctx, keys.Home, func(v journal.View) error {
		r.engine.Learn(catalog.Read(v)...)
		return nil
	})
}

func (r *Eraser) finish(ctx context.Context, open *storepb.Erasure) error {
	record := repair.Audited{Operation: "erase", ID: KeyName(open.Key), Target: open.Subject, Outcome: "done"}
	for _, step := range []func() error{
		func() error { return r.reachPartitions(ctx) },
		func() error { return r.destroy(ctx, open) },
		func() error { return r.announce(ctx, open) },
		func() error { return r.audit(ctx, open.Who, open.Why, record) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return r.update(ctx, func(e *storepb.Erasures) bool {
		i := slices.IndexFunc(e.Open, func(o *storepb.Erasure) bool { return o.Key == open.Key })
		if i < 0 {
			return false
		} else if e.Done == e.Swept {
			e.UnsweptSince = r.now()
		}
		e.Done, e.Open = e.Done+1, slices.Delete(e.Open, i, i+1)
		return true
	})
}

func (r *Eraser) reachPartitions(ctx context.Context) error {
	var tickets []*engine.Ticket
	for _, p := range r.engine.Store.AllPartitions() {
		t, err := r.engine.Start(ctx, p, &storepb.Request{})
		if err != nil {
			return err
		}
		tickets = append(tickets, t)
	}
	for _, t := range tickets {
		if _, err := t.Wait(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func (r *Eraser) destroy(ctx context.Context, open *storepb.Erasure) error {
	store := r.engine.Keys.Store
	if err := journal.DestroyKey(ctx, store, open); err != nil {
		return err
	}
	return store.Sync(ctx)
}

func (r *Eraser) announce(ctx context.Context, open *storepb.Erasure) error {
	event, err := r.engine.App.Encode(&personalpb.PersonalDataErased{Subject: open.Subject, Key: KeyName(open.Key), Who: open.Who, Why: open.Why})
	if err != nil {
		return err
	}
	err = r.post(ctx, &storepb.Request{Message: &storepb.Message{
		Kind: storepb.Message_PUBLISH, To: turn.Address(journal.Stream{Name: Stream, ID: open.Subject}), Expect: new(open.Seq),
		Record: journal.NewRecord(storepb.Record_EVENT, event),
	}})
	if errors.Is(err, fault.WrongSeq) { // An earlier try has appended it.
		return nil
	}
	return err
}

func (r *Eraser) audit(ctx context.Context, who, why string, record repair.Audited) error {
	record.Operator = repair.Operator{Who: who, Why: why}
	request, err := mend.AuditRequest(&r.engine.App.Host, record)
	if err != nil {
		return err
	}
	return r.post(ctx, request)
}

func (r *Eraser) post(ctx context.Context, request *storepb.Request) error {
	_, err := r.engine.Do(ctx, r.engine.Store.PartitionOf(turn.Stream(request.Message.To)), request)
	return err
}

// update stores the document if edit reports that it has changed it.
func (r *Eraser) update(ctx context.Context, edit func(*storepb.Erasures) bool) error {
	return r.engine.Update(ctx, func(s *catalog.State) (*storepb.Document, error) {
		if e := cmp.Or(s.Erasures().CloneVT(), &storepb.Erasures{}); edit(e) {
			return &storepb.Document{Erasures: e}, nil
		}
		return nil, nil
	})
}

func (r *Eraser) now() int64 { return nanos.Of(r.engine.Clock.Now()) }
