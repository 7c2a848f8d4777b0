package cli_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/cli"
)

func TestProjectionCommands(t *testing.T) {
	s := serve(t)
	s.ok("send", "h", "household.Reserve", `{"order":"o","bags":2}`)
	s.ok("projection", "rebuild", "bags-by-day", "1")
	require.Regexp(t, `bags-by-day +1 \(current\) +live`, s.ok("projection", "wait", "bags-by-day", "1"))
	rows := lines[api.Row](s, "projection", "scan", "bags-by-day", "2", "--written", "household/h/2")
	require.Len(t, rows, 1)
	require.Regexp(t, ` 1 +\{"bags":2\}`, s.ok("projection", "get", "bags-by-day", rows[0].Key, "--of-version", "1"))
	require.Contains(t, s.ok("projection", "list"), "bags-by-day")
	s.ok("projection", "switch", "bags-by-day", "1")
	s.ok("projection", "resume", "bags-by-day", "1")
	s.fails(cli.ExitConflict, "not stopped", "projection", "resume", "bags-by-day", "1", "--skip", "household/h/2", "--yes")
	s.fails(cli.ExitInvalid, "--yes", "projection", "retire", "bags-by-day", "1")
	s.fails(cli.ExitConflict, "switch it", "projection", "retire", "bags-by-day", "1", "--yes")
	s.fails(cli.ExitNotFound, "no row", "projection", "get", "bags-by-day", "never")
}

func TestFindAsOfAndTruncate(t *testing.T) {
	s := serve(t)
	for _, by := range []string{"1", "7", "2"} {
		s.ok("send", "c", "counter.Add", `{"by":`+by+`}`)
	}
	require.Regexp(t, `counter/c +1 +2 +2`, s.ok("find", "counter.Added", "by=7", "--since", "2020-01-01T00:00:00Z"))
	s.fails(cli.ExitInvalid, "FIELD=VALUE", "find", "counter.Added", "7")
	require.Contains(t, s.ok("inspect", "counter", "c", "--as-of", "2"), `{"total":8}`)
	require.Contains(t, s.ok("inspect", "counter", "c", "--as-of", "2200-01-01T00:00:00Z"), `{"total":10}`)
	s.fails(cli.ExitInvalid, "sequence", "inspect", "counter", "c", "--as-of", "noon")
	s.fails(cli.ExitInvalid, "--yes", "truncate", "counter", "c", "3")
	s.ok("truncate", "counter", "c", "3", "--yes")
	require.Len(t, lines[api.Record](s, "history", "counter", "c"), 1)
	s.fails(cli.ExitConflict, "truncated", "inspect", "counter", "c", "--as-of", "1")
}
