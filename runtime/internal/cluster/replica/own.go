package replica

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/dispatch"
	"github.com/baton/baton/runtime/internal/partition"
)

// drainTime bounds how long an owner that is letting go waits for its commits and its calls' attempts.
const drainTime = 300 * time.Millisecond

// term is one spell of ownership. It is the partition's commit.Log.
type term struct {
	ctx         context.Context
	end         context.CancelFunc
	dispatcher  dispatch.Dispatcher
	commits     chan pendingCommit
	checkpoints chan pendingCheckpoint
}

type pendingCommit struct {
	batch *journal.Batch
	done  func(error)
}

type pendingCheckpoint struct {
	*storepb.Checkpoint
	done chan struct{}
}

// Commit implements commit.Log. If the term ends first, done is never called.
func (t *term) Commit(b *journal.Batch, done func(error)) {
	t.dispatcher.Hold()
	t.commits <- pendingCommit{b, done}
}

// Lose ends the ownership at once, if it is older than another node's.
func (r *Replica) Lose(toEpoch uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.term != nil && r.status.Epoch != 0 && r.status.Epoch < toEpoch {
		r.term.end()
	}
}

// own claims the partition, and runs it until the node lets go or another claims it.
func (r *Replica) own(ctx context.Context) error {
	t := &term{dispatcher: r.Dispatcher, commits: make(chan pendingCommit, 1), checkpoints: make(chan pendingCheckpoint)}
	t.ctx, t.end = context.WithCancel(ctx)
	var owned atomic.Pointer[partition.Partition]
	released := make(chan struct{})
	go func() {
		defer close(released)
		r.release(t, &owned)
	}()
	r.setTerm(t)

	err := r.claim(t.ctx)
	if err == nil {
		var p *partition.Partition
		if p, err = r.NewPartition(t.ctx, r.p, t, r.slot); err == nil {
			owned.Store(p)
			r.logger.Debug("owning a partition", "epoch", r.at.Epoch)
			r.change(func(s *Status) { s.Epoch, s.Owned = r.at.Epoch, p })
			err = r.serve(t)
			r.depose(t, p)
		}
	}
	t.end()
	<-released
	r.setTerm(nil)
	r.change(func(s *Status) {
		s.Epoch, s.Owned, s.Ready = 0, nil, s.Ready && (s.Epoch == 0 || !errors.Is(err, jetlog.ErrFenced))
	})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (r *Replica) setTerm(t *term) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.term = t
}

// release ends the term once the goal has changed, and the partition has committed what it had taken.
func (r *Replica) release(t *term, owned *atomic.Pointer[partition.Partition]) {
	defer t.end()
	for r.aim() == Own {
		select {
		case <-r.signal:
		case <-t.ctx.Done():
			return
		}
	}
	if p := owned.Load(); p != nil {
		p.Close()
		for end := time.Now().Add(drainTime); !p.Drained() && time.Now().Before(end) && jetlog.Sleep(t.ctx, time.Millisecond); {
		}
	}
}

func (r *Replica) claim(ctx context.Context) error {
	e := r.entry(storepb.Entry_CLAIM, nil)
	if e.Epoch++; r.Seed && r.at.Number == 0 {
		err := r.Store.Read(ctx, r.p, func(v journal.View) error {
			c, err := r.Log.Upload(ctx, v, &storepb.Position{})
			e.Checkpoints = []*storepb.Checkpoint{c}
			return err
		})
		if err != nil {
			return err
		}
	}
	r.pieces = nil
	return r.append(ctx, e, nil)
}

func (r *Replica) entry(kind storepb.Entry_Kind, data []byte) *storepb.Entry {
	return &storepb.Entry{
		Kind: kind, StoreId: r.Store.ID(), Incarnation: r.Incarnation, Epoch: r.at.Epoch, Number: r.at.Number + 1,
		PreviousSeq: r.at.Seq, PreviousHash: r.at.Hash, Revision: max(r.at.Revision, r.Revision()), Checkpoints: r.at.Checkpoints, Data: data,
	}
}

func (r *Replica) append(ctx context.Context, e *storepb.Entry, writes *storepb.Writes) error {
	record, err := r.Log.Append(ctx, r.p, e)
	if err != nil {
		return err
	}
	return r.advance(record, writes)
}

func (r *Replica) serve(t *term) error {
	for {
		select {
		case c := <-t.commits:
			err := r.commit(t.ctx, c.batch)
			if err == nil {
				c.done(nil)
			}
			if t.dispatcher.Release(); err != nil {
				return err
			}
		case c := <-t.checkpoints:
			e := r.entry(storepb.Entry_BATCH, nil)
			e.Checkpoints = append([]*storepb.Checkpoint{}, e.Checkpoints[max(len(e.Checkpoints)-1, 0):]...)
			e.Checkpoints = append(e.Checkpoints, c.Checkpoint)
			if err := r.append(t.ctx, e, nil); err != nil {
				return err
			}
			close(c.done)
		case <-t.ctx.Done():
			return t.ctx.Err()
		}
	}
}

// commit appends a batch, in pieces if it is large. An empty one is a barrier: a deposed owner cannot commit it,
// and so cannot answer from what it has.
func (r *Replica) commit(ctx context.Context, b *journal.Batch) error {
	writes := b.Writes()
	data, err := encodeBatch(writes)
	if err != nil {
		return err
	}
	for size := r.Log.PieceBytes(); len(data) > size; data = data[size:] {
		if err := r.append(ctx, r.entry(storepb.Entry_PIECE, data[:size]), nil); err != nil {
			return err
		}
	}
	return r.append(ctx, r.entry(storepb.Entry_BATCH, data), writes)
}

func (r *Replica) depose(t *term, p *partition.Partition) {
	select {
	case <-p.Depose():
	case <-r.Store.Failed():
	}
	select {
	case <-t.commits:
		t.dispatcher.Release()
	default:
	}
}

// ErrNotOwner means that the node does not own the partition, or no longer.
var ErrNotOwner = errors.New("the node does not own the partition")

// Checkpoint writes a checkpoint of the partition, and commits an entry that names it. If nothing has been
// written since the last one, it names the same object at a later position, so that an idle partition does not pin the log.
func (r *Replica) Checkpoint() error {
	r.checkpointing.Lock()
	defer r.checkpointing.Unlock()
	r.mu.Lock()
	t := r.term
	r.mu.Unlock()
	if t == nil {
		return ErrNotOwner
	}
	c := pendingCheckpoint{done: make(chan struct{})}
	err := r.Store.Read(t.ctx, r.p, func(v journal.View) (err error) {
		at := journal.PositionOf(v)
		kept := at.Checkpoints
		if at.Checkpoints = nil; at.Number == 0 {
			return ErrNotOwner
		} else if n := len(kept); n > 0 && at.WrittenSeq <= kept[n-1].At.GetSeq() {
			c.Checkpoint = &storepb.Checkpoint{Object: kept[n-1].Object, Bytes: kept[n-1].Bytes, At: at}
			return nil
		}
		c.Checkpoint, err = r.Log.Upload(t.ctx, v, at)
		return err
	})
	if err != nil {
		return err
	}
	select {
	case t.checkpoints <- c:
	case <-t.ctx.Done():
	}
	select {
	case <-c.done:
		return nil
	case <-t.ctx.Done():
		return ErrNotOwner
	}
}

// slot lends the partition of each term the same worker, since a worker lasts as long as its dispatcher.
type slot struct {
	dispatch.Dispatcher
	run  atomic.Pointer[func()]
	wake func()
}

func newSlot(d dispatch.Dispatcher) *slot {
	s := &slot{Dispatcher: d}
	s.wake = d.Worker(func() { (*s.run.Load())() })
	return s
}

// Worker takes effect with its first wake. A late one from the last term must not run a partition that is still being made.
func (s *slot) Worker(run func()) func() {
	take := sync.OnceFunc(func() { s.run.Store(&run) })
	return func() {
		take()
		s.wake()
	}
}
