package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

func (s *session) search() *cobra.Command {
	cmd := &cobra.Command{
		Use: "search PREFIX", Args: cobra.ExactArgs(1),
		Short:   "Find instances and entities by the beginning of their IDs",
		Example: "baton search o-12\nbaton search '' --in household",
	}
	name := cmd.Flags().String("in", "", "only this process or entity")
	limit := limitFlag(cmd)
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		return showList(s, first(s, *limit, c.Search(ctx, *name, args[0])), "NAME ID VERSION STATUS", func(t *table, m api.Match) {
			in := cmp.Or(m.Instance, &api.Summary{})
			t.add(m.Name, m.ID, versionName(in.Process, in.Version), in.Status)
		})
	})
}

func (s *session) causes() *cobra.Command {
	return s.remote(&cobra.Command{
		Use: "causes", Args: cobra.NoArgs,
		Short:   "Group problems by what went wrong",
		Example: "baton causes",
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		all, err := c.Causes(ctx)
		if all.Cut {
			s.note("There are more problems than these counts show.")
		}
		for _, f := range all.Failing {
			s.note(escape(fmt.Sprintf("%s keeps failing in %s, with %d%s waiting: %s", f.Call, f.Process, f.Count, flagged(" or more", f.Cut), f.LastError)))
		}
		return showList(s, listOf(all.Causes, err), "COUNT KIND PROCESS MESSAGE LAST REASON", func(t *table, c api.Cause) {
			t.add(number(c.Count), c.Kind, cmp.Or(versionName(c.Process, c.Version), c.Process), c.Message, when(c.Last), c.Reason)
		})
	})
}

func (s *session) diagram() *cobra.Command {
	return s.remote(&cobra.Command{
		Use: "diagram PROCESS", Args: cobra.ExactArgs(1),
		Short:   "Show each version's inputs, and what was seen to follow them",
		Example: "baton diagram payment",
	}, func(ctx context.Context, c *client.Client, args []string) error {
		return showList(s, listOf(c.Diagrams(ctx, args[0])), "VERSION INPUT OUTPUT SEEN", func(t *table, d api.Diagram) {
			for _, in := range d.Inputs {
				t.add(versionName(d.Process, d.Version), words(in.Kind, in.Name, flagged("(starts)", in.Starts)), "", number(in.Seen))
				for _, o := range in.Outputs {
					t.add("", "", words(o.Kind, o.Name, flagged("(after a failure)", o.AfterFailure)), number(o.Seen))
				}
			}
		})
	})
}

func (s *session) throughput() *cobra.Command {
	return s.remote(&cobra.Command{
		Use: "throughput", Args: cobra.NoArgs,
		Short:   "Show the turns a second of each process and entity",
		Example: "baton throughput",
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		rates, err := c.Throughput(ctx)
		if err != nil {
			return err
		}
		return show(s, rates, func(t *table, rates api.Throughput) {
			t.add("NAME", "TURNS/S")
			for _, name := range slices.Sorted(maps.Keys(rates.ByName)) {
				t.add(name, fmt.Sprintf("%.2f", rates.ByName[name]))
			}
		})
	})
}
