package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

func (s *session) promote() *cobra.Command {
	cmd := &cobra.Command{
		Use: "promote PROCESS VERSION", Args: cobra.ExactArgs(2),
		Short:   "Choose the version on which new instances start",
		Long:    "Choose the version on which new instances start. Running ones stay where they are until a rollout moves them.",
		Example: "baton promote payment 2\nbaton promote payment 2 --percent 10",
	}
	percent := cmd.Flags().Int("percent", 100, "start only this share of new instances on it, from 0 to 100")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) (err error) {
		var promotion api.Promotion
		if promotion.Version, err = parseVersion(args[1]); err != nil {
			return err
		}
		if *percent != 100 {
			promotion.Percent = percent
		}
		p, err := c.Promote(ctx, args[0], promotion)
		if err != nil {
			return err
		}
		return showList(s, listOf([]api.Process{p}, nil), versionsHeader, describeVersions)
	})
}

// planFlags adds the flag that completes a plan, and returns a function that reads one from PROCESS FROM TO.
func planFlags(cmd *cobra.Command) func(args []string) (api.Plan, error) {
	toProcess := cmd.Flags().String("to-process", "", "the new version's `process`, if that replaces this one")
	return func(args []string) (api.Plan, error) {
		from, fromErr := parseVersion(args[1])
		to, toErr := parseVersion(args[2])
		return api.Plan{Process: args[0], From: from, To: to, ToProcess: *toProcess}, errors.Join(fromErr, toErr)
	}
}

// scopeFlags adds the flags that choose instances.
func scopeFlags(cmd *cobra.Command) *api.Scope {
	scope := &api.Scope{}
	cmd.Flags().StringArrayVar(&scope.IDs, "id", nil, "cover the instance with this `ID` (repeat for more; default: all)")
	cmd.Flags().IntVar(&scope.Percent, "percent", 0, "cover this share of the instances, from 1 to 100 (default: all)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("percent") && (scope.Percent < 1 || scope.Percent > 100) { // To the node, zero means all.
			return fault.Invalid.Errorf("--percent is from 1 to 100, not %d", scope.Percent)
		}
		return nil
	}
	return scope
}

func (s *session) preview() *cobra.Command {
	cmd := &cobra.Command{
		Use: "preview PROCESS FROM TO", Args: cobra.ExactArgs(3),
		Short:   "Show what a rollout would do, and change nothing",
		Example: "baton preview payment 1 2\nbaton preview payment 1 2 --id o-1 --each",
	}
	readPlan, scope := planFlags(cmd), scopeFlags(cmd)
	each := cmd.Flags().Bool("each", false, "list every instance with its old and new state, in place of the totals")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		plan, err := readPlan(args)
		if err != nil {
			return err
		}
		if *each {
			return s.previewEach(ctx, c, plan, *scope)
		}
		bar, done := s.bar("previewing", unknownTotal, false)
		summary, err := c.Preview(ctx, plan, *scope, func(api.Handoff) error {
			_ = bar.Add(1)
			return nil
		})
		if done(); err != nil {
			return err
		}
		return show(s, summary, describePreview)
	})
}

func (s *session) previewEach(ctx context.Context, c *client.Client, plan api.Plan, scope api.Scope) error {
	handoffs := func(yield func(api.Handoff, error) bool) {
		enough := errors.New("the list has ended")
		_, err := c.Preview(ctx, plan, scope, func(h api.Handoff) error {
			if !yield(h, nil) {
				return enough
			}
			return nil
		})
		if err != nil && !errors.Is(err, enough) {
			yield(api.Handoff{}, err)
		}
	}
	return showList(s, handoffs, "ID WOULD DETAIL", func(t *table, h api.Handoff) {
		if h.Reason != "" {
			t.add(h.ID, "stay", h.Reason)
			return
		}
		var outputs []string
		for _, r := range h.Outputs {
			outputs = append(outputs, words(r.Kind, recordText(r)))
		}
		t.add(h.ID, "move", words(string(h.Before), "->", string(h.After), labelled("with", strings.Join(outputs, "; "))))
	})
}

func describePreview(t *table, p api.PreviewSummary) {
	t.add("would move", number(p.Moved))
	t.add("would stay", number(p.Stayed))
	for _, reason := range slices.Sorted(maps.Keys(p.Reasons)) {
		t.add("", number(p.Reasons[reason])+" because "+reason)
	}
}
