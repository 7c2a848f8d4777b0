package cli

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

func (s *session) list() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list [PROCESS [VERSION]]", Args: cobra.MaximumNArgs(2),
		Short:   "List instances, oldest first",
		Example: "baton list payment 1 --status running\nbaton list --status parked --older-than 24h\nbaton list payment --count",
	}
	var q client.Query
	cmd.Flags().StringVar(&q.Status, "status", "", "only those that are running, parked or ended")
	_ = cmd.RegisterFlagCompletionFunc("status", cobra.FixedCompletions([]string{"running", "parked", "ended"}, cobra.ShellCompDirectiveNoFileComp))
	older := cmd.Flags().Duration("older-than", 0, "only those that started longer ago than this")
	newer := cmd.Flags().Duration("newer-than", 0, "only those that started within this time")
	count := cmd.Flags().Bool("count", false, "print only how many there are")
	limit := limitFlag(cmd)
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) (err error) {
		if len(args) > 0 {
			q.Process = args[0]
		}
		if len(args) > 1 {
			if q.Version, err = parseVersion(args[1]); err != nil {
				return err
			}
		}
		q.StartedBefore, q.StartedAfter, q.Limit = ago(*older), ago(*newer), api.MaxBatch
		if *count {
			return s.showCount(c.Count(ctx, q))
		}
		return showList(s, first(s, *limit, c.Instances(ctx, q)), "PROCESS VERSION ID STATUS STARTED ENDED", func(t *table, in api.Summary) {
			t.add(in.Process, number(in.Version), in.ID, in.Status, when(in.Started), when(in.Ended))
		})
	})
}

func (s *session) showCount(n int, err error) error {
	if err != nil {
		return err
	}
	return show(s, api.Count{Count: n}, func(t *table, c api.Count) { t.add(number(c.Count)) })
}

func ago(d time.Duration) time.Time {
	if d == 0 {
		return time.Time{}
	}
	return time.Now().Add(-d)
}

func limitFlag(cmd *cobra.Command) *uint {
	return cmd.Flags().Uint("limit", 0, "show at most this many (default: all)")
}

// first cuts a list at a limit, unless that is zero.
func first[T any](s *session, limit uint, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var n uint
		for item, err := range items {
			if n++; limit > 0 && n > limit {
				s.note("There are more than --limit shows.")
				return
			}
			if !yield(item, err) {
				return
			}
		}
	}
}

// orElse makes an empty list an error.
func orElse[T any](items iter.Seq2[T, error], ifEmpty error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		empty := true
		items(func(item T, err error) bool {
			empty = false
			return yield(item, err)
		})
		if empty {
			yield(*new(T), ifEmpty)
		}
	}
}

func (s *session) history() *cobra.Command {
	cmd := &cobra.Command{
		Use: "history PROCESS|ENTITY|STREAM ID", Args: cobra.ExactArgs(2),
		Short:   "Show the records of an instance, an entity or a published stream",
		Example: "baton history payment o-1\nbaton history household h-1 --newest-first --limit 10",
	}
	backward := cmd.Flags().Bool("newest-first", false, "start at the end")
	limit := limitFlag(cmd)
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		read := c.Forward
		if *backward {
			read = c.Backward
		}
		stream := api.Stream{Name: args[0], ID: args[1]}
		records := first(s, *limit, orElse(read(ctx, stream, 0), fault.NotFound.Errorf("%q has no records", streamName(stream))))
		return showList(s, records, "SEQ TIME VERSION CORRELATION KIND DETAIL", func(t *table, r api.Record) {
			t.add(number(r.Seq), when(r.Time), versionName(r.Process, r.Version), r.CorrelationID, r.Kind, recordText(r))
		})
	})
}

func (s *session) correlation() *cobra.Command {
	return s.remote(&cobra.Command{
		Use: "correlation ID", Args: cobra.ExactArgs(1),
		Short:   "Show all that happened under one correlation ID, each record after its cause",
		Example: "baton correlation web/o-1/1",
	}, func(ctx context.Context, c *client.Client, args []string) error {
		return showList(s, c.Correlated(ctx, args[0]), "TIME RECORD CAUSE KIND DETAIL", func(t *table, r api.Record) {
			t.add(when(r.Time), r.ID, r.CausationID, r.Kind, recordText(r))
		})
	})
}

func recordText(r api.Record) string {
	return words(flagged("(late)", r.Late), flagged(r.Type, r.Type != "baton."+r.Kind), flagged(r.Former+" ->", r.Former != ""), r.Name, r.Tag,
		labelled("due", when(r.Due)), dataText(r.Message), errorText(r.Error))
}

func (s *session) processes() *cobra.Command {
	return s.remote(&cobra.Command{
		Use: "processes", Args: cobra.NoArgs,
		Short:   "List the processes, with their versions and instances",
		Example: "baton processes",
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		return showList(s, listOf(c.Processes(ctx)), versionsHeader, describeVersions)
	})
}

const versionsHeader = "PROCESS VERSION STARTS RUNNING PARKED ENDED LATE CODE"

func describeVersions(t *table, p api.Process) {
	for _, v := range p.Versions {
		code := "needed: " + strings.Join(v.Needed, "; ")
		switch {
		case !v.Deployed:
			code = "not in this build"
		case len(v.Needed) == 0 && v.Version > p.Current && v.Ended == 0 && !v.Retired:
			code = "not promoted yet"
		case len(v.Needed) == 0:
			code = "can be deleted"
		}
		t.add(v.Process, number(v.Version), number(v.Percent)+"%", number(v.Running), number(v.Parked), number(v.Ended), number(v.Late),
			words(flagged("retired,", v.Retired), code))
	}
}

func (s *session) problems() *cobra.Command {
	cmd := &cobra.Command{
		Use: "problems", Args: cobra.NoArgs,
		Short:   "List parked instances, unmatched events and failed calls",
		Example: "baton problems",
	}
	limit := limitFlag(cmd)
	return s.remote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		return showList(s, first(s, *limit, c.Problems(ctx)), "ID KIND STREAM SINCE MESSAGE REASON", func(t *table, p api.Problem) {
			t.add(p.ID, p.Kind, streamName(p.Stream), when(p.Since), words(p.Message.Type, p.Message.Name, p.Message.Tag), p.Reason)
		})
	})
}
