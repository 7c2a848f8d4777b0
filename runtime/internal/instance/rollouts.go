package instance

import (
	"slices"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
)

// offered takes the offer of a rollout's cursor.
func (i *Instance) offered(rollout string) {
	if r := i.env.Catalog.Load().Rollout(rollout); r != nil {
		i.handOff(r, nil)
	}
}

// Unoffered reports whether the instance could move in a rollout, and has had no offer from it in its present run.
func (s Stored) Unoffered(r *storepb.Rollout) bool {
	t := s.Head.Takeover
	return s.Live() && s.Head.Phase != storepb.Head_ENDING && catalog.Version(r.From) == s.Version() &&
		!slices.Contains(t.GetStayedIn(), r.Id) && t.GetSecuring().GetRollout() != r.Id
}

func (i *Instance) owed(r *storepb.Rollout) bool {
	return i.Unoffered(r) && catalog.Covers(r, i.Stream.ID)
}

// beforeInput makes the offers of lazy rollouts.
func (i *Instance) beforeInput() {
	for _, r := range i.env.Catalog.Load().Running() {
		if r.Lazy && i.owed(r) {
			i.handOff(r, nil)
			i.env.Announce(r.Id)
			i.drain()
		}
	}
}

// entered sees to it that running rollouts offer a handoff to an instance that has just come to their version,
// since it may stand behind their cursors.
func (i *Instance) entered() {
	for _, r := range i.env.Catalog.Load().Running() {
		if !i.owed(r) {
			continue
		}
		if r.Lazy || r.PerSecond > 0 { // The cursor comes back for it.
			progress := i.env.Progress(r.Id, true)
			if at := i.env.W.Partition().Listed(i.Version(), keys.Live, i.Head.Started, i.Stream.ID); at < string(progress.Cursor) || progress.Scanned {
				progress.Cursor, progress.Scanned = nil, false
			}
		} else {
			i.handOff(r, nil)
		}
		i.env.Announce(r.Id)
	}
}

// afterStep offers the handoff again to an instance that has stayed.
func (i *Instance) afterStep(v verdict) {
	if v.stepped.Turn == nil || i.Head.Phase != storepb.Head_RUNNING {
		return
	}
	if t := i.Head.Takeover; len(t.GetStayedIn()) > 0 {
		for _, id := range slices.Clone(t.StayedIn) {
			switch r := i.env.Catalog.Load().Rollout(id); {
			case i.Head.Takeover != t: // It has moved.
			case r.Status == storepb.Rollout_STOPPED:
				t.StayedIn = slices.DeleteFunc(t.StayedIn, func(other string) bool { return other == id })
			case r.Status != storepb.Rollout_PAUSED:
				i.handOff(r, nil)
			}
		}
	}
	if v.started {
		i.entered()
	}
}

// left lets the cursors of lazy rollouts pass an instance that has ended or moved.
func (i *Instance) left(v keys.Version) {
	for _, r := range i.env.Catalog.Load().Running() {
		if r.Lazy && catalog.Version(r.From) == v {
			i.env.Announce(r.Id)
		}
	}
}

// countParked tells the rollout that moved the instance that it has parked, unless it was parked before.
func (i *Instance) countParked() {
	if t := i.Head.Takeover; t.GetMovedBy() != "" && !t.CountedParked {
		if t.CountedParked = true; !i.wasParked {
			i.env.Progress(t.MovedBy, true).Parked++
			i.env.Announce(t.MovedBy)
		}
	}
}
