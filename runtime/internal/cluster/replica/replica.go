// Package replica is one node's copy of one partition. It follows the log, and while it owns the partition,
// it is the log that the partition commits to.
package replica

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
	"github.com/baton/baton/runtime/internal/commit"
	"github.com/baton/baton/runtime/internal/dispatch"
	"github.com/baton/baton/runtime/internal/partition"
)

// Goal is what the node wants of a replica.
type Goal int

// The goals.
const (
	// Rest keeps what the copy has, and does nothing.
	Rest Goal = iota
	// Drop deletes the copy.
	Drop
	Follow
	Own
)

// Host is what the replicas of a node share.
type Host struct {
	Log         *jetlog.Log
	Store       *journal.Store
	Logger      *slog.Logger
	Dispatcher  dispatch.Dispatcher
	Incarnation uint64
	// Seeded is set if the cluster began from an embedded store, and Seed if that is this node's.
	Seeded, Seed bool
	// Revision returns that of the node's documents.
	Revision func() uint64
	// NewPartition returns the partition of a replica that has become its owner.
	NewPartition func(context.Context, keys.Partition, commit.Log, dispatch.Dispatcher) (*partition.Partition, error)
	// Changed is called when a replica has become ready or not, or an owner or not.
	Changed func()
}

// Status is a replica at one moment.
type Status struct {
	Seq uint64
	// Ready is set if the copy is close enough to the log's end to take the partition over.
	Ready bool
	// Epoch and Owned are set while the node owns the partition.
	Epoch uint64
	Owned *partition.Partition
}

// Replica is one copy.
type Replica struct {
	*Host
	p      keys.Partition
	logger *slog.Logger
	slot   *slot
	signal chan struct{}

	// Only the replica's goroutine uses these. pieces is the batch that is arriving.
	at     *storepb.Position
	pieces []byte

	// checkpointing keeps checkpoints in order, since an object older than the newest may be deleted.
	checkpointing sync.Mutex

	mu     sync.Mutex
	status Status
	goal   Goal
	poked  bool
	term   *term
}

// New returns a replica at rest.
func New(h *Host, p keys.Partition) *Replica {
	return &Replica{Host: h, p: p, logger: h.Logger.With("partition", int(p)), slot: newSlot(h.Dispatcher), signal: make(chan struct{}, 1)}
}

// Status returns where the replica stands.
func (r *Replica) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status
}

// Aim gives the replica a goal.
func (r *Replica) Aim(goal Goal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.goal != goal {
		r.goal = goal
		r.nudge()
	}
}

// Poke tells a follower that it may have missed entries. It is not ready until it has looked.
func (r *Replica) Poke() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.term == nil {
		r.poked, r.status.Ready = true, false
		r.nudge()
	}
}

func (r *Replica) nudge() {
	select {
	case r.signal <- struct{}{}:
	default:
	}
}

func (r *Replica) aim() Goal {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.goal
}

func (r *Replica) change(edit func(*Status)) {
	r.mu.Lock()
	before := r.status
	edit(&r.status)
	changed := before.Ready != r.status.Ready || before.Epoch != r.status.Epoch
	r.mu.Unlock()
	if changed {
		r.Changed()
	}
}

// Run pursues the replica's goal until the context ends.
func (r *Replica) Run(ctx context.Context) {
	var complained time.Time
	for ctx.Err() == nil {
		err := r.pursue(ctx)
		if err == nil || errors.Is(err, jetlog.ErrFenced) || ctx.Err() != nil {
			continue
		}
		r.change(func(s *Status) { s.Ready = false })
		level, rest := slog.LevelDebug, 50*time.Millisecond
		if errors.Is(err, journal.ErrCorrupt) {
			level, rest = slog.LevelError, 10*time.Second
		} else if time.Since(complained) > 10*time.Second {
			level, complained = slog.LevelInfo, time.Now()
		}
		r.logger.Log(ctx, level, "a partition's copy cannot follow its log", "error", err)
		jetlog.Sleep(ctx, rest)
	}
}

func (r *Replica) pursue(ctx context.Context) error {
	err := r.Store.Read(ctx, r.p, func(v journal.View) error {
		r.at, r.pieces = journal.PositionOf(v), nil
		return nil
	})
	if err != nil {
		return err
	}
	if goal := r.aim(); goal == Rest || goal == Drop {
		r.change(func(s *Status) { *s = Status{} })
		if goal == Drop && r.at.Number > 0 {
			r.logger.Info("dropping the copy of a partition that lives elsewhere now")
			err = r.Store.Drop(r.p)
		}
		select {
		case <-r.signal:
		case <-ctx.Done():
		}
		return err
	}
	if claim, err := r.follow(ctx); err != nil || !claim {
		return err
	}
	return r.own(ctx)
}
