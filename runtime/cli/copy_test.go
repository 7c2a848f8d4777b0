package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/cli"
)

func TestAStoreIsCopiedExportedAndImported(t *testing.T) {
	root := t.TempDir()
	s := serve(t, "--copies", root)
	s.ok("send", "c-1", "counter.Add", `{"by":2}`)
	s.shows(`No copy is under way`, "copy", "status")
	s.shows(`Books closed +1`, "copy", "preview", "--close-books")
	run := []string{"copy", "run", "wide", "--partitions", "3", "--close-books", "--accept-loss", "--who", "ops", "--why", "more nodes"}
	s.fails(cli.ExitInvalid, "give --yes", run...)
	s.fails(cli.ExitInvalid, "not a valid name", "copy", "run", "../elsewhere", "--yes", "--who", "ops", "--why", "a slip")
	s.fails(cli.ExitNotFound, "unknown", append(run, "--yes", "--transform", "unknown")...)

	s.shows(`follows the store`, "copy", "run", "first", "--no-cut-over", "--who", "ops", "--why", "a trial")
	s.shows(`No copy is under way`, "copy", "cancel", "--yes", "--who", "ops", "--why", "enough")
	s.shows(`(?s)wide has replaced the store.*Books closed +1`, append(run, "--yes")...)
	assert.FileExists(t, filepath.Join(root, "wide.archive.jsonl"))
	assert.Contains(t, s.ok("export", "-", "--data", ""), `"data":{"by":2}`)

	file, imported := filepath.Join(root, "store.jsonl"), filepath.Join(root, "imported")
	s.ok("export", file, "--data", filepath.Join(root, "wide"))
	s.shows(`Would import 2 streams`, "import", file, "--data", imported, "--preview")
	assert.NoDirExists(t, imported)
	s.shows(`Imported 2 streams`, "import", file, "--data", imported)
	s.shows(`0 faults`, "verify", "--data", imported)
	s.fails(cli.ExitConflict, "never writes over", "import", file, "--data", imported)

	text, err := os.ReadFile(file)
	require.NoError(t, err)
	cut := s.file(strings.Join(strings.SplitAfter(string(text), "\n")[:3], ""))
	s.fails(cli.ExitInvalid, "line 3: the export is cut off", "import", cut, "--data", filepath.Join(root, "cut"))
	assert.NoDirExists(t, filepath.Join(root, "cut"))
}
