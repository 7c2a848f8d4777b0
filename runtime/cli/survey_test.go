package cli_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/cli"
)

func TestTheConsolesReadsAreCommands(t *testing.T) {
	s := serve(t)
	s.place("o-1", "o-10", "p-1")
	s.ok("send", "o-2", "counter.Add", `{"by":1}`)
	s.ok("send", "j", "test.Jam")
	s.shows(`payment +o-1 +payment 2 +running\ncounter +o-2 *\npayment +o-10 `, "search", "o-")
	require.NotContains(t, s.ok("search", "", "--in", "payment"), "counter")
	s.fails(cli.ExitNotFound, "nothing", "search", "o", "--in", "nothing")
	s.shows(`1 +parked +jam 1`, "causes")
	s.shows(`(?s)payment 2 +EventReceived payment.Placed \(starts\) +3.*TimerStarted deadline +3`, "diagram", "payment")
	s.shows(`counter +0.02`, "throughput")
}

func TestServeHasTheConsoleAtItsRoot(t *testing.T) {
	response, err := http.Get(serve(t).env["BATON_URL"])
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Contains(t, string(page), "core/main.js")
}
