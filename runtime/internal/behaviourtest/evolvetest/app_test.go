// Package evolvetest tests that what one build has stored works under a later one, whose messages have changed.
package evolvetest

import (
	"fmt"
	"iter"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/internal/formspb"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

func TestMain(m *testing.M) { natstest.Main(m, 4) }

// The first build counts in kilos, and the later one in grams. No field keeps its name, so a missed upcast reads as zero.
type (
	weighKilos   struct{ Kilos int64 }
	weighGrams   struct{ Grams int64 }
	weighedKilos struct {
		Of    string
		Kilos int64
	}
	weighedGrams struct {
		ID    string
		Grams int64
	}
	// tared is an origin, which the later build knows as zeroed.
	tared  struct{}
	zeroed struct{}
	// open starts a tally, and has it ask or send.
	open struct {
		Ask, Send string
		Kilos     int64
	}
)

func (weighKilos) MessageName() string   { return "scale.Weigh" }
func (weighGrams) MessageName() string   { return "scale.Weigh2" }
func (weighedKilos) MessageName() string { return "scale.Weighed" }
func (weighedGrams) MessageName() string { return "scale.Weighed3" }
func (tared) MessageName() string        { return "scale.Tared" }
func (zeroed) MessageName() string       { return "scale.Zeroed" }
func (open) MessageName() string         { return "tally.Open" }

func (c weighKilos) grams() int64   { return c.Kilos * 1000 }
func (c weighGrams) grams() int64   { return c.Grams }
func (e weighedKilos) grams() int64 { return e.Kilos * 1000 }
func (e weighedGrams) grams() int64 { return e.Grams }
func (e weighedKilos) id() string   { return e.Of }
func (e weighedGrams) id() string   { return e.ID }

type (
	command interface{ grams() int64 }
	event   interface {
		command
		id() string
	}
)

// build is the same behaviour, written for one form of the command and of the event.
type build[C command, E event, Origin any] struct {
	command func(grams int64) C
	event   func(id string, grams int64) E
}

func kilos() build[weighKilos, weighedKilos, tared] {
	return build[weighKilos, weighedKilos, tared]{
		func(grams int64) weighKilos { return weighKilos{grams / 1000} },
		func(id string, grams int64) weighedKilos { return weighedKilos{id, grams / 1000} },
	}
}

func grams() build[weighGrams, weighedGrams, zeroed] {
	return build[weighGrams, weighedGrams, zeroed]{
		func(grams int64) weighGrams { return weighGrams{grams} },
		func(id string, grams int64) weighedGrams { return weighedGrams{id, grams} },
	}
}

func eventToProtobuf(e weighedKilos) *formspb.Weighed {
	return &formspb.Weighed{Parcel: e.Of, Grams: e.grams()}
}

// upcasts leads from the first build's messages to the later one's. The event passes through protobuf.
func upcasts(event func(weighedKilos) *formspb.Weighed) runtime.App {
	return runtime.App{
		messages.Upcast(func(c weighKilos) weighGrams { return weighGrams{c.grams()} }),
		messages.Upcast(event),
		messages.Upcast(func(e *formspb.Weighed) weighedGrams { return weighedGrams{e.GetParcel(), e.GetGrams()} }),
		messages.Rename[zeroed]("scale.Tared"),
	}
}

func later(definitions ...messages.Definition) runtime.App {
	return append(upcasts(eventToProtobuf), definitions...)
}

type total struct{ Grams int64 }

const limit = 100_000

var errHeavy = messages.Reject("scale.heavy", "that is too heavy")

func (b build[C, E, Origin]) scale() *actors.Entity[total] {
	return actors.Define("scale",
		actors.Decide(func(s total, d *actors.Decision, c C) error {
			if s.Grams+c.grams() > limit {
				return errHeavy
			}
			d.Emit(b.event(d.ID(), c.grams()))
			return nil
		}),
		actors.Apply(func(s *total, e E) { s.Grams += e.grams() }),
		actors.Origin(func(Origin) total { return total{} }),
	)
}

type log struct{ Lines []string }

func (l *log) add(what string, grams int64) { l.Lines = append(l.Lines, fmt.Sprint(what, " ", grams)) }

// tally logs what it gets. While it is jammed, every input but its start parks it.
func (b build[C, E, Origin]) tally(version int, jammed bool) *process.Version[log] {
	ask := process.NewAsk[C, E]("weigh")
	add := func(l *log, what string, grams int64) {
		if jammed {
			panic("jammed")
		}
		l.add(what, grams)
	}
	return process.Define("tally", version,
		process.StartOnCommand(func(_ *log, step *process.Step, c open) error {
			if c.Ask != "" {
				ask.For(c.Ask).Start(step, b.command(c.Kilos*1000))
			} else if c.Send != "" {
				step.Send(c.Send, b.command(c.Kilos*1000))
			}
			return nil
		}),
		process.On(E.id, func(l *log, _ *process.Step, e E) { add(l, "event", e.grams()) }),
		process.OnCall(ask, func(l *log, _ *process.Step, e E, err error) { add(l, fmt.Sprint("answer ", err), e.grams()) }),
		process.OnRejected(func(l *log, _ *process.Step, c C, _ error) { add(l, "rejected", c.grams()) }),
	)
}

func (b build[C, E, Origin]) totals() *projection.View[total] {
	return projection.Define("totals", 1, projection.On(E.id, func(t *total, e E) { t.Grams += e.grams() }))
}

func (b build[C, E, Origin]) app() runtime.App {
	return runtime.App{b.scale(), b.tally(1, false), b.totals()}
}

func outside() journal.Stream { return journal.Stream{Name: "dock", ID: "d"} }

func typesIn(t testing.TB, records iter.Seq2[journal.Record, error]) (names []string) {
	t.Helper()
	for r, err := range records {
		require.NoError(t, err)
		names = append(names, r.Type)
	}
	return names
}
