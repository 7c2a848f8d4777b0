package runtime

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/takeover"
)

// RolloutStatus is where a rollout stands.
type RolloutStatus string

// The statuses of a rollout. It is done when each instance that it covers has had one offer.
const (
	RolloutRunning RolloutStatus = "running"
	RolloutPaused  RolloutStatus = "paused"
	RolloutDone    RolloutStatus = "done"
	RolloutStopped RolloutStatus = "stopped"
)

// VersionName names a version of a process.
type VersionName struct {
	Process string
	Number  int
}

// Progress is a rollout at one moment.
type Progress struct {
	ID       string
	From, To VersionName
	Options  takeover.Options
	// Undoes is the rollout that this one rolls back, and UndoneBy the latest that rolls this one back. Either may be "".
	Undoes, UndoneBy string
	Created          time.Time
	Status           RolloutStatus
	// Reason says why it is paused or stopped.
	Reason string

	// Moved and Stayed count instances by their latest offer. Parked counts the moved ones that have parked since, mended or not.
	Moved, Stayed, Parked int
	// Left is how many instances are live on the old version now, whether or not the rollout covers them.
	Left int
}

// Progress returns how far the rollout has come.
func (r *Rollout) Progress(ctx context.Context) (Progress, error) {
	// It is read from the store, since this node may not have heard yet that another has finished it.
	var stored *storepb.Rollout
	err := r.node.engine.Read(ctx, keys.Home, func(v journal.View) error {
		stored = journal.Load[storepb.Document](v, keys.Document(r.ID)).GetRollout()
		return nil
	})
	if err != nil {
		return Progress{ID: r.ID}, err
	}
	p := Progress{
		ID: r.ID, From: nameOf(stored.From), To: nameOf(stored.To), Undoes: stored.Undoes, Created: nanos.Time(stored.Created),
		Status: RolloutStatus(strings.ToLower(stored.Status.String())), Reason: stored.Reason,
		Options: takeover.Options{
			IDs: slices.Clone(stored.Ids), Percent: int(stored.Percent), PerSecond: stored.PerSecond, Lazy: stored.Lazy, MaxParked: int(stored.MaxParked),
		},
	}
	for _, other := range r.node.engine.Catalog.Load().Rollouts() {
		if other.Undoes == r.ID {
			p.UndoneBy = other.Id
		}
	}
	err = r.node.readAll(ctx, func(v journal.View) {
		share := journal.Load[storepb.Progress](v, v.Partition().Progress(r.ID))
		p.Moved, p.Stayed, p.Parked = p.Moved+int(share.GetMoved()), p.Stayed+int(share.GetStayed()), p.Parked+int(share.GetParked())
		counts := journal.Load[storepb.Counts](v, v.Partition().Counts(catalog.Version(stored.From)))
		p.Left += int(counts.GetRunning() + counts.GetParked())
	})
	return p, err
}

func nameOf(v *storepb.Version) VersionName { return VersionName{v.Process, int(v.Number)} }

// Wait returns when each instance has had one offer. Check Stayed in the result: staying is no error.
// If the rollout is paused or stopped first, Wait returns its progress with ErrHalted.
func (r *Rollout) Wait(ctx context.Context) (Progress, error) {
	for {
		err := r.node.engine.Until(ctx, func(s *catalog.State) bool { return s.Rollout(r.ID).Status != storepb.Rollout_RUNNING })
		if err != nil {
			return Progress{}, err
		}
		switch p, err := r.Progress(ctx); {
		case err != nil || p.Status == RolloutDone:
			return p, err
		case p.Status != RolloutRunning:
			return p, fault.Halted.Errorf("%s is %s: %s", r.ID, p.Status, p.Reason)
		}
	}
}

// Stay is an instance that did not move, and why.
type Stay struct{ ID, Reason string }

// Stayed yields the instances that did not move at their latest offer.
func (r *Rollout) Stayed(ctx context.Context) iter.Seq2[Stay, error] {
	return everyPartition(r.node, func(p keys.Partition) iter.Seq2[Stay, error] {
		offers := p.Offers(r.ID)
		rest := offers
		return paged(ctx, r.node, p, func(v journal.View, add func(Stay, int) bool) {
			if journal.Load[storepb.Progress](v, p.Progress(r.ID)).GetStayed() == 0 {
				return
			}
			for key, offer := range journal.Rows[storepb.Offer](v, rest, journal.Ascending) {
				if offer.Result == storepb.Offer_STAYED && !add(Stay{offers.Rest(key).Text(), offer.Reason}, len(offer.Reason)) {
					rest = rest.After(key)
					return
				}
			}
		})
	})
}
