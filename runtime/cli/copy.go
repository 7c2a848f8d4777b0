package cli

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

const acceptLossHelp = "go ahead though a projection or a state would lack events, or changes to them"

func (s *session) copyStore() *cobra.Command {
	cmd := &cobra.Command{
		Use: "copy", Args: cobra.NoArgs,
		Short: "Copy the whole store through a transform, and cut over to the copy", Example: "baton copy status",
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(s.copyRun(), s.copyPreview(), s.copyStatus(), s.copyCancel())
	return cmd
}

func copyPlanFlags(cmd *cobra.Command, plan *api.CopyPlan) {
	f := cmd.Flags()
	f.IntVar(&plan.Partitions, "partitions", 0, "the new store's partitions (default: as now)")
	f.StringVar(&plan.Transform, "transform", "", "the `name` of one of the app's transforms")
	f.BoolVar(&plan.CloseBooks, "close-books", false, "archive each entity's events, and put an Initialized in their place")
	f.BoolVar(&plan.AcceptLoss, "accept-loss", false, acceptLossHelp)
}

func (s *session) copyRun() *cobra.Command {
	cmd := s.destructive(unhurried(&cobra.Command{
		Use: "run NAME", Args: cobra.ExactArgs(1),
		Short: "Make the copy, or go on with it",
		Long: `Have the node build a new store in the folder NAME of its directory for copies, catch up, and cut over.
From then on the old store takes no writes: stop its nodes, and serve the new one.
After an interruption, run the same command against the same node.`,
		Example: `baton copy run wide --partitions 64 --who ops --why "more nodes"
baton copy run wide --partitions 64 --who ops --why "more nodes" --no-cut-over`,
	}))
	var request api.NewCopy
	copyPlanFlags(cmd, &request.CopyPlan)
	whoAndWhy(cmd, &request.Who, &request.Why)
	cmd.Flags().BoolVar(&request.NoCutOver, "no-cut-over", false, "stop once the copy has caught up")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if request.Name = args[0]; !request.NoCutOver {
			if err := s.confirm("At its end, this stops the store from taking writes, for good."); err != nil {
				return err
			}
		}
		stop := s.watchCopy(ctx, c)
		status, err := c.Copy(ctx, request)
		if stop(); err != nil {
			return err
		}
		return show(s, status, describeCopy)
	})
}

// watchCopy shows a bar until stop is called.
func (s *session) watchCopy(ctx context.Context, c *client.Client) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	bar, done := s.bar("copying", 100, false)
	var watching sync.WaitGroup
	watching.Go(func() {
		for s.ShowProgress {
			select {
			case <-time.After(time.Second / 2):
			case <-ctx.Done():
				return
			}
			if status, _ := c.CopyStatus(ctx); status.Progress != nil {
				bar.Describe(status.Progress.Stage)
				_ = bar.Set64(99 * status.Progress.Read / max(status.Progress.Total, 1))
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
		done()
	}
}

func (s *session) copyPreview() *cobra.Command {
	cmd := unhurried(&cobra.Command{
		Use: "preview", Args: cobra.NoArgs,
		Short: "Say what a copy would do, and show the first events that it would change", Example: "baton copy preview --close-books",
	})
	var plan api.CopyPlan
	copyPlanFlags(cmd, &plan)
	return s.remote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		preview, err := c.PreviewCopy(ctx, plan)
		if err != nil {
			return err
		}
		return show(s, preview, func(t *table, p api.CopyPreview) {
			describeCopyProgress(t, p.CopyProgress)
			if len(p.Strands) > 0 {
				t.add("A later rebuild lacks the archived events", strings.Join(p.Strands, ", "))
			}
			for _, sample := range p.Samples {
				t.section()
				t.add(sample.Event.ID, sample.Event.Type, string(sample.Event.Data))
				if len(sample.Copies) == 0 {
					t.add("  dropped")
				}
				for _, c := range sample.Copies {
					t.add("  to "+c.Stream.Name+"/"+c.Stream.ID, c.Type, string(c.Data))
				}
			}
		})
	})
}

func (s *session) copyStatus() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Args: cobra.NoArgs, Short: "Say whether a copy is under way, or has replaced the store", Example: "baton copy status"}
	return s.remote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		status, err := c.CopyStatus(ctx)
		if err != nil {
			return err
		}
		return show(s, status, describeCopy)
	})
}

func (s *session) copyCancel() *cobra.Command {
	cmd := s.destructive(unhurried(&cobra.Command{
		Use: "cancel", Args: cobra.NoArgs,
		Short: "End the copy that is under way, so that the store goes on without it", Example: `baton copy cancel --who ops --why "wrong transform"`,
	}))
	var by api.CancelCopy
	whoAndWhy(cmd, &by.Who, &by.Why)
	return s.remote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		if err := s.confirm("This ends the copy, and another must start from the beginning."); err != nil {
			return err
		}
		status, err := c.CancelCopy(ctx, by)
		if err != nil {
			return err
		}
		return show(s, status, describeCopy)
	})
}

func describeCopy(t *table, c api.Copy) {
	t.add(map[string]string{
		"none":     "No copy is under way.",
		"followed": "A copy in " + c.Dir + " follows the store.",
		"paused":   "The store is paused for its cut-over to " + c.Dir + ".",
		"replaced": "The copy in " + c.Dir + " has replaced the store: stop its nodes, and serve that directory.",
	}[c.Phase])
	if c.Progress != nil {
		t.section()
		describeCopyProgress(t, *c.Progress)
	}
}

func describeCopyProgress(t *table, p api.CopyProgress) {
	t.add("Records", fmt.Sprintf("%d read, %d written", p.Read, p.Written))
	t.add("Events", fmt.Sprintf("%d changed, %d dropped, %d moved", p.Changed, p.Dropped, p.Moved))
	if p.BooksClosed > 0 {
		t.add("Books closed", fmt.Sprint(p.BooksClosed))
	}
	if p.PauseMS > 0 {
		t.add("Pause", fmt.Sprint(p.PauseMS, " ms"))
	}
}
