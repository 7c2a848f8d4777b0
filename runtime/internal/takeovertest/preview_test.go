package takeovertest

import (
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

func (both) TestAPreviewWritesNothingAndAgreesWithTheRollout(t suite.T) {
	to := scripted(2, "pang")
	plan := takeover.Define(v1, to, func(h *takeover.Handoff, d diary) (diary, error) {
		actor(2).run(&d, h.Step, Do{Note: "adopted", Ship: "home", Claim: "ticket of " + h.ID()})
		return d, nil
	}).RenameTimer(ping, pong)
	w := open(t, v1, to, plan)
	w.service.set(hanging)
	ids := numbered("o", 300) // Several pages in each partition.
	publishEach(w, ids, func(id string) Begin {
		timer := map[bool]process.Timer{true: pang, false: ping}[id[len(id)-1] == '7']
		return Begin{ID: id, Note: id, Fetch: id, Timers: deadlines{timer.For(id): time.Hour}}
	})
	options := takeover.Options{Percent: 60, IDs: ids[:40]}

	fail := func() { t.Error("the preview wrote to the store") }
	if !w.site.Clustered() { // There each read moves its partition's place in the log, which is stored.
		w.beforeWrite.Store(&fail)
	}
	before := w.feed()
	results := w.preview(plan, options)
	w.settle()
	w.beforeWrite.Store(nil)
	w.Equal(before, w.feed())

	r := w.rollout(plan, options)
	stayed := w.stayed(r)
	w.NotEmpty(stayed)
	w.done(r, len(results)-len(stayed), len(stayed))
	for id, result := range results {
		w.Equal(stayed[id], result.Reason)
		w.JSONEq(`{"Seen":["1:`+id+`"]}`, string(result.Before))
		w.Equal([]takeover.Carried{{Name: "fetch", Tag: id}}, result.Calls)
		in := w.inspect(id)
		w.Equal([]takeover.Carried{takeover.Carried(in.Timers[0])}, result.Timers)
		if !result.Moves() {
			w.Nil(result.After)
			continue
		}
		w.JSONEq(string(in.State), string(result.After))
		w.Equal([]takeover.Carried{{Name: "ticket", Tag: "ticket of " + id}}, result.Claims)
		var kinds []journal.Kind
		for _, output := range result.Outputs {
			kinds = append(kinds, output.Kind)
		}
		w.Equal([]journal.Kind{journal.TimerRenamed, journal.CommandSent, journal.KeyClaimed}, kinds)
	}
}
