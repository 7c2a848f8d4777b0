package mend

import (
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/turn"
)

// SliceRows bounds the turns or rows that one step removes, so that other streams get their turns.
const SliceRows = 2048

// release removes what the change has made useless, and then lets go of the stream.
func (t *stream) release() error {
	if t.work == nil {
		t.work = &storepb.Work{Phase: storepb.Work_RELEASED}
	}
	if t.work.Phase == storepb.Work_RELEASED {
		return nil
	}
	if t.work.Closing && t.work.Phase == storepb.Work_HELD {
		end := t.close
		if t.step.Stop {
			end = t.reopen
		}
		if err := end(); err != nil {
			return err
		}
	}
	hold, w := t.Head.Hold, t.env.W
	if hold.Locked = false; t.work.Marker > 0 && !t.removeOldHistory() || !t.removeStaged() {
		t.more = true
		return nil
	}
	w.Delete(w.Partition().Amendment(t.Stream, 0))
	t.work.Phase, t.work.Snapshot, hold.Repair, hold.Change = storepb.Work_RELEASED, nil, 0, nil
	return nil
}

// close makes the Initialized stand in for the earlier events, once no projection needs those.
func (t *stream) close() error {
	for g := range catalog.Generations(t.env.Catalog.Load().Catalog()) {
		if g.Building() && g.Stoppage == nil && t.App.Projections[g.Name] != nil {
			return fault.Building.Errorf("%s is being built, and needs the events of %q", g.Name, t.Stream)
		}
	}
	if err := CheckFolded(t.env, t.Stream, journal.Seq(t.work.Marker)); err != nil {
		return err
	}
	t.setRewriting(&storepb.Amendment{Marker: t.work.Marker, Switched: true})
	t.work.Phase = storepb.Work_SWITCHED
	return nil
}

// reopen gives a closing up. It cancels the Initialized, so that the earlier events go on counting, and once only.
func (t *stream) reopen() error {
	cancelled, err := t.record(repair.Cancelled{Stream: repair.Stream(t.Stream), Seq: journal.Seq(t.work.Marker)})
	if err != nil {
		return err
	}
	t.append(true, cancelled)
	t.env.W.Put(t.env.W.Partition().Amendment(t.Stream, t.work.Marker), &storepb.Amendment{})
	t.work.Marker, t.work.Failure = 0, fault.Store(ErrStopped)
	return nil
}

// CheckFolded returns an error while a projection has yet to fold a stream's events before a sequence.
func CheckFolded(env *turn.Env, s journal.Stream, before journal.Seq) error {
	for t := range journal.Turns(env.W, s, before-1, journal.Ascending) {
		if t.Position > env.Projections.Folded() {
			return fault.TryAgain.Errorf("a projection has yet to fold the events of %q: try again when it has caught up, resume it if it has stopped, or retire it if no build has it", s)
		}
		break
	}
	return nil
}

// removeOldHistory does not wait for projections after a replacement, since each that folds these events is rebuilt.
// So it can remove an event that one has stopped at.
func (t *stream) removeOldHistory() (done bool) {
	removed := func(...*storepb.Record) {}
	if t.work.Closing {
		removed = t.env.Losing(true)
	}
	forgetSnapshots(t.env.W, t.Stream, journal.Seq(t.work.Marker))
	return t.env.W.Truncate(t.Stream, t.Head, journal.Seq(t.work.Marker), SliceRows, removed)
}

func (t *stream) removeStaged() (done bool) {
	w, rows := t.env.W, 0
	for key := range w.Scan(w.Partition().Staging(t.id), journal.Ascending) {
		if rows++; rows > SliceRows {
			return false
		}
		w.Delete(key)
	}
	return true
}
