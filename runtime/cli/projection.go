package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

func (s *session) projection() *cobra.Command {
	cmd := &cobra.Command{
		Use: "projection", Args: cobra.NoArgs,
		Short:   "Read projections, and switch, rebuild, resume or retire their versions",
		Example: "baton projection list\nbaton projection get bags-by-day 2030-01-01",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(s.listProjections(), s.getRow(), s.scanRows(), s.resumeProjection(), s.rebuildProjection(),
		s.onProjection(&cobra.Command{Use: "switch", Short: "Point a name to a live version, at once"}, (*client.Client).SwitchProjection),
		s.onProjection(&cobra.Command{Use: "wait", Short: "Wait until a version is built"}, (*client.Client).AwaitProjection),
		s.onProjection(s.destructive(&cobra.Command{Use: "retire", Short: "Stop a version, and free its rows"}),
			func(c *client.Client, ctx context.Context, name string, version int) (api.Projection, error) {
				if err := s.confirm(fmt.Sprintf("This deletes the rows of %s %d.", name, version)); err != nil {
					return api.Projection{}, err
				}
				return c.RetireProjection(ctx, name, version)
			}))
	return cmd
}

func (s *session) listProjections() *cobra.Command {
	return s.remote(&cobra.Command{
		Use: "list", Args: cobra.NoArgs, Short: "List the versions, with their lag and progress", Example: "baton projection list",
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		return s.showProjections(c.Projections(ctx))
	})
}

func (s *session) showProjections(all []api.Projection, err error) error {
	return showList(s, listOf(all, err), "PROJECTION VERSION STATUS LAG NOTE", func(t *table, p api.Projection) {
		for _, v := range p.Versions {
			t.add(p.Name, number(v.Version)+flagged(" (current)", v.Version == p.Current), v.Status, number(v.Lag), projectionNote(v))
		}
	})
}

func projectionNote(v api.ProjectionVersion) (note string) {
	if b := v.Build; b != nil {
		note = fmt.Sprintf("built %d of %d records", b.Done, b.Total)
	}
	if s := v.Stoppage; s != nil {
		note = words(note, fmt.Sprintf("at %s (%s): %s", s.Event, s.Type, s.Reason))
	}
	return words(note, flagged("(skips "+counted(len(v.Skipped), "event")+")", len(v.Skipped) > 0))
}

// onProjection makes a command of an operation on one version.
func (s *session) onProjection(cmd *cobra.Command, do func(*client.Client, context.Context, string, int) (api.Projection, error)) *cobra.Command {
	cmd.Example = "baton projection " + cmd.Use + " bags-by-day 1" + cmd.Example
	cmd.Use, cmd.Args = cmd.Use+" NAME VERSION", cobra.ExactArgs(2)
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		version, err := parseVersion(args[1])
		if err != nil {
			return err
		}
		p, err := do(c, ctx, args[0], version)
		if p.Name == "" {
			return err
		}
		return errors.Join(err, s.showProjections([]api.Projection{p}, nil))
	})
}

func (s *session) rebuildProjection() *cobra.Command {
	cmd := &cobra.Command{Use: "rebuild", Short: "Fold a version's rows afresh, while the old ones serve"}
	acceptLoss := cmd.Flags().Bool("accept-loss", false, "rebuild it even if it has folded events that have since been removed")
	return s.onProjection(cmd, func(c *client.Client, ctx context.Context, name string, version int) (api.Projection, error) {
		return c.RebuildProjection(ctx, name, version, api.Rebuild{AcceptLoss: *acceptLoss})
	})
}

func (s *session) resumeProjection() *cobra.Command {
	cmd := s.destructive(&cobra.Command{
		Use: "resume", Short: "Have a stopped version try its event again, or skip it",
		Example: "\nbaton projection resume bags-by-day 1 --skip household/h-1/7",
	})
	skip := cmd.Flags().String("skip", "", "pass over the event that it has stopped at, which has this `ID`")
	return s.onProjection(cmd, func(c *client.Client, ctx context.Context, name string, version int) (api.Projection, error) {
		if *skip != "" {
			if err := s.confirm(fmt.Sprintf("This leaves the event %s out of %s %d, also when it is rebuilt.", *skip, name, version)); err != nil {
				return api.Projection{}, err
			}
		}
		return c.ResumeProjection(ctx, name, version, *skip)
	})
}

// onRows makes a command that reads rows, with the flags that choose their version and the writes that they must have.
func (s *session) onRows(cmd *cobra.Command, do func(ctx context.Context, c *client.Client, args []string, version int, written []api.Receipt) error) *cobra.Command {
	version := cmd.Flags().Int("of-version", 0, "read this `version` (default: the one that the name points to)")
	ids := cmd.Flags().StringArray("written", nil, "first wait until the rows have this write, as `NAME/ID/SEQ` (may be repeated)")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		var written []api.Receipt
		for _, id := range *ids {
			stream, seq, ok := journal.ParseMessageID(id)
			if !ok {
				return fault.Invalid.Errorf("--written is %q, and must be a stream and a sequence, such as household/h-1/3", id)
			}
			written = append(written, api.Receipt{Stream: api.Stream(stream), Seq: uint64(seq)})
		}
		return do(ctx, c, args, *version, written)
	})
}

const rowsHeader = "KEY VERSION ROW"

func describeRow(t *table, r api.Row) { t.add(r.Key, number(r.Version), string(r.Row)) }

func (s *session) getRow() *cobra.Command {
	return s.onRows(&cobra.Command{
		Use: "get NAME KEY", Args: cobra.ExactArgs(2), Short: "Show a row", Example: "baton projection get bags-by-day 2030-01-01",
	}, func(ctx context.Context, c *client.Client, args []string, version int, written []api.Receipt) error {
		row, err := c.Row(ctx, args[0], version, args[1], written...)
		if err != nil {
			return err
		}
		return showList(s, listOf([]api.Row{row}, nil), rowsHeader, describeRow)
	})
}

func (s *session) scanRows() *cobra.Command {
	cmd := &cobra.Command{
		Use: "scan NAME [PREFIX]", Args: cobra.RangeArgs(1, 2),
		Short: "List rows in the order of their keys", Example: "baton projection scan bags-by-day 2030-01",
	}
	limit := limitFlag(cmd)
	return s.onRows(cmd, func(ctx context.Context, c *client.Client, args []string, version int, written []api.Receipt) error {
		q := client.RowQuery{Version: version}
		if len(args) > 1 {
			q.Prefix = args[1]
		}
		return showList(s, first(s, *limit, c.Rows(ctx, args[0], q, written...)), rowsHeader, describeRow)
	})
}
