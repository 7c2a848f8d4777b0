package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

// operate does an operation on items, a batch at a time, and shows what came of each.
func operate[T any](s *session, done string, items []T, do func(batch []T) (api.Results, error)) (err error) {
	var results []api.Result
	bar, finished := s.bar("working", int64(len(items)), false)
	for batch := range slices.Chunk(items, api.MaxBatch) {
		var some api.Results
		if some, err = do(batch); err != nil {
			break
		}
		results = append(results, some.Results...)
		_ = bar.Add(len(batch))
	}
	finished()
	err = showList(s, listOf(results, err), "ID RESULT", func(t *table, r api.Result) {
		t.add(r.ID, words(flagged(done, r.Error == nil), errorText(r.Error)))
	})
	if failed := slices.DeleteFunc(slices.Clone(results), func(r api.Result) bool { return r.Error == nil }); len(failed) > 0 {
		return errors.Join(err, fmt.Errorf("%d of %d failed, the first with: %w", len(failed), len(items), failed[0].Error))
	}
	return err
}

func (s *session) retry() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "retry {PROBLEM... | --all}",
		Short:   "Try problems again",
		Long:    "Try problems again: resume a parked instance, deliver an unmatched event, or run a failed call under its old key.",
		Example: "baton retry parked/payment/o-1\nbaton retry --all",
	}
	all := cmd.Flags().Bool("all", false, "retry every problem that can be retried")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if *all == (len(args) > 0) {
			return errors.New("give either the IDs of problems or --all")
		}
		return nil
	}
	return s.remote(cmd, func(ctx context.Context, c *client.Client, ids []string) (err error) {
		if *all {
			if ids, err = retryable(ctx, c); err != nil {
				return err
			}
		}
		return operate(s, "retried", ids, func(ids []string) (api.Results, error) { return c.Retry(ctx, ids...) })
	})
}

// retryable reads the whole list first, since a problem that fails again is listed again.
func retryable(ctx context.Context, c *client.Client) (ids []string, _ error) {
	for p, err := range c.Problems(ctx) {
		if err != nil {
			return nil, err
		} else if p.Kind != "late_success" {
			ids = append(ids, p.ID)
		}
	}
	return ids, nil
}

func (s *session) dismiss() *cobra.Command {
	return s.remote(s.destructive(&cobra.Command{
		Use: "dismiss PROBLEM...", Args: cobra.MinimumNArgs(1),
		Short:   "Delete problems, and the messages in them",
		Long:    "Delete problems, and the messages in them, for good. For a parked instance, use skip.",
		Example: "baton dismiss 3/17",
	}), func(ctx context.Context, c *client.Client, ids []string) error {
		if err := s.confirm("This deletes " + counted(len(ids), "problem") + ", messages included, for good."); err != nil {
			return err
		}
		return operate(s, "dismissed", ids, func(ids []string) (api.Results, error) { return c.Dismiss(ctx, ids...) })
	})
}

func (s *session) resume() *cobra.Command {
	return s.remote(&cobra.Command{
		Use: "resume PROCESS ID...", Args: cobra.MinimumNArgs(2),
		Short:   "Offer parked instances their input again",
		Example: "baton resume payment o-1 o-2",
	}, func(ctx context.Context, c *client.Client, args []string) error {
		return operate(s, "resumed", args[1:], func(ids []string) (api.Results, error) { return c.Resume(ctx, args[0], ids...) })
	})
}

func (s *session) skip() *cobra.Command {
	return s.remote(s.destructive(&cobra.Command{
		Use: "skip PROCESS ID...", Args: cobra.MinimumNArgs(2),
		Short:   "Drop the input that parked instances stopped at",
		Example: "baton skip payment o-1",
	}), func(ctx context.Context, c *client.Client, args []string) error {
		// Each is skipped only where it stood before the question, so the answer covers no other input.
		var parked []api.InstanceAt
		for _, id := range args[1:] {
			in, err := c.Inspect(ctx, api.Stream{Name: args[0], ID: id})
			if err != nil {
				return err
			} else if in.Status != "parked" {
				return fault.Conflict.Errorf("instance %q is not parked, so it has no input to skip: nothing was done", id)
			}
			s.note(id + " is parked: " + in.Parking)
			parked = append(parked, api.InstanceAt{ID: id, Seq: in.Seq})
		}
		if err := s.confirm("This drops the input of " + counted(len(parked), "parked instance") + ", unhandled."); err != nil {
			return err
		}
		return operate(s, "skipped", parked, func(at []api.InstanceAt) (api.Results, error) { return c.Skip(ctx, args[0], at...) })
	})
}

func (s *session) terminate() *cobra.Command {
	return s.remote(s.destructive(&cobra.Command{
		Use: "terminate PROCESS ID...", Args: cobra.MinimumNArgs(2),
		Short:   "End instances at once, with no compensation",
		Example: "baton terminate payment o-1 --yes",
	}), func(ctx context.Context, c *client.Client, args []string) error {
		if err := s.confirm("This ends " + counted(len(args)-1, "instance") + " of " + args[0] + " for good, and compensates nothing."); err != nil {
			return err
		}
		return operate(s, "ended", args[1:], func(ids []string) (api.Results, error) { return c.Terminate(ctx, args[0], ids...) })
	})
}

func (s *session) moveTimer() *cobra.Command {
	cmd := &cobra.Command{
		Use: "move-timer PROCESS TIMER WHEN ID...", Args: cobra.MinimumNArgs(4),
		Short:   "Give a timer of some instances a new deadline",
		Long:    "Give a timer of some instances a new deadline. WHEN is now, a time from now such as +90m, or an RFC 3339 time.",
		Example: "baton move-timer payment deadline +24h o-1 o-2\nbaton move-timer payment deadline 2030-01-31T09:00:00+01:00 o-1",
	}
	tag := cmd.Flags().String("tag", "", "the timer's `tag`")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		due, err := parseTime(args[2])
		if err != nil {
			return err
		}
		return operate(s, "due "+when(due), args[3:], func(ids []string) (api.Results, error) {
			return c.MoveTimer(ctx, args[0], api.Timer{Name: args[1], Tag: *tag, Due: due}, ids...)
		})
	})
}

func parseTime(text string) (time.Time, error) {
	if text == "now" {
		return time.Now(), nil
	}
	if d, err := time.ParseDuration(text); err == nil && strings.HasPrefix(text, "+") {
		return time.Now().Add(d), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, fault.Invalid.Errorf("%q is not a time: give now, a time from now such as +90m, or one with its zone such as 2030-01-31T09:00:00Z", text)
	}
	return t, nil
}
