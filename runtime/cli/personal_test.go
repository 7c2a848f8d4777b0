package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/runtime/cli"
)

func TestEraseSweepAndRestoreWithTheErasures(t *testing.T) {
	s, backup := serve(t), filepath.Join(t.TempDir(), "backup")
	for _, id := range []string{"ada", "bob"} {
		s.ok("send", id, "customer.Register", `{"email":"`+id+`@example.org"}`)
	}
	s.ok("backup", backup)
	s.shows("would destroy the key [0-9a-f]{16} of ada", "erase", "ada", "--preview")
	s.fails(cli.ExitInvalid, "give --yes", "erase", "ada")
	require.Contains(t, s.get("/v1/entities/customer/ada"), "ada@example.org")
	s.shows("Destroyed the key", "erase", "ada", "--yes", "--who", "support", "--why", "request 7")
	s.shows("nothing to erase", "erase", "ada", "--yes")
	s.shows("Not yet swept +1", "keys", "status")
	require.Regexp(t, `baton_erasures_total 1\n(?s:.*)baton_unswept_keys 1\n`, s.get("/metrics"))
	s.shows("Not yet swept +0", "keys", "sweep", "--yes")

	list := s.ok("erasures", "--json")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)
	require.NoError(t, err)
	ofEvent := list[:strings.Index(list, `"time"`)] + `"who":"support","why":"request 7"}`
	for _, text := range []string{list, wide, ofEvent, "\ufeff\r\n" + strings.ReplaceAll(list+list, "\n", "\r\n\r\n")} {
		dir := filepath.Join(t.TempDir(), "restored")
		require.Contains(t, s.ok("restore", backup, "--data", dir, "--erasures", s.file(text)), "applied 1 erasure.")
		restored := serve(t, "--data", dir)
		require.Contains(t, restored.get("/v1/entities/customer/ada"), `"email":null`)
		require.Contains(t, restored.get("/v1/entities/customer/bob"), "bob@example.org")
	}
	dir := filepath.Join(t.TempDir(), "refused")
	s.fails(cli.ExitInvalid, "line 2", "restore", backup, "--data", dir, "--erasures", s.file(list+`{"subject":"bob"}`))
	s.fails(cli.ExitInvalid, "line 1", "restore", backup, "--data", dir, "--erasures", s.file(s.ok("erasures")))
	for _, empty := range []string{"", "\ufeff\r\n"} {
		s.fails(cli.ExitInvalid, "--no-erasures", "restore", backup, "--data", dir, "--erasures", s.file(empty))
	}
	_, _, code := s.run("restore", backup, "--data", dir, "--erasures", "")
	require.NotZero(t, code)
	_, stderr, _ := s.run("restore", s.file(s.ok("export", "-", "--data", "")), "--data", dir)
	require.Contains(t, stderr, "use import")
	require.NoDirExists(t, dir)
	require.Contains(t, s.ok("restore", backup, "--data", dir, "--erasures", s.file(""), "--no-erasures"), "applied 0 erasures")
}
