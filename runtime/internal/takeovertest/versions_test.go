package takeovertest

import (
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

func (both) TestPromoteSendsAStableShareOfNewInstancesToAVersion(t suite.T) {
	w := open(t, v1, v2, up)
	w.promote(v2, runtime.Percent(25))
	w.crash()
	w.begin("o", 400)
	w.InDelta(100, len(w.live(2)), 30)
	w.Equal([]int{75, 25}, []int{w.info(v1).Percent, w.info(v2).Percent})
	w.Empty(w.preview(up, takeover.Options{Percent: 25}), "a rollout's share is the same IDs")

	w.ErrorIs(w.node.Promote(w.ctx, v1, runtime.Percent(50)), runtime.ErrConflict)
	w.ErrorIs(w.node.Promote(w.ctx, v2, runtime.Percent(101)), runtime.ErrInvalid)
	w.ErrorIs(w.node.Promote(w.ctx, v3), runtime.ErrNotFound)
	canary := w.live(2)
	w.promote(v2, runtime.Percent(0))
	w.begin("p", 50)
	w.Equal(canary, w.live(2))
}

func (both) TestNeededSaysWhenAVersionsCodeCanGo(t suite.T) {
	w := open(t, v1, v2, up)
	w.publish(Begin{ID: "a"}, Begin{ID: "parked"}, Do{ID: "parked", PanicOn: 1}, Begin{ID: "ended", Note: "done", End: true})
	w.Equal([]string{"new instances start on it", "it has 2 live instances"}, w.info(v1).Needed)
	w.Empty(w.info(v2).Needed)
	r := w.rollout(up, lazily)
	w.Equal([]string{r.ID + " moves instances to it"}, w.info(v2).Needed)
	w.promote(v2)
	live, err := w.node.Live(w.ctx, v1)
	w.NoError(err)
	w.Equal(2, live)
	w.rollout(up, everyone)
	w.Empty(w.info(v1).Needed)

	w.deploy(v2)
	w.publish(Do{ID: "ended", Note: "late"}, Do{ID: "a", Note: "goes on"})
	w.Equal([][]string{{"1:done"}, {"2:goes on"}}, [][]string{w.seen("ended"), w.seen("a")})
	w.Equal([]any{false, 1, 1}, []any{w.info(v1).Deployed, w.info(v1).Ended, w.info(v1).Late})
}

// rows closes the node, and returns every key and value in its store.
func (w *world) rows() map[string]string {
	w.close()
	db, err := pebble.Open("data/journal", &pebble.Options{FS: w.disk, ReadOnly: true, Logger: quiet{pebble.DefaultLogger}})
	w.NoError(err)
	it, err := db.NewIter(nil)
	w.NoError(err)
	rows := map[string]string{}
	for it.First(); it.Valid(); it.Next() {
		rows[string(it.Key())] = string(it.Value())
	}
	w.NoError(it.Close())
	w.NoError(db.Close())
	return rows
}

type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}

func TestOpenRefusesABuildThatCannotServeTheStoreAndWritesNothing(t *testing.T) {
	type renamed struct{ Street string }
	type retyped struct{ Address int }
	orderV3 := process.Define("order", 3, orderRules((*stateV2).address)...)
	w := open(suite.Embedded(t), orderV1, orderV2, orderV3)
	publishEach(w, numbered("o", 2), placed)
	w.promote(orderV2)
	w.promote(orderV3, runtime.Percent(5))
	before := w.rows()
	w.clock.Advance(time.Hour) // The deadlines are overdue.
	for want, build := range map[string]runtime.App{
		"order 1: it has 2 live instances":    {orderV2, orderV3},
		"order 2: new instances start on it":  {orderV1, orderV3},
		"order 2: new instances|lacks its":    {orderV1, process.Define[stateV2]("order", 2), orderV3},
		"order 3: new instances start on it":  {orderV1, orderV2},
		"order 1: it has|order 2:|order 3:":   {process.Define("order", 4, orderRules((*stateV2).address)...)},
		"$.Address is gone|2 live instances":  {process.Define("order", 1, orderRules(func(s *renamed) *string { return &s.Street })...), orderV2, orderV3},
		"$.Address was string and is integer": {process.Define[retyped]("order", 1), orderV2, orderV3},
		"2 live instances":                    {},
	} {
		err := w.tryDeploy(build...)
		w.ErrorIs(err, runtime.ErrIncompatible, want)
		for part := range strings.SplitSeq(want, "|") {
			w.ErrorContains(err, part)
		}
		w.Equal(before, w.rows())
	}
	w.deploy(orderV1, orderV2, orderV3)
	w.settle()
	w.Equal([]string{"cancel"}, w.handled("o-000"))
}

func (both) TestOpenAcceptsARenamedGoTypeWithAnAddedField(t suite.T) {
	type grown struct{ Address, Phone string }
	w := open(t, orderV1)
	w.publish(placed("a"))
	w.deploy(process.Define("order", 1, orderRules(func(s *grown) *string { return &s.Address })...))
	w.publish(paid("a"))
	w.Equal([]string{"ship home"}, w.handled("a"))
}

func (both) TestOpenRefusesAPlanThatDoesNotFitTheApp(t suite.T) {
	w := newWorld(t, 1)
	stranger := process.Define("stranger", 1, orderRules((*stateV2).address)...)
	for want, build := range map[string]runtime.App{
		"order 1 is not in the app":       {v2, up},
		"a pair of versions has one plan": {v1, v2, up, takeover.Replay(v1, v2, nil)},
		"different processes":             {orderV1, stranger, takeover.Define(orderV1, stranger, reshape)},
		"order 1 is retired":              {retired1, v2, down},
		"it leads nowhere":                {v1, takeover.Chain(up, down)},
		"links do not meet":               {v1, v2, takeover.Chain(up, up)},
		"has the state":                   {orderV1, v2, up},
	} {
		err := w.tryDeploy(build...)
		w.ErrorIs(err, runtime.ErrDefinition)
		w.ErrorContains(err, want)
	}
}
