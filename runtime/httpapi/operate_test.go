package httpapi_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/httpapi"
)

func (f *fixture) beginJobs(ids ...string) {
	var inputs []api.Input
	for _, id := range ids {
		inputs = append(inputs, api.Input{ID: id, Type: "job.Begin"})
	}
	require.NoError(f, must(f.client.Submit(f.Context(), inputs)).Err())
}

func (f *fixture) jam(id string) {
	must(f.client.Publish(f.Context(), api.Stream{Name: "floor", ID: id}, jam{id}))
	f.settle()
}

func (f *fixture) job(id string) api.Instance {
	return must(f.client.Inspect(f.Context(), api.Stream{Name: "job", ID: id}))
}

func numbered(prefix string, n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprintf("%s%04d", prefix, i))
	}
	return ids
}

func TestPaging(t *testing.T) {
	f, ctx, s := start(t, httpapi.ServerOptions{}), t.Context(), api.Stream{Name: "counter", ID: "c"}
	for range 2 {
		must(f.client.Submit(ctx, slices.Repeat([]api.Input{{ID: "c", Type: "counter.Add", Data: []byte(`{"by":1}`)}}, 600)))
	}
	forward, backward := collect(f.client.Forward(ctx, s, 0)), collect(f.client.Backward(ctx, s, 0))
	require.Len(t, forward, 1200)
	slices.Reverse(backward)
	require.Equal(t, forward, backward)
	require.Equal(t, forward[5:], collect(f.client.Feed(ctx, forward[0].Partition, forward[4].Position)))
	require.Equal(t, counter.Added{By: 1}, must(client.Decode[counter.Added](forward[0].Message)))
	f.get("/v1/entities/counter/c/events").ok(`"next":"100"`)
	f.get("/v1/entities/counter/c/events?after=1198&limit=2").ok(`"seq":1200`, `"next":""`)
	f.get("/v1/instances/job/none/history").problem(404, api.CodeNotFound)

	f.beginJobs(numbered("old", 5)...)
	between := f.clock.Now().Add(time.Second)
	f.clock.Advance(time.Minute)
	f.beginJobs("new")
	require.Len(t, collect(f.client.Instances(ctx, client.Query{Process: "job", Limit: 2})), 6)
	require.Equal(t, 5, must(f.client.Count(ctx, client.Query{Process: "job", Version: 2, Status: "running", StartedBefore: between})))
	require.Equal(t, "new", must(f.client.List(ctx, client.Query{StartedAfter: between})).Instances[0].ID)
}

func TestARepeatedSkipDropsNoSecondInput(t *testing.T) {
	f := start(t, httpapi.ServerOptions{})
	f.beginJobs("a")
	f.jam("a")
	f.jam("a")
	_, err := f.client.Send(t.Context(), "a", finish{})
	require.ErrorIs(t, err, runtime.ErrParked)

	const actions = "/v1/instances/job/a/actions/"
	at := fmt.Sprintf(`{"seq":%d}`, f.job("a").Seq)
	f.post(actions+"skip", `{}`).problem(400, api.CodeInvalid, "seq")
	f.post(actions+"skip", at).ok()
	f.settle()
	f.post(actions+"skip", at).problem(412, api.CodeWrongSeq)
	require.ErrorIs(t, must(f.client.Dismiss(t.Context(), collect(f.client.Problems(t.Context()))[0].ID)).Err(), runtime.ErrInvalid)
	require.Equal(t, "parked", f.job("a").Status)
	require.NoError(t, must(f.client.Skip(t.Context(), "job", api.InstanceAt{ID: "a", Seq: f.job("a").Seq})).Err())
	require.Equal(t, "running", f.job("a").Status)
}

func TestOperationsOnInstances(t *testing.T) {
	f, ctx := start(t, httpapi.ServerOptions{}), t.Context()
	f.beginJobs("a", "b", "c")
	f.jam("a")
	before := f.job("a").Seq
	f.post("/v1/instances/job/a/actions/resume", "").ok()
	f.settle()
	once := f.job("a").Seq
	results := must(f.client.Resume(ctx, "job", "a", "missing"))
	require.Nil(t, results.Results[0].Error)
	require.ErrorIs(t, results.Results[1].Error, runtime.ErrNotFound)
	require.True(t, before < once && once < f.job("a").Seq)

	due := f.clock.Now().Add(time.Hour)
	require.NoError(t, must(f.client.MoveTimer(ctx, "job", api.Timer{Name: "overdue", Due: due}, "b", "c")).Err())
	require.Equal(t, due, f.job("c").Timers[0].Due)
	f.post("/v1/instances/job/b/actions/move-timer", `{"name":"overdue"}`).problem(400, api.CodeInvalid, "due")
	f.post("/v1/instances/job/b/actions/move-timer", `{"name":"overdue","due":"2029-01-01T00:00:00Z"}`).ok()
	f.get("/v1/instances/job/b?wait=1m").ok(`"status":"ended"`)

	f.post("/v1/instances/job/a/actions/terminate", `{"force":true}`).problem(400, api.CodeInvalid, "force")
	f.post("/v1/instances/job/a/actions/terminate", "").ok()
	require.NoError(t, must(f.client.Terminate(ctx, "job", "c")).Err())
	require.ErrorIs(t, f.job("a").Failure.Err(), process.ErrTerminated)
	require.ErrorIs(t, f.job("c").Failure.Err(), process.ErrTerminated)
}

func TestProblems(t *testing.T) {
	f, ctx := start(t, httpapi.ServerOptions{}), t.Context()
	f.get("/v1/problems").ok(`{"problems":[]}`)
	f.jam("kept")
	f.jam("dropped")
	f.clock.Advance(8 * 24 * time.Hour)
	f.settle()
	ids := map[string]string{}
	for _, p := range collect(f.client.Problems(ctx)) {
		require.Equal(t, []string{"unmatched", "job.Jam"}, []string{p.Kind, p.Message.Type})
		ids[p.Stream.ID] = p.ID
	}
	cut := as[api.Problems](f.get("/v1/problems?limit=1").ok())
	require.True(t, cut.Cut && len(cut.Problems) == 1)

	f.beginJobs("kept", "dropped")
	require.NoError(t, must(f.client.Retry(ctx, ids["kept"])).Err())
	require.NoError(t, must(f.client.Dismiss(ctx, ids["dropped"])).Err())
	require.ErrorIs(t, must(f.client.Retry(ctx, ids["kept"])).Err(), runtime.ErrNotFound)
	f.settle()
	require.Equal(t, []string{"parked", "running"}, []string{f.job("kept").Status, f.job("dropped").Status})
}

var jobPlan = api.Plan{Process: "job", From: 1, To: 2}

func TestPreviewChangesNothing(t *testing.T) {
	f, ctx := start(t, httpapi.ServerOptions{}), t.Context()
	require.Equal(t, 1, must(f.client.Promote(ctx, "job", api.Promotion{Version: 1})).Current)
	f.beginJobs(append(numbered("j", 600), "stay")...)
	before := must(f.client.Processes(ctx))

	seen := 0
	summary := must(f.client.Preview(ctx, jobPlan, api.Scope{}, func(h api.Handoff) error {
		seen++
		require.Equal(t, "overdue", h.Timers[0].Name)
		return nil
	}))
	require.Equal(t, []int{601, 600, 1, 1}, []int{seen, summary.Moved, summary.Stayed, len(summary.Reasons)})
	require.Equal(t, 600, must(f.client.Preview(ctx, jobPlan, api.Scope{}, nil)).Moved)
	f.get("/v1/rollouts/"+summary.ID+"?wait=1m").ok(`"status":"done"`, `"moved":600`, `"preview":true`)
	f.post("/v1/rollouts", `{"process":"job","from":1,"to":2,"preview":true,"percent":101}`).problem(400, api.CodeInvalid)

	require.Equal(t, before, must(f.client.Processes(ctx)))
	require.Empty(t, must(f.client.Rollouts(ctx)))
}

func TestRollout(t *testing.T) {
	f, ctx := start(t, httpapi.ServerOptions{}), t.Context()
	must(f.client.Promote(ctx, "job", api.Promotion{Version: 1}))
	f.beginJobs("a", "b", "stay")
	for _, nobody := range []string{`"percent":0`, `"ids":[]`, `"ids":null`, `"precent":5`} {
		f.post("/v1/rollouts", `{"process":"job","from":1,"to":2,`+nobody+`}`).problem(400, api.CodeInvalid)
	}
	f.post("/v1/rollouts", `{"process":"job","from":2,"to":1}`).problem(404, api.CodeNotFound)

	id := must(f.client.StartRollout(ctx, jobPlan, api.Scope{IDs: []string{"a"}}, client.IdempotencyKey("k"))).ID
	require.Equal(t, id, must(f.client.StartRollout(ctx, jobPlan, api.Scope{IDs: []string{"a"}}, client.IdempotencyKey("k"))).ID)
	require.Equal(t, 1, must(f.client.WaitRollout(ctx, id)).Moved)
	require.Equal(t, "paused", must(f.client.PauseRollout(ctx, id)).Status)
	require.Len(t, must(f.client.Health(ctx)).Warnings, 1)
	must(f.client.WidenRollout(ctx, id, api.Scope{}))
	_, err := f.client.WaitRollout(ctx, id)
	require.ErrorIs(t, err, runtime.ErrHalted)
	must(f.client.ResumeRollout(ctx, id))
	done := must(f.client.WaitRollout(ctx, id))
	require.Equal(t, []int{2, 1, 1}, []int{done.Moved, done.Stayed, done.Left})
	require.Equal(t, "stay", collect(f.client.Stayed(ctx, id))[0].ID)
	f.get("/v1/instances/job/a/history").ok("TakeoverRequested", "TakeoverCompleted")

	back := must(f.client.Rollback(ctx, id))
	require.Equal(t, back.ID, must(f.client.Rollback(ctx, id)).ID)
	require.Equal(t, 2, must(f.client.WaitRollout(ctx, back.ID)).Moved)
	require.Equal(t, 3, must(f.client.Process(ctx, "job")).Versions[0].Running)
	require.Equal(t, "stopped", must(f.client.StopRollout(ctx, back.ID)).Status)
	f.post("/v1/rollouts/"+id+"/pause", "").problem(409, api.CodeHalted)
	require.Equal(t, 25, must(f.client.Promote(ctx, "job", api.Promotion{Version: 2, Percent: new(25)})).Versions[1].Percent)
}

func TestBackupRestores(t *testing.T) {
	f, ctx := start(t, httpapi.ServerOptions{}), t.Context()
	f.post(add, `{"by":7}`).ok()
	var backup bytes.Buffer
	require.NoError(t, f.client.Backup(ctx, &backup))

	files := vfs.NewMem()
	require.NoError(t, runtime.Restore(ctx, &backup, "copy", files))
	restored := must(runtime.Open(ctx, f.node.App(), runtime.Config{Dir: "copy", FS: files, Calls: shop.Calls()}))
	state, _, err := counter.Entity.Load(ctx, restored, "c")
	require.NoError(t, err)
	require.EqualValues(t, 7, state.Total)
	require.NoError(t, restored.Close())
}
