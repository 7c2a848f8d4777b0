package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/internal/wire"
)

func (s *session) repair() *cobra.Command {
	cmd := &cobra.Command{
		Use: "repair", Args: cobra.NoArgs, Short: "Correct streams, replace them, or close their books",
		Example: "baton repair cancel household h-1 4 --expect 7 --preview\nbaton repair close household h-1 --who ada --why 'year end'",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(s.appendFix(), s.correctFix(), s.cancelFix(), s.replaceStreams(), s.closeBooks(), s.runRepair(),
		s.listRepairs(), s.repairStatus(), s.stopRepair(), s.downloadArchive())
	return cmd
}

// repairing makes a command of a function that reads a repair from the arguments. It previews it, or runs it to its end.
func (s *session) repairing(cmd *cobra.Command, consequence string, read func(args []string) (api.NewRepair, error)) *cobra.Command {
	var by api.Operator
	whoAndWhy(cmd, &by.Who, &by.Why)
	preview := cmd.Flags().Bool("preview", false, "show what it would do, and change nothing")
	acceptLoss := cmd.Flags().Bool("accept-loss", false, "rebuild a projection even if it has folded events that have since been removed, and let a transform leave a closed state as it is")
	detach := cmd.Flags().Bool("detach", false, "return once the repair has started")
	key := cmd.Flags().String("idempotency-key", "", "a repeat with the same `key` gets the first repair")
	return s.remote(unhurried(s.destructive(cmd)), func(ctx context.Context, c *client.Client, args []string) error {
		request, err := read(args)
		if err != nil {
			return err
		}
		request.Who, request.Why, request.AcceptLoss = cmp.Or(by.Who, request.Who), cmp.Or(by.Why, request.Why), *acceptLoss || request.AcceptLoss
		if *preview {
			return showList(s, c.PreviewRepair(ctx, request), "STREAM APPENDED REMOVED RESULT", describeChangePreview)
		} else if err := (repair.Operator{Who: request.Who, Why: request.Why}).Check(); err != nil {
			return fmt.Errorf("%w: give --who and --why", err)
		} else if err := s.confirm(consequence + " --preview shows what it would do."); err != nil {
			return err
		}
		var options []client.Option
		if *key != "" {
			options = append(options, client.IdempotencyKey(*key))
		}
		r, err := c.StartRepair(ctx, request, options...)
		if err != nil {
			return err
		} else if !*detach {
			r, err = s.followRepair(ctx, c, r)
		}
		return errors.Join(err, show(s, r, describeRepair))
	})
}

// fixing makes a command whose first two arguments are a stream, and whose others give its fixes.
func (s *session) fixing(cmd *cobra.Command, read func(args []string) ([]api.Fix, error)) *cobra.Command {
	expect := cmd.Flags().Uint64("expect", 0, "the `sequence` that the stream must be at (required)")
	_ = cmd.MarkFlagRequired("expect") // This fails only for a flag that does not exist.
	return s.repairing(cmd, "This appends to the stream's history.", func(args []string) (api.NewRepair, error) {
		fixes, err := read(args[2:])
		return api.NewRepair{Changes: []api.Change{{Stream: api.Stream{Name: args[0], ID: args[1]}, Expect: *expect, Fixes: fixes}}}, err
	})
}

func parseSeq(text string) (*uint64, error) {
	seq, err := strconv.ParseUint(text, 10, 63)
	if err != nil || seq == 0 {
		return nil, fault.Invalid.Errorf("%q is not a sequence: give a number from 1 up", text)
	}
	return &seq, nil
}

func (s *session) appendFix() *cobra.Command {
	return s.fixing(&cobra.Command{
		Use: "append ENTITY|STREAM ID TYPE [JSON|@FILE|-]", Args: cobra.RangeArgs(3, 4), Short: "Append a compensating event",
		Example: `baton repair append counter c-1 counter.Added '{"by":-5}' --expect 7 --who ada --why 'counted twice'`,
	}, func(args []string) ([]api.Fix, error) {
		data, err := s.payload(args[1:])
		return []api.Fix{{Type: args[0], Data: data}}, err
	})
}

func (s *session) correctFix() *cobra.Command {
	return s.fixing(&cobra.Command{
		Use: "correct ENTITY|STREAM ID SEQ TYPE [JSON|@FILE|-]", Args: cobra.RangeArgs(4, 5), Short: "Put another event in the place of a wrong one",
		Example: `baton repair correct counter c-1 4 counter.Added '{"by":5}' --expect 7 --who ada --why 'typed as 50'`,
	}, func(args []string) ([]api.Fix, error) {
		seq, seqErr := parseSeq(args[0])
		data, err := s.payload(args[2:])
		return []api.Fix{{Correct: seq, Type: args[1], Data: data}}, cmp.Or(seqErr, err)
	})
}

func (s *session) cancelFix() *cobra.Command {
	return s.fixing(&cobra.Command{
		Use: "cancel ENTITY|STREAM ID SEQ...", Args: cobra.MinimumNArgs(3), Short: "Take back wrong events",
		Example: "baton repair cancel counter c-1 4 --expect 7 --who ada --why 'sent twice'",
	}, func(args []string) (fixes []api.Fix, _ error) {
		for _, arg := range args {
			seq, err := parseSeq(arg)
			if err != nil {
				return nil, err
			}
			fixes = append(fixes, api.Fix{Cancel: seq})
		}
		return fixes, nil
	})
}

// forStreams returns a repair with a change for each ID after a name.
func forStreams(args []string, change api.Change) (r api.NewRepair) {
	for _, id := range args[1:] {
		change.Stream = api.Stream{Name: args[0], ID: id}
		r.Changes = append(r.Changes, change)
	}
	return r
}

func (s *session) replaceStreams() *cobra.Command {
	cmd := &cobra.Command{
		Use: "replace TRANSFORM ENTITY|STREAM ID...", Args: cobra.MinimumNArgs(3), Short: "Copy streams through a transform of the app",
		Example: "baton repair replace tidy household h-1 h-2 --in-place --preview",
	}
	inPlace := cmd.Flags().Bool("in-place", false, "let copies go to the streams themselves, and remove their earlier events")
	merge := cmd.Flags().Bool("merge", false, "copy the streams together, in the order of their events' times")
	return s.repairing(cmd, "This invalidates the streams, or in place, removes their events for good.", func(args []string) (api.NewRepair, error) {
		r := forStreams(args[1:], api.Change{Transform: args[0], InPlace: *inPlace})
		if *merge {
			for _, other := range r.Changes[1:] {
				r.Changes[0].With = append(r.Changes[0].With, other.Stream)
			}
			r.Changes = r.Changes[:1]
		}
		return r, nil
	})
}

func (s *session) closeBooks() *cobra.Command {
	return s.repairing(&cobra.Command{
		Use: "close ENTITY ID...", Args: cobra.MinimumNArgs(2), Short: "Close entities' books: keep their state, and move their events to archives",
		Example: "baton repair close household h-1 --who ada --why 'year end'",
	}, "This moves the entities' events out of the store.", func(args []string) (api.NewRepair, error) {
		return forStreams(args, api.Change{Close: true}), nil
	})
}

func (s *session) runRepair() *cobra.Command {
	return s.repairing(&cobra.Command{
		Use: "run JSON|@FILE|-", Args: cobra.ExactArgs(1), Short: "Make a list of changes, or one to each stream that a search finds",
		Long:    "Make a list of changes, or one to each stream that a search finds. The JSON is the body of POST /v1/repairs.",
		Example: `baton repair run '{"search":{"type":"counter.Added","where":{"by":"50"}},"each":{"cancel_found":true}}' --preview`,
	}, "This changes the history of every stream that it names or finds.", func(args []string) (api.NewRepair, error) {
		text, err := s.payload(args)
		if err != nil {
			return api.NewRepair{}, err
		}
		return wire.Decode[api.NewRepair](text, api.MaxChanges)
	})
}
