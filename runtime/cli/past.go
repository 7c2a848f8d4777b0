package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

// entityAsOf returns an entity's state as of a sequence or a time.
func entityAsOf(ctx context.Context, c *client.Client, stream api.Stream, point string) (api.Entity, error) {
	if seq, err := strconv.ParseUint(point, 10, 64); err == nil {
		return c.EntityAtSeq(ctx, stream, seq)
	} else if t, err := time.Parse(time.RFC3339, point); err == nil {
		return c.EntityAtTime(ctx, stream, t)
	}
	return api.Entity{}, fault.Invalid.Errorf("--as-of is %q, and must be a sequence, or a time such as 2030-01-31T09:00:00Z", point)
}

func (s *session) truncate() *cobra.Command {
	return s.remote(unhurried(s.destructive(&cobra.Command{
		Use: "truncate ENTITY|STREAM ID SEQ", Args: cobra.ExactArgs(3),
		Short: "Remove a stream's events before a sequence, for good", Example: "baton truncate household h-1 100",
	})), func(ctx context.Context, c *client.Client, args []string) error {
		stream := api.Stream{Name: args[0], ID: args[1]}
		before, err := strconv.ParseUint(args[2], 10, 63)
		if err != nil || before == 0 {
			return fault.Invalid.Errorf("%q is not a sequence: give that of the first event to keep", args[2])
		}
		if err := s.confirm(fmt.Sprintf("This removes the events of %s before sequence %d, for good.", streamName(stream), before)); err != nil {
			return err
		}
		return c.Truncate(ctx, stream, before)
	})
}

func (s *session) findStreams() *cobra.Command {
	cmd := &cobra.Command{
		Use: "find [TYPE [FIELD=VALUE]...]", Args: cobra.ArbitraryArgs,
		Short:   "Search history for the streams that have certain events",
		Example: "baton find household.Reserved bags=3\nbaton find --stream household --since 2030-01-01T09:00:00Z --until 2030-01-01T11:30:00Z",
	}
	search := client.EventSearch{Where: map[string]string{}}
	cmd.Flags().StringVar(&search.Name, "stream", "", "only the entity, process or publisher with this `name`")
	cmd.Flags().TimeVar(&search.Since, "since", time.Time{}, []string{time.RFC3339}, "only events from this RFC 3339 `time` on")
	cmd.Flags().TimeVar(&search.Until, "until", time.Time{}, []string{time.RFC3339}, "only events before this RFC 3339 `time`")
	limit := limitFlag(cmd)
	return s.remote(unhurried(cmd), func(ctx context.Context, c *client.Client, args []string) error {
		if len(args) > 0 {
			search.Type, args = args[0], args[1:]
		}
		for _, condition := range args {
			path, value, ok := strings.Cut(condition, "=")
			if _, twice := search.Where[path]; !ok || twice {
				return fault.Invalid.Errorf("%q must be FIELD=VALUE, once for a field", condition)
			}
			search.Where[path] = value
		}
		return showList(s, first(s, *limit, c.FindStreams(ctx, search)), "STREAM EVENTS FIRST LAST", func(t *table, m api.FoundStream) {
			t.add(streamName(m.Stream), number(m.Events), number(m.First), number(m.Last))
		})
	})
}
