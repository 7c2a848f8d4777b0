package instance

import (
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// filing is what an instance has in the store beside its stream.
type filing struct {
	entry
	head    bool
	calling bool
}

// entry is an instance's place in the indexes and counts. The zero value has none.
type entry struct {
	version        keys.Version
	live, parked   bool
	started, ended int64
}

func (i *Instance) filing() filing {
	h := i.Head
	f := filing{head: h.Seq > 0 || h.InboxRows > 0, calling: h.AttemptsInFlight > 0}
	if i.Live() {
		f.entry = entry{version: i.Version(), live: true, parked: h.Parking != nil, started: h.Started}
	} else if h.Phase == storepb.Head_ENDED && !h.Purged {
		f.entry = entry{version: i.Version(), started: h.Started, ended: h.Ended}
	}
	return f
}

func (i *Instance) complete() {
	i.Head.Phase, i.Head.Ended = storepb.Head_ENDED, i.now()
	i.env.Waiters.Ended(i.Stream, i.Head.Failure)
}

// save writes the head, and brings the indexes, the counts and the mark of attempts in flight in line with it.
func (i *Instance) save() {
	h, w := i.Head, i.env.W
	if h.Phase == storepb.Head_ENDING && h.UnansweredCommands == 0 && h.FiredCalls == 0 && h.Parking == nil {
		i.complete()
	}
	if h.Takeover.GetPinned() && !i.Live() && !i.inbox.Backlogged() { // The input that the pin was for is gone.
		h.Takeover.Pinned = false
	}
	h.Seq, h.Time = uint64(i.tail.Seq), i.tail.Time
	was, now := i.filed, i.filing()
	i.filed = now
	if now.entry != was.entry {
		i.file(was.entry, -1)
		i.file(now.entry, +1)
	}
	if was.live && (!now.live || now.version != was.version) {
		i.left(was.version)
	}
	if now.calling && !was.calling {
		w.Insert(w.Partition().Calling(i.Stream), nil)
	} else if was.calling && !now.calling {
		w.Delete(w.Partition().Calling(i.Stream))
	}
	if now.head {
		w.Put(w.Partition().Head(i.Stream), h)
	} else if was.head {
		w.Delete(w.Partition().Head(i.Stream))
	}
}

// file adds an entry to the indexes and counts, or with a negative sign takes it out.
func (i *Instance) file(e entry, sign int64) {
	if e == (entry{}) {
		return
	}
	w, counts := i.env.W, i.env.Counts(e.version)
	list := func(list keys.List) {
		if key := w.Partition().Listed(e.version, list, e.started, i.Stream.ID); sign < 0 {
			w.Delete(key)
		} else {
			w.Insert(key, &storepb.Listing{Parked: e.parked, Ended: e.ended})
		}
	}
	switch {
	case e.parked:
		counts.Parked += sign
		list(keys.Live)
		list(keys.Parked)
	case e.live:
		counts.Running += sign
		list(keys.Live)
	default:
		counts.Ended += sign
		list(keys.Ended)
	}
}
