package evolvetest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/internal/formspb"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/runtimetest"
)

// faulty is a later build whose upcast panics on an event of 13 kilos.
func faulty(definitions ...messages.Definition) runtime.App {
	return append(upcasts(func(e weighedKilos) *formspb.Weighed {
		if e.Kilos == 13 {
			panic("unlucky")
		}
		return eventToProtobuf(e)
	}), definitions...)
}

func TestLoadingStopsAtARenamedOrigin(t *testing.T) {
	s := runtimetest.New(t, runtime.App{kilos().scale()})
	s.Given(kilos().scale().Stream("a"), weighedKilos{"a", 13}, tared{}, weighedKilos{"a", 2})
	s.Deploy(faulty(grams().scale()))
	s.When("a", weighGrams{5})
	s.Then(weighedGrams{"a", 5})
	require.Equal(t, total{2005}, runtimetest.EntityState(s, grams().scale(), "a"))
}

func TestAPanickingUpcastGivesNoPartialState(t *testing.T) {
	scale := grams().scale()
	s := runtimetest.New(t, runtime.App{kilos().scale()})
	s.GivenCommand("a", weighKilos{1}, weighKilos{13}, weighKilos{80})
	s.Deploy(faulty(scale))
	for range 2 {
		s.When("a", weighGrams{10_000})
		s.ThenRejected(runtime.ErrFailed)
	}
	_, _, err := scale.Load(t.Context(), s.Node(), "a")
	require.ErrorContains(t, err, "scale/a/2: the upcast from scale.Weighed to forms.Weighed failed: panic: unlucky")
	require.Len(t, typesIn(t, s.Node().Stored().Backward(t.Context(), scale.Stream("a"), 0)), 3)
	s.WhenEvent(outside(), weighedKilos{"b", 13})
	s.ThenRejected(runtime.ErrFailed) // What could not be read is not stored.

	s.Deploy(later(scale))
	s.When("a", weighGrams{10_000})
	s.ThenRejected(errHeavy)
	require.Equal(t, total{94_000}, runtimetest.EntityState(s, scale, "a"))
}

func TestASnapshotAndTheEventsAfterItGiveTheSameStateUnderAnUpcast(t *testing.T) {
	s := runtimetest.New(t, runtime.App{kilos().scale()})
	for i := range 150 {
		s.GivenCommand("a", weighKilos{int64(i % 2)})
	}
	s.Deploy(later(grams().scale()))
	s.GivenCommand("a", weighGrams{1})
	require.Equal(t, total{75_001}, runtimetest.EntityState(s, grams().scale(), "a"))
}

func TestABuildThatLacksAFormFailsOnItAndDoesNotSkipIt(t *testing.T) {
	s := runtimetest.New(t, runtime.App{kilos().scale()})
	s.GivenCommand("old", weighKilos{99})
	s.Deploy(later(grams().scale()))
	s.GivenCommand("new", weighGrams{99_000})

	s.Deploy(runtime.App{grams().scale()})
	s.GivenCommand("new", weighGrams{1})
	_, err := s.Node().Send(t.Context(), "old", weighGrams{5000})
	require.ErrorContains(t, err, "restore the upcast from scale.Weighed to forms.Weighed")

	s.Deploy(runtime.App{kilos().scale()})
	s.GivenCommand("old", weighKilos{1})
	_, err = s.Node().Send(t.Context(), "new", weighKilos{5})
	require.ErrorContains(t, err, "cannot read scale.Weighed3, which is a form of scale.Weighed: run the later build")
}

// weighKilosAt is weighKilos with an added field.
type weighKilosAt struct {
	Kilos int64
	Dock  string
}

func (weighKilosAt) MessageName() string { return "scale.Weigh" }
func (c weighKilosAt) grams() int64      { return c.Kilos * 1000 }

func TestAnIdempotencyKeyOutlastsAChangeOfItsMessage(t *testing.T) {
	key := runtime.IdempotencyKey
	s := runtimetest.New(t, runtime.App{kilos().scale()})
	s.When("a", weighKilos{1}, key("command"))
	s.WhenEvent(outside(), weighedKilos{"x", 1}, key("event"))
	s.Then(weighedKilos{"a", 1})

	s.Deploy(runtime.App{build[weighKilosAt, weighedKilos, tared]{event: kilos().event}.scale()})
	s.When("a", weighKilosAt{Kilos: 1}, key("command"))
	s.Then()

	s.Deploy(later(grams().app()...))
	s.When("a", weighKilos{1}, key("command"))
	s.When("a", weighGrams{1000}, key("command"))
	s.WhenEvent(outside(), weighedKilos{"x", 1}, key("event"))
	s.WhenEvent(outside(), weighedGrams{"x", 1000}, key("event"))
	s.Then()
	require.Len(t, typesIn(t, s.Node().Forward(t.Context(), outside(), 0)), 1)

	s.When("a", weighKilos{2}, key("later"))
	s.When("a", weighGrams{2000}, key("later"))
	s.Then(weighedGrams{"a", 2000})

	for _, reuse := range []func(){
		func() { s.When("a", weighKilos{2}, key("command")) },
		func() { s.When("a", weighGrams{2001}, key("later")) },
		func() { s.When("a", weighKilos{3}, key("later")) },
		func() { s.WhenEvent(outside(), weighedGrams{"x", 1001}, key("event")) },
		func() { s.WhenEvent(outside(), zeroed{}, key("event")) },
	} {
		reuse()
		s.ThenRejected(runtime.ErrKeyReused)
	}
}

func TestARuleMayStillEmitTheOldForm(t *testing.T) {
	scale := actors.Define("scale",
		actors.Decide(func(_ total, d *actors.Decision, c weighGrams) error {
			d.Emit(weighedKilos{d.ID(), c.Grams / 1000})
			return nil
		}),
		actors.Apply(func(s *total, e weighedGrams) { s.Grams += e.Grams }),
	)
	tally := grams().tally(1, false)
	s := runtimetest.New(t, later(scale, tally))
	s.When("t", open{Ask: "t", Kilos: 2})
	s.Then(weighedGrams{"t", 2000})
	require.ElementsMatch(t, []string{"event 2000", "answer <nil> 2000"}, runtimetest.State(s, tally, "t").Lines)
	require.Equal(t, total{2000}, runtimetest.EntityState(s, scale, "t"))
}

func TestOpenNamesEveryWrongConversion(t *testing.T) {
	_, err := runtime.Open(t.Context(), later(
		kilos().scale(), kilos().tally(1, false), kilos().totals(),
		process.Define("starter", 1, process.StartOn(weighedKilos.id, func(*log, *process.Step, weighedKilos) {})),
		messages.Upcast(func(weighedGrams) weighedKilos { return weighedKilos{} }),
		messages.Upcast(func(weighKilos) open { return open{} }),
		messages.Upcast(func(c open) open { return c }),
		messages.Upcast[open, journal.Seq](nil),
		messages.Rename[open]("no name"),
		messages.Downcast(func(*formspb.Weighed) weighedKilos { return weighedKilos{} }),
		&messages.Conversion{},
	), runtime.Config{Dir: t.TempDir()})
	require.ErrorIs(t, err, runtime.ErrDefinition)
	for _, want := range []string{
		"upcast from scale.Weighed3 to scale.Weighed: it closes a cycle",
		"upcast from scale.Weigh to tally.Open: the app also has the upcast from scale.Weigh to scale.Weigh2",
		"upcast from tally.Open to tally.Open: both forms have one name",
		"its function is nil", "journal.Seq is not a message", `"no name" is not a valid name`, "it is the zero Conversion",
		"downcast from forms.Weighed to scale.Weighed: forms.Weighed is read as scale.Weighed3, so this would never run",
		"entity scale: it takes scale.Weigh, which is read as scale.Weigh2", "entity scale: it takes scale.Tared",
		"process tally 1: it takes scale.Weigh,", "process starter 1: it takes scale.Weighed,", "ask weigh: it takes scale.Weighed,",
		"projection totals 1: it takes scale.Weighed,", "message scale.Tared: both",
	} {
		require.ErrorContains(t, err, want)
	}
}
