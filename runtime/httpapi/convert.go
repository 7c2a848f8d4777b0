package httpapi

import (
	"slices"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
	"github.com/baton/baton/takeover"
)

// each converts a list. The result is never nil.
func each[A, B any](list []A, convert func(A) B) []B {
	out := make([]B, len(list))
	for i, a := range list {
		out[i] = convert(a)
	}
	return out
}

func eventOf(r journal.Record) api.Event {
	return api.Event{Seq: uint64(r.Seq), Message: wire.Message(r.Encoded)}
}

func summaryOf(s runtime.Summary) api.Summary {
	return api.Summary{ID: s.Stream.ID, Process: s.Process, Version: s.Version, Status: string(s.Status), Started: s.Started, Ended: s.Ended}
}

func instanceOf(in runtime.Instance) api.Instance {
	if len(in.State) == 0 {
		in.State = nil
	}
	return api.Instance{
		Summary: summaryOf(in.Summary), Seq: uint64(in.Seq), State: in.State, Failure: wire.Failure(in.Err),
		Parking: in.Parking, ParkedOn: parkedOn(in), Stayed: in.Stayed, MovedBy: in.MovedBy,
		Timers:   each(in.Timers, func(t runtime.Timer) api.Timer { return api.Timer(t) }),
		Calls:    each(in.Calls, func(c runtime.OpenCall) api.Call { return api.Call(c) }),
		Claims:   each(in.Claims, func(c runtime.Claim) api.Claim { return api.Claim(c) }),
		Children: each(in.Children, func(s journal.Stream) api.Stream { return api.Stream(s) }),
		Held:     each(in.Held, heldOf), Parent: api.Stream(in.Parent), Cut: in.Cut, Unanswered: in.Unanswered, Late: in.Late,
	}
}

func heldOf(m runtime.Held) api.Held {
	return api.Held{
		Message: wire.Message(m.Encoded), Kind: m.Kind.String(), Name: m.Name, Tag: m.Tag,
		CorrelationID: m.CorrelationID, CausationID: m.CausationID, Expires: m.Expires,
	}
}

func listedProblemOf(p runtime.Problem) api.Problem {
	return api.Problem{ID: p.ID, Kind: string(p.Kind), Stream: api.Stream(p.Stream), Reason: p.Reason, Since: p.Since, Message: heldOf(p.Message)}
}

func processOf(p runtime.ProcessInfo) api.Process {
	return api.Process{Name: p.Name, Current: p.Current().Number, Versions: each(p.Versions, func(v runtime.VersionInfo) api.Version {
		return api.Version{
			Process: v.Process, Version: v.Number, Current: v.Current, Percent: v.Percent, Deployed: v.Deployed, Retired: v.Retired,
			Running: v.Running, Parked: v.Parked, Ended: v.Ended, Late: v.Late, Skipped: v.Skipped, Needed: v.Needed,
		}
	})}
}

func rolloutOf(p runtime.Progress) api.Rollout {
	plan, o := api.Plan{Process: p.From.Process, From: p.From.Number, To: p.To.Number}, p.Options
	if p.To.Process != p.From.Process {
		plan.ToProcess = p.To.Process
	}
	return api.Rollout{
		ID: p.ID, Plan: plan, Scope: api.Scope{IDs: o.IDs, Percent: o.Percent, PerSecond: o.PerSecond, Lazy: o.Lazy, MaxParked: o.MaxParked},
		Status: string(p.Status), Reason: p.Reason, Undoes: p.Undoes, UndoneBy: p.UndoneBy, Created: p.Created,
		Moved: p.Moved, Stayed: p.Stayed, Parked: p.Parked, Left: p.Left,
	}
}

func optionsOf(s api.Scope) takeover.Options {
	return takeover.Options{IDs: s.IDs, Percent: s.Percent, PerSecond: s.PerSecond, Lazy: s.Lazy, MaxParked: s.MaxParked}
}

func handoffOf(r takeover.Result) api.Handoff {
	carried := func(c takeover.Carried) api.Carried { return api.Carried(c) }
	return api.Handoff{
		ID: r.ID, Reason: r.Reason, Before: r.Before, After: r.After, Held: r.Held, Outputs: each(r.Outputs, wire.Record),
		Timers: each(r.Timers, carried), Calls: each(r.Calls, carried), Claims: each(r.Claims, carried),
	}
}

func parkedOn(in runtime.Instance) *int {
	if i := slices.IndexFunc(in.Held, func(h runtime.Held) bool { return h.Parked }); i >= 0 {
		return &i
	}
	return nil
}
