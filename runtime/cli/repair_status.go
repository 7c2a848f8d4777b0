package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

func (s *session) listRepairs() *cobra.Command {
	return s.remote(&cobra.Command{
		Use: "list", Args: cobra.NoArgs, Short: "List the repairs, oldest first", Example: "baton repair list",
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		return showList(s, c.Repairs(ctx), "ID OPERATION STATUS CHANGES MADE REFUSED CREATED WHO", func(t *table, r api.Repair) {
			t.add(r.ID, r.Operation, r.Status, number(r.Changes), number(r.Made), number(r.Refused), when(r.Created), r.Who)
		})
	})
}

func (s *session) repairStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status ID", Args: cobra.ExactArgs(1), Short: "Show how far a repair has come",
		Example: "baton repair status repair-1 --wait\nbaton repair status repair-1 --changes",
	}
	wait, changes := cmd.Flags().Bool("wait", false, "return when it is done"), cmd.Flags().Bool("changes", false, "list what has come of each change")
	cmd.MarkFlagsMutuallyExclusive("wait", "changes")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if *changes {
			return showList(s, c.RepairResults(ctx, args[0]), "STREAM STATUS EVENTS RESULT", describeChangeResult)
		}
		r, err := c.Repair(ctx, args[0])
		if err != nil {
			return err
		} else if *wait {
			r, err = s.followRepair(ctx, c, r)
		}
		return errors.Join(err, show(s, r, describeRepair))
	})
}

func (s *session) stopRepair() *cobra.Command {
	cmd := &cobra.Command{
		Use: "stop ID", Args: cobra.ExactArgs(1), Short: "Have a repair refuse the changes that it has not taken up",
		Example: "baton repair stop repair-1 --who ada --why 'wrong search'",
	}
	var by api.Operator
	whoAndWhy(cmd, &by.Who, &by.Why)
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		r, err := c.StopRepair(ctx, args[0], by)
		if err != nil {
			return err
		}
		return show(s, r, describeRepair)
	})
}

type archiveSummary struct {
	File   string `json:"file"`
	Events int    `json:"events"`
}

func (s *session) downloadArchive() *cobra.Command {
	return s.remote(s.destructive(&cobra.Command{
		Use: "archive ID ENTITY ENTITY-ID FILE", Args: cobra.ExactArgs(4), Short: "Download and check the events that a closing has archived",
		Example: "baton repair archive repair-1 household h-1 h-1.jsonl",
	}), func(ctx context.Context, c *client.Client, args []string) error {
		summary := archiveSummary{File: args[3]}
		download := func(to io.Writer) error {
			file, err := c.OpenArchive(ctx, args[0], api.Stream{Name: args[1], ID: args[2]})
			if err != nil {
				return err
			}
			defer file.Close()
			for _, err = range repair.ReadArchive(io.TeeReader(file, to), nil) {
				summary.Events++
			}
			return err
		}
		if summary.File == "-" {
			return download(s.Stdout)
		} else if err := s.confirmReplace(summary.File); err != nil {
			return err
		} else if _, err := writeWhole(summary.File, download); err != nil {
			return err
		}
		return show(s, summary, func(t *table, a archiveSummary) { t.add("Wrote " + counted(a.Events, "event") + " to " + a.File + ".") })
	})
}

func (s *session) audit() *cobra.Command {
	cmd := &cobra.Command{Use: "audit", Args: cobra.NoArgs, Short: "List who has repaired or erased what, and why", Example: "baton audit"}
	after := cmd.Flags().Uint64("after", 0, "list the records after this `sequence`")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		return showList(s, c.AuditTrail(ctx, *after), "SEQ TIME OPERATION ID TARGET OUTCOME WHO WHY", func(t *table, e api.AuditEntry) {
			t.add(number(e.Seq), when(e.Time), e.Operation, e.ID, e.Target, cmp.Or(e.Outcome, "started"), e.Who, e.Why)
		})
	})
}

// followRepair returns a repair's latest progress once waiting is over.
func (s *session) followRepair(ctx context.Context, c *client.Client, r api.Repair) (api.Repair, error) {
	bar, done := s.bar(r.ID, r.Changes, false)
	defer done()
	for pause := 10 * time.Millisecond; !r.Over; pause = min(2*pause, rolloutPoll) {
		bar.Describe(fmt.Sprintf("%s is %s, %s", escape(r.ID), escape(r.Status), counted(r.Events, "event")))
		_ = bar.Set64(min(r.Made+r.Refused, r.Changes-1)) // A full bar would vanish while projections rebuild.
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return r, fmt.Errorf("%s goes on, but the wait has ended: %w", r.ID, ctx.Err())
		}
		next, err := c.Repair(ctx, r.ID)
		if err != nil {
			return r, err
		}
		r = next
	}
	return r, r.Failure.Err()
}

func detailOf(e *api.Error) string {
	if e == nil {
		return ""
	}
	return e.Detail
}

func describeRepair(t *table, r api.Repair) {
	t.add("id", r.ID)
	t.add("operation", r.Operation)
	t.add("status", r.Status+flagged(" (stopped)", r.Stopped))
	t.field("held up", detailOf(r.Obstacle))
	t.add("changes", fmt.Sprintf("%d made and %d refused, of %d", r.Made, r.Refused, r.Changes))
	t.add("events", number(r.Events))
	t.add("who", r.Who)
	t.add("why", r.Why)
}

func describeChangeResult(t *table, r api.ChangeResult) {
	var to []string
	for _, s := range r.To {
		to = append(to, streamName(s))
	}
	t.add(streamName(r.Stream), r.Status, number(r.Events), words(detailOf(r.Refusal), labelled("to", strings.Join(to, ", ")), r.Archive))
}

func describeChangePreview(t *table, p api.ChangePreview) {
	if p.Refusal != nil {
		t.add(streamName(p.Stream), "", "", "refused: "+p.Refusal.Detail)
	}
	for _, e := range p.Effects {
		t.add(streamName(e.Stream), number(e.Appended), number(e.Removed), words(string(e.Before), labelled("->", string(e.After)), flagged("-> invalidated", e.Invalidated)))
	}
	if note := words(labelled("rebuilds", strings.Join(p.Rebuilds, ", ")), labelled("leaves a later rebuild short of these events:", strings.Join(p.Strands, ", "))); note != "" {
		t.add("", "", "", note)
	}
}
