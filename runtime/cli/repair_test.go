package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/api"
)

func TestRepairCommands(t *testing.T) {
	archives := t.TempDir()
	s := serve(t, "--archive-dir", archives)
	for _, id := range []string{"c-1", "../c/2"} {
		for _, by := range []string{"1", "50", "0"} {
			s.ok("send", id, "counter.Add", `{"by":`+by+`}`)
		}
	}
	repair := func(args ...string) []string {
		return slices.Concat([]string{"repair"}, args, []string{"--who", "ada", "--why", "ticket 7", "--yes"})
	}
	total := func(id, want string) {
		require.Contains(t, s.ok("inspect", "counter", id, "--json"), `{"total":`+want+`}`)
	}

	correct := []string{"correct", "counter", "c-1", "2", "counter.Added", `{"by":5}`, "--expect", "3"}
	require.Contains(t, s.ok(repair(append(correct, "--preview")...)...), `{"total":51} -> {"total":6}`)
	s.fails(2, "give --who and --why", append([]string{"repair"}, correct...)...)
	require.Regexp(t, `status +done\n`, s.ok(repair(correct...)...))
	s.fails(5, "is at sequence 4, not 3", repair(correct...)...)
	s.ok(repair("cancel", "counter", "c-1", "1", "--expect", "4")...)
	s.ok(repair("append", "counter", "c-1", "counter.Added", `{"by":100}`, "--expect", "5")...)
	s.fails(2, "expects sequence 0", repair("append", "counter", "new", "counter.Added", `{"by":1}`, "--expect", "0")...)
	total("c-1", "105")

	found := `{"search":{"type":"counter.Added","where":{"by":"50"}},"each":{"cancel_found":true}}`
	require.EqualValues(t, 1, lines[api.Repair](s, repair("run", found)...)[0].Made)
	total("../c/2", "1")

	s.ok(repair("replace", "drop-zeros", "counter", "c-1", "../c/2", "--in-place")...)
	closing := lines[api.Repair](s, repair("close", "counter", "c-1", "../c/2", "--detach")...)[0]
	s.ok("repair", "status", closing.ID, "--wait")
	total("c-1", "105")
	for _, change := range lines[api.ChangeResult](s, "repair", "status", closing.ID, "--changes") {
		require.FileExists(t, filepath.Join(archives, change.Archive))
	}
	file := filepath.Join(t.TempDir(), "c-2.jsonl")
	require.Contains(t, s.ok("repair", "archive", closing.ID, "counter", "../c/2", file), "Wrote 2 events")
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(text), `"data":{"by":1}`)

	s.ok("repair", "stop", closing.ID, "--who", "ada", "--why", "too late")
	require.Len(t, lines[api.Repair](s, "repair", "list"), 7)
	require.Regexp(t, `close +repair-7 +counter/c-1 and 1 more +made 2 of 2 changes +ada +ticket 7`, s.ok("audit", "--after", "13"))

	const stream = `"stream":{"name":"counter","id":"c-1"}`
	for body, cause := range map[string]string{
		`{}`:                                    `either "changes"`,
		`{"search":{},"each":{"close":true}}`:   `needs a "type" or a "name"`,
		`{"changes":[{"close":true,"path":1}]}`: "path",
		`{"changes":[{` + stream + `,"close":true,"transform":"drop-zeros"}]}`:                     "one of",
		`{"changes":[{` + stream + `,"expect":1,"fixes":[{"correct":1}]}]}`:                        `"cancel" alone`,
		`{"changes":[{` + stream + `,"expect":1,"fixes":[{"correct":0,"type":"counter.Added"}]}]}`: "count from 1",
	} {
		s.fails(2, cause, repair("run", body)...)
	}
}
