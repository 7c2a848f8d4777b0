package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

// rolloutPoll is how often a progress bar asks how far a rollout has come.
const rolloutPoll = 200 * time.Millisecond

func (s *session) rollout() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollout", Args: cobra.NoArgs,
		Short:   "Move running instances to another version",
		Example: "baton rollout start payment 1 2 --percent 5 --wait\nbaton rollout widen rollout-1 --wait",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(s.startRollout(), s.listRollouts(), s.rolloutStatus(), s.widenRollout(),
		s.onRollout(&cobra.Command{Use: "pause ID", Short: "Make no more offers until the rollout is resumed", Example: "baton rollout pause rollout-1"},
			"", (*client.Client).PauseRollout),
		s.onRollout(waits(&cobra.Command{Use: "resume ID", Short: "Go on after a pause", Example: "baton rollout resume rollout-1"}),
			"", (*client.Client).ResumeRollout),
		s.onRollout(&cobra.Command{Use: "stop ID", Short: "End a rollout for good; instances that moved stay moved", Example: "baton rollout stop rollout-1"},
			"This ends the rollout for good, where pause can be undone.", (*client.Client).StopRollout))
	return cmd
}

func (s *session) rollback() *cobra.Command {
	return s.onRollout(waits(&cobra.Command{
		Use:   "rollback ID",
		Short: "Stop a rollout, and move its instances back",
		Long: `Stop a rollout, and start one that moves its instances back. One that has taken a step since
needs a plan that leads back. It does not change where new instances start: promote does.`,
		Example: "baton rollback rollout-1 --wait",
	}), "This stops the rollout, and moves back every instance that it moved.", (*client.Client).Rollback)
}

func waits(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("wait", false, "return when each instance has had one offer")
	return cmd
}

// onRollout makes a command of an operation on one rollout. With a consequence, it asks first.
func (s *session) onRollout(cmd *cobra.Command, consequence string, do func(*client.Client, context.Context, string) (api.Rollout, error)) *cobra.Command {
	if cmd.Args = cobra.ExactArgs(1); consequence != "" {
		s.destructive(cmd)
	}
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if consequence != "" {
			r, err := c.Rollout(ctx, args[0])
			if err != nil {
				return err
			}
			if err := s.confirm(fmt.Sprintf("%s (%s) has moved %s. %s", r.ID, planName(r.Plan), counted(r.Moved, "instance"), consequence)); err != nil {
				return err
			}
		}
		r, err := do(c, ctx, args[0])
		if err != nil {
			return err
		}
		return s.showRollout(ctx, cmd, c, r)
	})
}

// paceFlags adds the flags that say how a rollout proceeds.
func paceFlags(cmd *cobra.Command, scope *api.Scope) *api.Scope {
	cmd.Flags().Float64Var(&scope.PerSecond, "per-second", 0, "offer at most this many handoffs a second")
	cmd.Flags().IntVar(&scope.MaxParked, "max-parked", 0, "pause when more than this many moved instances have parked (10 at the start; -1 never pauses)")
	return scope
}

func (s *session) startRollout() *cobra.Command {
	cmd := waits(&cobra.Command{
		Use: "start PROCESS FROM TO", Args: cobra.ExactArgs(3),
		Short:   "Start to move the live instances of a version",
		Long:    "Start to move the live instances of a version. It does not change where new instances start: promote does.",
		Example: "baton rollout start payment 1 2 --wait\nbaton rollout start payment 1 2 --percent 5 --per-second 100",
	})
	readPlan, scope := planFlags(cmd), paceFlags(cmd, scopeFlags(cmd))
	cmd.Flags().BoolVar(&scope.Lazy, "lazy", false, "move each instance just before its next input, and leave idle ones alone")
	key := cmd.Flags().String("idempotency-key", "", "a repeat with the same `key` gets the first rollout")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		plan, err := readPlan(args)
		if err != nil {
			return err
		}
		var options []client.Option
		if *key != "" {
			options = append(options, client.IdempotencyKey(*key))
		}
		r, err := c.StartRollout(ctx, plan, *scope, options...)
		if err != nil {
			return err
		}
		return s.showRollout(ctx, cmd, c, r)
	})
}

func (s *session) widenRollout() *cobra.Command {
	cmd := waits(&cobra.Command{
		Use: "widen ID", Short: "Cover more instances, or change the pace; with neither, cover all",
		Example: "baton rollout widen rollout-1 --percent 50\nbaton rollout widen rollout-1 --wait",
	})
	scope := paceFlags(cmd, scopeFlags(cmd))
	return s.onRollout(cmd, "", func(c *client.Client, ctx context.Context, id string) (api.Rollout, error) {
		return c.WidenRollout(ctx, id, *scope)
	})
}

func (s *session) listRollouts() *cobra.Command {
	return s.remote(&cobra.Command{
		Use: "list", Args: cobra.NoArgs, Short: "List the rollouts, oldest first", Example: "baton rollout list",
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		return showList(s, listOf(c.Rollouts(ctx)), "ID PLAN STATUS MOVED STAYED PARKED LEFT CREATED", func(t *table, r api.Rollout) {
			t.add(r.ID, planName(r.Plan), r.Status, number(r.Moved), number(r.Stayed), number(r.Parked), number(r.Left), when(r.Created))
		})
	})
}

func (s *session) rolloutStatus() *cobra.Command {
	cmd := waits(&cobra.Command{
		Use: "status ID", Args: cobra.ExactArgs(1), Short: "Show how far a rollout has come",
		Example: "baton rollout status rollout-1 --wait\nbaton rollout status rollout-1 --stayed",
	})
	stayed := cmd.Flags().Bool("stayed", false, "list the instances that did not move, and why")
	cmd.MarkFlagsMutuallyExclusive("wait", "stayed")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if *stayed {
			return showList(s, c.Stayed(ctx, args[0]), "ID REASON", func(t *table, stay api.Stay) { t.add(stay.ID, stay.Reason) })
		}
		r, err := c.Rollout(ctx, args[0])
		if err != nil {
			return err
		}
		return s.showRollout(ctx, cmd, c, r)
	})
}

// showRollout shows a rollout, after waiting for it if the command has been told to.
func (s *session) showRollout(ctx context.Context, cmd *cobra.Command, c *client.Client, r api.Rollout) (err error) {
	if wait, _ := cmd.Flags().GetBool("wait"); wait {
		r, err = s.follow(ctx, c, r)
	}
	return errors.Join(err, show(s, r, describeRollout))
}

// follow returns a rollout's latest progress once it no longer runs.
func (s *session) follow(ctx context.Context, c *client.Client, r api.Rollout) (api.Rollout, error) {
	total := int64(unknownTotal)
	if len(r.IDs) == 0 && r.Percent%100 == 0 {
		total = int64(r.Moved + r.Left)
	}
	bar, done := s.bar(r.ID, total, false)
	defer done()
	for pause := 10 * time.Millisecond; r.Status == "running"; pause = min(2*pause, rolloutPoll) {
		_ = bar.Set(r.Moved + r.Stayed)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return r, fmt.Errorf("%s goes on, but the wait has ended: %w", r.ID, ctx.Err())
		}
		next, err := c.Rollout(ctx, r.ID)
		if err != nil {
			return r, err
		}
		r = next
	}
	if r.Status != "done" {
		return r, fault.Halted.Errorf("%s is %s: %s", r.ID, r.Status, r.Reason)
	}
	return r, nil
}

func describeRollout(t *table, r api.Rollout) {
	t.add("id", r.ID)
	t.add("plan", planName(r.Plan))
	t.add("status", r.Status+flagged(": "+r.Reason, r.Reason != ""))
	t.field("undoes", r.Undoes)
	t.field("undone by", r.UndoneBy)
	t.field("covers", words(flagged(number(r.Percent)+"%", r.Percent > 0), flagged(counted(len(r.IDs), "ID"), len(r.IDs) > 0), flagged("(lazy)", r.Lazy)))
	t.add("moved", number(r.Moved))
	t.add("stayed", number(r.Stayed))
	t.add("parked", number(r.Parked))
	t.add("left", number(r.Left))
}

func planName(p api.Plan) string {
	return words(p.Process, number(p.From), "->", p.ToProcess, number(p.To))
}
