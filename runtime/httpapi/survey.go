package httpapi

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/takeover"
)

// surveyRoutes returns the routes that sum a store up, each at a cost that does not grow with it.
func (h *Handler) surveyRoutes() []*route {
	return []*route{
		get("/v1/outline", "List the entities and plans, and say whether the token is read-only", h.outline),
		get("/v1/stats", "Read this node's load", func(*request) (api.Stats, error) { return api.Stats(h.node.Stats()), nil }),
		read("/v1/throughput", "Read the turns a second, by name and by partition", h.throughput),
		read("/v1/search", "Find instances and entities by the beginning of their IDs", h.search, pageParams(
			param{"query", "name", "string", "Only this process or entity."}, param{"query", "prefix", "string", "What the IDs begin with."},
			param{"query", "instances", "boolean", "Leaves out entities."})...),
		read("/v1/processes/{name}/diagrams", "List each version's inputs, and what was seen to follow them", h.diagrams),
		read("/v1/problems/causes", "Group problems by cause", h.causes, param{"query", "brief", "boolean", "Leaves out members and examples."}),
	}
}

func (h *Handler) outline(q *request) (api.Outline, error) {
	out := api.Outline{Entities: slices.Sorted(maps.Keys(h.names.entities)), ReadOnly: h.guard.authorize(q.r, writers) != nil, Now: h.node.Now()}
	for _, d := range h.node.App() {
		if p, ok := d.(takeover.Definition); ok {
			from, to := p.Machine().From, p.Machine().To
			plan := api.Plan{Process: from.Process, From: int(from.Number), To: int(to.Number)}
			if to.Process != from.Process {
				plan.ToProcess = to.Process
			}
			out.Plans = append(out.Plans, plan)
		}
	}
	return out, nil
}

func (h *Handler) throughput(q *request) (api.Throughput, error) {
	t, err := h.node.Throughput(q.ctx)
	return api.Throughput(t), err
}

func (h *Handler) search(q *request) (api.Matches, error) {
	limit, err := q.pageSize()
	only, onlyErr := parseParam(q, "instances", "true or false", strconv.ParseBool)
	if err := cmp.Or(err, onlyErr); err != nil {
		return api.Matches{}, err
	}
	p, err := h.node.Search(q.ctx, runtime.Search{Name: q.query.Get("name"), Prefix: q.query.Get("prefix"), OnlyInstances: only, Limit: limit, After: q.query.Get("after")})
	return api.Matches{Next: p.Next, Matches: each(p.Instances, func(s runtime.Summary) api.Match {
		if s.Status == "" {
			return api.Match{Stream: api.Stream(s.Stream)}
		}
		return api.Match{Stream: api.Stream(s.Stream), Instance: new(summaryOf(s))}
	})}, err
}

func (h *Handler) diagrams(q *request) (api.Diagrams, error) {
	all, err := h.node.Diagrams(q.ctx, q.arg(0))
	return api.Diagrams{Diagrams: each(all, func(d runtime.Diagram) api.Diagram {
		return api.Diagram{Process: d.Version.Process, Version: d.Version.Number, Inputs: each(d.Inputs, diagramInputOf)}
	})}, err
}

func diagramInputOf(in runtime.DiagramInput) api.DiagramInput {
	return api.DiagramInput{Kind: in.Kind.String(), Name: in.Name, Starts: in.Starts, Seen: in.Seen, Outputs: each(in.Outputs, func(o runtime.DiagramOutput) api.DiagramOutput {
		return api.DiagramOutput{Kind: o.Kind.String(), Name: o.Name, AfterFailure: o.AfterFailure, Seen: o.Seen}
	})}
}

func (h *Handler) causes(q *request) (api.Causes, error) {
	brief, err := parseParam(q, "brief", "true or false", strconv.ParseBool)
	if err != nil {
		return api.Causes{}, err
	}
	all, err := h.node.Causes(q.ctx)
	failing := each(all.Failing, func(f runtime.FailingCall) api.FailingCall { return api.FailingCall(f) })
	return api.Causes{Parked: all.Parked, Cut: all.Cut, Failing: failing, Causes: each(all.Causes, func(c runtime.Cause) api.Cause {
		out := api.Cause{
			Kind: string(c.Kind), Process: cmp.Or(c.Version.Process, c.Process), Version: c.Version.Number,
			Message: c.Message, Reason: c.Reason, First: c.First, Last: c.Last, Count: len(c.Members),
		}
		if !brief {
			out.Examples = each(c.Examples, listedProblemOf)
			out.Members = each(c.Members, func(m runtime.CauseMember) api.CauseMember {
				return api.CauseMember{Problem: m.Problem, ID: m.ID, Seq: uint64(m.Seq)}
			})
		}
		return out
	})}, err
}
