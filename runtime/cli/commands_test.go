package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/cli"
)

func (s shell) place(ids ...string) {
	for _, id := range ids {
		s.ok("publish", "web", id, "payment.Placed", `{"order":"`+id+`","within_ms":3600000}`)
	}
}

func TestSendAndItsExitCodes(t *testing.T) {
	s := serve(t)
	add := []string{"send", "c", "counter.Add", `{"by":9007199254740993}`, "--idempotency-key", "k"}
	require.Equal(t, s.ok(add...), s.ok(add...))
	require.Equal(t, `{"seq":1,"state":{"total":9007199254740993}}`+"\n", s.ok("inspect", "counter", "c", "--json"))
	require.Regexp(t, `status +ended`, s.ok("send", "c", "checkout.Place", "--wait"))
	require.Regexp(t, `answer +counter.Added`, s.ok("send", "d", "counter.Add", `{"by":1}`, "--answer", "counter.Added", "--expect", "0",
		"--correlation-id", "mine", "--metadata", "user=ada"))
	require.Equal(t, map[string]string{"user": "ada"}, lines[api.Record](s, "correlation", "mine")[0].Metadata)

	s.fails(cli.ExitRejected, "bags", "send", "h", "household.Reserve", `{"order":"o","bags":4}`)
	s.fails(cli.ExitConflict, "sequence", "send", "c", "counter.Add", `{"by":1}`, "--expect", "0")
	s.fails(cli.ExitInvalid, "colour", "send", "c", "counter.Add", `{"colour":1}`)
	s.fails(cli.ExitInvalid, "line 2", "send", "c", "counter.Add", "{\n'by':1}")
	s.fails(cli.ExitNotFound, "no-such-file", "send", "c", "counter.Add", "@no-such-file")
	s.fails(cli.ExitNotFound, "nobody", "inspect", "payment", "nobody")
	s.fails(cli.ExitNotFound, "no records", "history", "payment", "nobody")
	require.Zero(t, s.stop())
	s.fails(cli.ExitTryAgain, "", "processes", "--timeout", "50ms")
}

func TestAWaitThatRunsOutSaysHowThingsStand(t *testing.T) {
	s := serve(t)
	_, stderr, code := s.run("send", "j", "test.Jam", "--answer", "test.Mistyped", "--timeout", "2s")
	require.Equal(t, cli.ExitTryAgain, code, stderr)
	require.Regexp(t, `(?s)warning: .*"test.Mistyped".*has taken effect`, stderr)
	s.fails(cli.ExitTryAgain, "jam/j is still parked", "inspect", "jam", "j", "--wait", "--timeout", "50ms")
	s.fails(cli.ExitTryAgain, "has still not started", "inspect", "jam", "k", "--wait", "--timeout", "50ms")
}

func TestVersionsAndHandoffsReadPlainly(t *testing.T) {
	s := serve(t)
	require.Regexp(t, `payment +2 .*not promoted yet`, s.ok("promote", "payment", "1"))
	s.place("o")
	s.ok("promote", "payment", "2")
	s.ok("rollout", "start", "payment", "1", "2", "--wait")
	require.Regexp(t, `TakeoverRequested to payment 2 with \{"items":\[\]\}`, s.ok("history", "payment", "o"))
	require.Regexp(t, `payment +1 .*can be deleted`, s.ok("processes"))
}

func TestAnotherAppsHelpSaysWhoseNamesTheExamplesUse(t *testing.T) {
	var help buffer
	require.Zero(t, cli.Run(t.Context(), cli.Program{Name: "mine", Stdout: &help}, "send", "--help"))
	require.Contains(t, help.String(), "which 'mine processes' lists")
	require.NotContains(t, shell{t: t}.ok("send", "--help"), "shop example")
}

func TestBadUsageNamesTheCause(t *testing.T) {
	s := shell{t: t}
	for cause, args := range map[string][]string{
		"inspect":              {"inspekt"},
		`"begin"`:              {"rollout", "begin"},
		"--colour":             {"version", "--colour"},
		`"data" not set`:       {"verify"},
		"between 2 and 3":      {"send", "c"},
		"either an event":      {"publish", "web", "--file", "f"},
		"either the IDs":       {"retry"},
		"is not a version":     {"promote", "payment", "v2"},
		"from 1 to 100, not 0": {"rollout", "start", "payment", "1", "2", "--percent", "0"},
		"is not a time":        {"move-timer", "payment", "deadline", "2030-01-31 09:00", "o"},
		"must look like":       {"processes", "--url", "localhost"},
	} {
		s.fails(cli.ExitInvalid, cause, args...)
	}
	s.env = map[string]string{"BATON_TIMEOUT": "soon"}
	s.fails(cli.ExitInvalid, "BATON_TIMEOUT", "processes")
}

func TestHelpAndCompletion(t *testing.T) {
	s := shell{t: t, env: map[string]string{"BATON_TOKEN": "hidden", "BATON_CLUSTER_SECRET": "hidden"}}
	for line := range strings.Lines(s.ok("__complete", "")) {
		if name, _, isCommand := strings.Cut(line, "\t"); isCommand && name != "help" && name != "completion" {
			help := s.ok(name, "--help")
			require.Contains(t, help, "Examples:\n  baton "+name)
			require.NotContains(t, help, "hidden")
		}
	}
	require.Contains(t, s.ok("__complete", "promote", ""), "jam\npayment\n")
	require.Contains(t, s.ok("completion", "bash"), "__start_baton")
	require.Contains(t, s.ok("version", "--json"), `"store_format":1`)
}

func TestTablesKeepUsersTextAsText(t *testing.T) {
	s := serve(t)
	for _, id := range []string{"a\x1b[2J\n\u009b\u202e", "注文", "plain"} {
		s.ok("send", id, "checkout.Place", "--wait")
	}
	rows := strings.Split(s.ok("list", "checkout", "1"), "\n")
	require.Len(t, rows, 5)
	require.Contains(t, rows[1], `a\x1b[2J\n\u009b\u202e  ended`)
	require.Contains(t, rows[2], "注文"+strings.Repeat(" ", 20)+"ended", "each of these is two columns wide")
	require.Equal(t, "a\x1b[2J\n\u009b\u202e", lines[api.Summary](s, "list", "--limit", "1")[0].ID)
	require.Equal(t, "3\n", s.ok("list", "--count", "--status", "ended"))
	require.Equal(t, "0\n", s.ok("list", "--count", "--older-than", "1h"))
	require.Regexp(t, `(?m)^8 .* checkout 1 .* Ended$`, s.ok("history", "checkout", "plain", "--newest-first", "--limit", "1"))
}

func TestDestructiveCommandsAskFirst(t *testing.T) {
	s := serve(t, "--hold-for", "1ms")
	s.ok("promote", "payment", "1")
	s.place("o")
	s.ok("rollout", "start", "payment", "1", "2", "--wait")
	s.ok("send", "j", "test.Jam")
	s.ok("publish", "web", "x", "payment.Paid", `{"order":"nobody"}`)
	s.shows(`(?s)parked .*jammed.*unmatched`, "problems")
	unmatched := lines[api.Problem](s, "problems")[1].ID

	state := func() string { return s.ok("problems") + s.ok("rollout", "list") + s.ok("list") }
	for _, args := range [][]string{
		{"skip", "jam", "j"}, {"dismiss", unmatched}, {"rollout", "stop", "rollout-1"}, {"terminate", "payment", "o"}, {"rollback", "rollout-1"},
	} {
		before := state()
		s.fails(cli.ExitInvalid, "give --yes", args...)
		s.answering("\n").fails(cli.ExitFailed, "nothing was done", args...)
		s.answering("").fails(cli.ExitFailed, "nothing was done", args...)
		require.Equal(t, before, state())
		s.answering("Y\r\n").ok(args...)
		require.NotEqual(t, before, state(), args)
	}
	s.fails(cli.ExitConflict, "not parked", "skip", "jam", "j", "--yes")
	s.fails(cli.ExitNotFound, "1 of 2 failed", "terminate", "jam", "j", "nobody", "--yes")
	require.Regexp(t, `status +ended`, s.ok("inspect", "jam", "j"))
}

func TestRetryResumeAndMoveTimer(t *testing.T) {
	s := serve(t)
	s.ok("send", "j", "test.Jam")
	s.shows(`parked +jammed`, "inspect", "jam", "j")
	for _, args := range [][]string{{"resume", "jam", "j"}, {"retry", "parked/jam/j"}, {"retry", "--all"}} {
		s.ok(args...)
	}
	require.Equal(t, 3, strings.Count(s.ok("history", "jam", "j"), "Resumed"))

	s.place("o")
	s.shows("timer", "inspect", "payment", "o")
	s.ok("move-timer", "payment", "deadline", "2090-01-31T09:00:00+01:00", "o")
	require.Contains(t, s.ok("inspect", "payment", "o"), "deadline due 2090-01-31T08:00:00Z")
	s.ok("move-timer", "payment", "deadline", "now", "o")
	s.ok("inspect", "payment", "o", "--wait")
	require.Contains(t, s.ok("inspect", "counter", "expired-o"), `{"total":1}`)
}

func TestARolloutInStages(t *testing.T) {
	s := serve(t)
	s.ok("promote", "payment", "1")
	s.place("a", "b", "c")
	require.Regexp(t, `payment +2 +10%`, s.ok("promote", "payment", "2", "--percent", "10"))
	require.Regexp(t, `would move +3`, s.ok("preview", "payment", "1", "2"))
	require.Regexp(t, `a +move +\{"items":\[\]\} -> \{"basket"`, s.ok("preview", "payment", "1", "2", "--id", "a", "--each"))

	start := []string{"rollout", "start", "payment", "1", "2", "--id", "a", "--id", "nobody", "--wait", "--idempotency-key", "k"}
	require.Regexp(t, `moved +1\nstayed +1\nparked +0\nleft +2`, s.ok(start...))
	require.Contains(t, s.ok(start...), "rollout-1")
	require.Equal(t, "nobody", lines[api.Stay](s, "rollout", "status", "rollout-1", "--stayed")[0].ID)

	s.ok("rollout", "start", "payment", "1", "2", "--id", "b", "--lazy")
	s.ok("rollout", "pause", "rollout-2")
	s.fails(cli.ExitConflict, "paused", "rollout", "status", "rollout-2", "--wait")
	s.ok("rollout", "resume", "rollout-2")
	s.fails(cli.ExitTryAgain, "", "rollout", "status", "rollout-2", "--wait", "--timeout", "50ms")
	require.Regexp(t, `status +done\n(?s).*moved +3`, s.answering("").ok("rollout", "widen", "rollout-1", "--wait"))

	s.fails(cli.ExitConflict, "would stop rollout-2", "rollback", "rollout-1", "--yes")
	s.ok("rollout", "stop", "rollout-2", "--yes")
	require.Regexp(t, `undoes +rollout-1\n(?s).*moved +3`, s.ok("rollback", "rollout-1", "--yes", "--wait"))
	require.Regexp(t, `undone by +rollout-3`, s.ok("rollout", "status", "rollout-1"))
	require.Regexp(t, `payment +1 +90% +3 `, s.ok("processes"))
}
