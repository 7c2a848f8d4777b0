package runtimetest

import (
	"fmt"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/commit"
	"github.com/baton/baton/runtime/internal/delivery"
	"github.com/baton/baton/runtime/internal/dispatch"
	"github.com/baton/baton/runtime/internal/engine"
)

// work is the dispatcher of one node, from its start to its stop. It lets a sweep in between two steps.
type work struct {
	*dispatch.Serial
	s *Scenario
	// stirred is set by a step that has committed, delivered or attempted something. Any other leaves nothing new to land in.
	stirred bool
	// While holding is set, messages between partitions and attempts of calls wait in held, as on a slow network.
	holding bool
	held    []func()
}

func newWork(s *Scenario, holding bool) *work {
	return &work{Serial: dispatch.NewSerial(s.seed), s: s, holding: holding}
}

func (w *work) wiring() engine.Wiring {
	return engine.Wiring{
		Dispatcher: w, Seed: max(w.s.seed, 1), StoreID: "runtimetest", CheckDecisions: true, PublishToEntities: true,
		Intercept: w.intercept, InterceptAsk: func(call string) bool { return w.s.fakes[call] != nil },
		Log:       func(l commit.Log) commit.Log { return watchedLog{l, w} },
		Transport: func(t delivery.Transport) delivery.Transport { return heldTransport{t, w} },
	}
}

// Drive implements dispatch.Dispatcher.
func (w *work) Drive(done func() bool) {
	for steps := 1; !done() && w.Step(); steps++ {
		if steps == w.s.maxSteps {
			w.s.faults = append(w.s.faults, fmt.Errorf("the node is still busy after %d steps at one instant: mend rules that answer each other for ever, or raise runtimetest.MaxSteps", steps))
			w.Close()
		}
		if w.stirred {
			w.stirred = false
			w.s.pass("during")
		}
	}
}

// Idle implements dispatch.Dispatcher.
func (w *work) Idle() <-chan struct{} {
	w.Drive(func() bool { return false })
	if w == w.s.work && w.s.node != nil && !w.holding {
		for _, f := range w.s.fakes {
			f.settled(w)
		}
	}
	return w.Serial.Idle()
}

// unlessHeld does something now, or on release.
func (w *work) unlessHeld(do func()) {
	if w.stirred = true; w.holding {
		w.held = append(w.held, do)
	} else {
		do()
	}
}

func (w *work) release() {
	held := w.held
	w.holding, w.held = false, nil
	for _, do := range held {
		do()
	}
}

type watchedLog struct {
	commit.Log
	w *work
}

func (l watchedLog) Commit(b *journal.Batch, done func(error)) {
	writes := !b.Empty()
	l.w.stirred = l.w.stirred || writes
	l.Log.Commit(b, func(err error) {
		l.w.stirred = l.w.stirred || writes
		done(err)
	})
}

type heldTransport struct {
	delivery.Transport
	w *work
}

func (t heldTransport) Carry(p *storepb.Parcel) { t.w.unlessHeld(func() { t.Transport.Carry(p) }) }
