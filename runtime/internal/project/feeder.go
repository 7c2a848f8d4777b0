package project

import (
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
)

const (
	// retryAfter is the pause after a round that a partition could not take.
	retryAfter = 200 * time.Millisecond
	// unsavedRecords bounds what a cursor passes without being stored, and so what is read again after a restart.
	unsavedRecords = 1024
)

// feeder hands one partition's events to one generation.
type feeder struct {
	*Keeper
	fed catalog.Fed
	// def is nil if this build lacks the version.
	def    *machine.Projection
	cursor *storepb.Cursor
	saved  uint64

	// busy is set while requests are under way, and gone once the catalog no longer has the generation.
	busy, gone bool
	retryAt    int64
	// caughtUp is set once the cursor has reached the end of the feed, and announced once the catalog has that.
	caughtUp, announced bool
	// stoppedPass is one more than the pass in which it has reported a failure.
	stoppedPass uint32
	waiters     []waiter
}

type waiter struct {
	position uint64
	reply    func(*storepb.Answer)
}

// newFeeder starts a new generation with a scan of the turns that the partition has now.
func newFeeder(k *Keeper, g catalog.Fed) *feeder {
	w := k.Env.W
	f := &feeder{Keeper: k, fed: g, def: k.Env.App.Projections[g.Name], cursor: journal.Load[storepb.Cursor](w, w.Partition().Cursor(g.Number))}
	if f.cursor == nil {
		if f.cursor = (&storepb.Cursor{Position: w.Position()}); w.Position() > 0 {
			f.cursor.Scan = []byte(w.Partition().AllTurns().Lo)
		}
		f.save()
	}
	f.saved = f.cursor.Position
	return f
}

func (f *feeder) save() {
	f.Env.W.Put(f.Env.W.Partition().Cursor(f.fed.Number), f.cursor)
	f.saved = f.cursor.Position
}

// passed counts the records behind the cursor.
func (f *feeder) passed() uint64 {
	if len(f.cursor.Scan) > 0 {
		return f.cursor.Scanned
	}
	return f.cursor.Position
}

// Halted returns why a generation cannot go on, or nil.
func Halted(state *catalog.State, g catalog.Fed) error {
	if s := g.Stoppage; s != nil {
		return fault.Stopped.Errorf("%s has stopped at the event %s (%s): mend the cause, then resume it", g.Name, s.Event, s.Reason)
	}
	return state.Require(g.Name.Part())
}

func (f *feeder) work() int64 {
	halted := Halted(f.state, f.fed)
	if halted == nil && f.def == nil {
		halted = fault.Unavailable.Errorf("this build lacks %s", f.fed.Name)
	}
	for ; len(f.waiters) > 0 && len(f.cursor.Scan) == 0 && f.waiters[0].position <= f.cursor.Position; f.waiters = f.waiters[1:] {
		f.answer(f.waiters[0], nil)
	}
	switch {
	case halted != nil:
		f.release(halted)
	case f.busy || f.stoppedPass > f.fed.Pass:
	case f.Env.Now < f.retryAt:
		return f.retryAt
	case f.caughtUp && !f.announced && f.fed.Building():
		f.tellHome(nil, func() { f.announced = true })
	case len(f.cursor.Scan) == 0 && f.cursor.Position == f.Env.W.Position():
		if !f.caughtUp {
			f.caughtUp = true
			return f.Env.Now
		}
	default:
		return f.feed(f.gather())
	}
	return nanos.Never
}

// answer waits for a commit, which a deposed owner cannot make.
func (f *feeder) answer(w waiter, err error) {
	f.Env.Then(func() { w.reply(&storepb.Answer{Failure: fault.Store(err)}) })
}

func (f *feeder) release(err error) {
	for _, w := range f.waiters {
		f.answer(w, err)
	}
	f.waiters = nil
}

// feed sends a round, once its events and the cursor that it starts from are durable.
func (f *feeder) feed(r *round) int64 {
	if r.events == 0 {
		moved := len(f.cursor.Scan) > 0 || r.cursor.Position > f.cursor.Position
		if f.finish(r); !moved && r.err == nil { // The rest is in the open batch, whose commit wakes the partition.
			return nanos.Never
		}
		return f.Env.Now
	}
	f.busy = true
	f.Env.Then(func() {
		for to, events := range r.byTarget {
			if len(events) > 0 {
				r.unanswered++
				f.send(r, keys.Partition(to), events)
			}
		}
	})
	return nanos.Never
}

func (f *feeder) request(kind storepb.Projecting_Kind) *storepb.Projecting {
	return &storepb.Projecting{Kind: kind, Generation: f.fed.Number, Source: uint32(f.Env.W.Partition()), Pass: f.fed.Pass}
}

func (f *feeder) send(r *round, to keys.Partition, events []*storepb.Projecting_Event) {
	request := f.request(storepb.Projecting_FOLD)
	request.Events = events
	f.Ask(to, &storepb.Request{Projecting: request}, func(a *storepb.Answer) {
		switch result := a.Projected; {
		case a.Failure != nil:
			r.incomplete = true
		case result.GetStoppage() != nil:
			r.incomplete, r.stoppage = true, result.Stoppage
		case result.GetDone() < uint64(len(events)):
			f.send(r, to, events[result.GetDone():])
			return
		}
		if r.unanswered--; r.unanswered == 0 {
			f.busy = false
			f.finish(r)
		}
	})
}

// finish moves the cursor past a round that every target has folded.
func (f *feeder) finish(r *round) {
	if f.gone {
		return
	}
	if !r.incomplete {
		scanned := len(f.cursor.Scan) > 0
		if f.cursor, f.caughtUp = r.cursor, f.caughtUp || r.last; scanned || f.cursor.Position-f.saved >= unsavedRecords {
			f.save()
		}
	}
	switch {
	case r.stoppage != nil && r.pass == f.fed.Pass:
		f.Env.Log.Error("a projection has stopped", "projection", f.fed.Name.String(), "event", r.stoppage.Event, "error", r.stoppage.Reason)
		f.tellHome(r.stoppage, func() { f.stoppedPass = r.pass + 1 })
	case r.stoppage == nil && (r.incomplete || r.err != nil):
		f.retryAt = nanos.Add(f.Env.Now, retryAfter)
	}
}

func (f *feeder) tellHome(s *storepb.Stoppage, told func()) {
	request := f.request(storepb.Projecting_REPORT)
	request.Stoppage, f.busy = s, true
	f.Env.Then(func() {
		f.Ask(keys.Home, &storepb.Request{Projecting: request}, func(a *storepb.Answer) {
			if f.busy = false; a.Failure == nil {
				told()
			} else {
				f.retryAt = nanos.Add(f.Env.Now, retryAfter)
			}
		})
	})
}

// stoppage returns what to report of an event that failed, or nil if the cause may pass.
func (k *Keeper) stoppage(e *storepb.Projecting_Event, err error) *storepb.Stoppage {
	if errors.Is(err, fault.TryAgain) {
		return nil
	}
	at := standing(e)
	return &storepb.Stoppage{Event: journal.MessageID(at.Stream, at.Seq), Type: e.Type, Reason: fault.Text(err), Time: k.Env.Now}
}

func (f *feeder) skipped(s journal.Stream, seq journal.Seq) bool {
	return len(f.fed.Version.Skipped) > 0 && slices.Contains(f.fed.Version.Skipped, journal.MessageID(s, seq))
}
