package httpapi

import (
	"net/http"
	"reflect"
	"slices"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
)

// The routes of which the API description has one more for each of the app's messages.
const (
	entityCommandPath   = "/v1/entities/{kind}/{id}/{command}"
	instanceCommandPath = "/v1/instances/{process}/{id}/{command}"
	publishPath         = "/v1/streams/{name}/{id}/{event}"
)

// table returns every route, the busiest first.
func (h *Handler) table() []*route {
	return slices.Concat(h.inputRoutes(), h.readRoutes(), h.subscriptionRoutes(), h.projectionRoutes(), h.pastRoutes(), h.operatorRoutes(), h.repairRoutes(), h.rolloutRoutes(), h.clusterRoutes(), h.personalRoutes(), h.copyRoutes(), h.surveyRoutes(), h.frontRoutes(), h.nodeRoutes())
}

func waitParam(until string) param {
	return param{"query", "wait", "string", "Waits up to this long, such as 30s, until " + until + "."}
}

func cutParam() param { return param{"query", "limit", "integer", "Lists only this many."} }

func pageParams(more ...param) []param {
	return append(more,
		param{"query", "after", "string", `The "next" of the page before.`},
		param{"query", "limit", "integer", "The size of a page: 100 by default, and at most 1,000."})
}

func (h *Handler) inputRoutes() []*route {
	envelope := []param{
		{"header", api.HeaderCorrelationID, "string", "Puts all that follows under this correlation ID."},
		{"header", api.HeaderCausationID, "string", "Names the cause."},
		{"header", api.HeaderMetadata, "string", "Entries for the metadata, as a=1&b=2."},
		{"header", api.TraceParent, "string", "W3C trace context, kept in the metadata."},
		{"header", api.TraceState, "string", "W3C trace context, kept in the metadata."},
	}
	event := slices.Concat(envelope, []param{{"header", "If-Match", "string", `The stream's sequence, as "3". "0" expects a new stream.`}})
	command := slices.Concat(event, []param{
		waitParam("the instance has ended, or the event that is asked for has come"),
		{"query", "ask", "string", "Answers with the first event of this type from the command's turn on."},
	})
	message := func(path, summary string, answer func(*request) (api.Receipt, error), params []param) *route {
		return answering(http.MethodPost, path, summary, answer, params).with(func(r *route) { r.oneMessage = true })
	}
	return []*route{
		message(entityCommandPath, "Send a command to an entity", h.sendToEntity, command),
		message(instanceCommandPath, "Send a command to an instance", h.sendToInstance, command),
		message("/v1/commands/{id}/{command}", "Send a command to whatever takes its type", h.sendByType, command),
		message(publishPath, "Publish an event", h.publish, event),
		newRoute(http.MethodPost, "/v1/events", "Publish CloudEvents 1.0: binary, structured or batch", h.publishCloudEvents, event).
			with(func(r *route) { r.in, r.out = reflect.TypeFor[cloudEvent](), reflect.TypeFor[cloudEventsAnswer]() }),
		post("/v1/batch", "Send and publish many messages", api.MaxBatch, h.submit, envelope...),
	}
}

func (h *Handler) readRoutes() []*route {
	stored := param{"query", "stored", "boolean", "Gives each message in the form in which it was written, with no upcast."}
	ordered := pageParams(param{"query", "order", "string", "asc, or desc for the newest first."})
	filter := []param{
		{"query", "process", "string", "Only this process."},
		{"query", "version", "integer", "Only this version of it."},
		{"query", "status", "string", "running, parked or ended."},
		{"query", "started_after", "string", "An RFC 3339 time."},
		{"query", "started_before", "string", "An RFC 3339 time."},
	}
	return []*route{
		read("/v1/entities/{kind}/{id}", "Read an entity's state", h.entity, pointParams()...),
		read("/v1/entities/{kind}/{id}/events", "List an entity's events", h.entityEvents, append(ordered, stored)...),
		read("/v1/instances/{process}/{id}", "Inspect an instance", h.inspect, waitParam("it has ended"),
			param{"query", "unstarted", "boolean", "Also shows an instance that has not started, with its held events."}).after(h.waitForEnd),
		read("/v1/instances/{process}/{id}/history", "List an instance's records", h.history, append(ordered, stored)...),
		read("/v1/instances", "List instances", h.instances, slices.Concat(filter, ordered)...),
		read("/v1/instances/count", "Count instances", h.count, filter...),
		read("/v1/streams/{name}/{id}", "List any stream's records", h.streamRecords, append(ordered, stored)...),
		get("/v1/streams/{name}/{id}/await", "Find or wait for an event", h.await, waitParam("the event has come"),
			param{"query", "type", "string", "The event's type."}, param{"query", "after", "integer", "Only events after this sequence."}),
		read("/v1/feed/{partition}", "List a partition's records in the order of their commit", h.feed, pageParams(stored)...),
		list[api.Correlation]("/v1/correlations/{id}", "List what happened under a correlation ID", h.correlated, cutParam()),
	}
}

func (h *Handler) operatorRoutes() []*route {
	const one, many = "/v1/instances/{process}/{id}/actions/", "/v1/processes/{name}/"
	return []*route{
		act(one+"resume", "Offer a parked instance its input again", h.resumeOne),
		post(one+"skip", "Drop the input that an instance is parked on", 0, h.skipOne),
		act(one+"terminate", "End an instance at once", h.terminateOne),
		post(one+"move-timer", "Give a timer a new deadline", 0, h.moveOneTimer),
		post(many+"resume", "Resume many instances", api.MaxBatch, h.resumeMany),
		post(many+"skip", "Skip the input of many instances", api.MaxBatch, h.skipMany),
		post(many+"terminate", "Terminate many instances", api.MaxBatch, h.terminateMany),
		post(many+"move-timer", "Move a timer of many instances", api.MaxBatch, h.moveManyTimers),
		list[api.Problems]("/v1/problems", "List what needs an operator", h.problems, cutParam()),
		post("/v1/problems/retry", "Try problems again", api.MaxBatch, h.retryProblems),
		post("/v1/problems/dismiss", "Delete problems and their messages", api.MaxBatch, h.dismissProblems),
	}
}

func (h *Handler) rolloutRoutes() []*route {
	return []*route{
		read("/v1/processes", "List processes and their versions", h.processes),
		read("/v1/processes/{name}", "Count a process's instances by version", h.process),
		post("/v1/processes/{name}/promote", "Choose where new instances start", 0, h.promote),
		newRoute(http.MethodPost, "/v1/rollouts", "Start a rollout, or preview one", h.newRollout, []param{cutParam()}).with(func(r *route) {
			r.in, r.out, r.unhurried = reflect.TypeFor[api.NewRollout](), reflect.TypeFor[rolloutAnswer](), true
		}),
		read("/v1/rollouts", "List rollouts", h.rollouts, param{"query", "last", "integer", "Lists only the newest this many."}),
		read("/v1/rollouts/{id}", "Read a rollout's progress", h.rollout, waitParam("it is no longer running")).after(h.waitForRollout),
		list[api.Stays]("/v1/rollouts/{id}/stayed", "List the instances that did not move", h.stayed, cutParam()),
		act("/v1/rollouts/{id}/pause", "Pause a rollout", h.changeRollout((*runtime.Rollout).Pause)),
		act("/v1/rollouts/{id}/resume", "Resume a rollout", h.changeRollout((*runtime.Rollout).Resume)),
		act("/v1/rollouts/{id}/stop", "Stop a rollout for good", h.changeRollout((*runtime.Rollout).Stop)),
		post("/v1/rollouts/{id}/widen", "Make a rollout cover more", runtime.MaxRolloutIDs, h.widen),
		act("/v1/rollouts/{id}/rollback", "Start the rollout that undoes this one", h.rollback),
	}
}

func (h *Handler) clusterRoutes() []*route {
	const member = "/v1/cluster/members/{name}/"
	slow := func(r *route) { r.unhurried = true }
	return []*route{
		get("/v1/cluster", "List a cluster's nodes and partitions", h.cluster),
		act(member+"drain", "Move a node's partitions to the others", h.changeMember((*runtime.Node).Drain)).with(slow),
		act(member+"undrain", "Let a node have partitions again", h.changeMember((*runtime.Node).Undrain)),
		act(member+"remove", "Take another node out of the cluster for good", h.changeMember((*runtime.Node).RemoveMember)).with(slow),
	}
}

func (h *Handler) nodeRoutes() []*route {
	open := func(r *route) { r.access = anyone }
	raw := func(path, summary, media string, serve func(*request) error) *route {
		return newRoute(http.MethodGet, path, summary, serve, nil).with(func(r *route) { r.media = media })
	}
	routes := []*route{
		get("/healthz", "Probe whether the node runs", probe(h.alive)).with(open),
		get("/readyz", "Probe whether the node takes requests", probe(h.takesRequests)).with(open),
		get("/v1/app", "List the build's definitions and messages", h.app),
		read("/v1/health", "List warnings for an operator", h.health),
		raw("/openapi.json", "Read this description", mediaJSON, h.serveOpenAPI),
		raw("/v1/backup", "Download a backup", mediaBinary, h.backup).with(func(r *route) { r.access, r.unhurried = writers, true }),
	}
	if h.options.Metrics != nil {
		routes = append(routes, raw("/metrics", "Read Prometheus metrics", "text/plain", h.metrics))
	}
	return routes
}
