package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/cli"
)

func TestEventsAndSubscriptions(t *testing.T) {
	s := serve(t)
	s.ok("send", "c\x1b[2J", "counter.Add", `{"by":1}`)
	s.place("o")
	stdout, stderr, _ := s.run("events", "--stream", "counter")
	require.Regexp(t, `counter/c\\x1b\[2J +1 +counter.Added \{"by":1\}\n$`, stdout)
	_, position, _ := strings.Cut(strings.TrimSpace(stderr), "--after ")
	require.Empty(t, lines[api.Delivery](s, "events", "--after", position))

	require.Regexp(t, `mail +[1-9]\d* .* counter.Added +all`, s.ok("subscription", "create", "mail", "--type", "counter.Added"))
	consume := []string{"events", "--subscription", "mail", "--ack"}
	require.Len(t, lines[api.Delivery](s, consume...), 1)
	require.Empty(t, lines[api.Delivery](s, consume...))
	require.Regexp(t, `mail +0 `, s.ok("subscription", "list"))
	s.fails(cli.ExitInvalid, "--yes", "subscription", "reset", "mail", "start")
	s.ok("subscription", "reset", "mail", "start", "--yes")
	require.Len(t, lines[api.Delivery](s, consume...), 1)
	s.ok("subscription", "delete", "mail", "--yes")
	s.fails(cli.ExitNotFound, "mail", consume...)
	s.fails(cli.ExitInvalid, "--subscription", "events", "--ack")
	s.fails(cli.ExitTryAgain, "", "events", "--follow", "--timeout", "200ms")
}
