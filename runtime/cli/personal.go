package cli

import (
	"bufio"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/internal/wire"
)

func whoAndWhy(cmd *cobra.Command, who, why *string) {
	cmd.Flags().StringVar(who, "who", "", "who asks for this, for the audit trail")
	cmd.Flags().StringVar(why, "why", "", "the reason, for the audit trail")
}

func (s *session) erase() *cobra.Command {
	cmd := s.destructive(&cobra.Command{
		Use: "erase SUBJECT", Args: cobra.ExactArgs(1),
		Short: "Erase a subject's personal data for good",
		Long: `Destroy a subject's key, so that its personal data reads as erased wherever it is stored.
The key's bytes leave the disks with the next sweep, and backups made before still have it.`,
		Example: `baton erase c-1 --preview
baton erase c-1 --who support --why "request 4711"`,
	})
	var request api.NewErasure
	whoAndWhy(cmd, &request.Who, &request.Why)
	cmd.Flags().BoolVar(&request.Preview, "preview", false, "only say whether the subject has a key")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if request.Subject = args[0]; !request.Preview {
			if err := s.confirm("This erases the personal data of " + args[0] + " for good."); err != nil {
				return err
			}
		}
		done, err := c.Erase(ctx, request)
		if err != nil {
			return err
		}
		return show(s, done, func(t *table, e api.Erasure) {
			switch {
			case e.Key == "":
				t.add(e.Subject + " has no key, so there is nothing to erase.")
			case request.Preview:
				t.add(fmt.Sprintf("This would destroy the key %s of %s.", e.Key, e.Subject))
			default:
				t.add(fmt.Sprintf("Destroyed the key %s of %s.", e.Key, e.Subject))
			}
		})
	})
}

func (s *session) erasures() *cobra.Command {
	return s.remote(&cobra.Command{
		Use: "erasures", Args: cobra.NoArgs,
		Short:   "List the keys that have been destroyed",
		Long:    "List the keys that have been destroyed. With --json, this is the file that 'restore --erasures' takes.\nAppend to it, so that a failure cannot empty it. Repeated lines do no harm.",
		Example: "baton erasures --json >> erasures.jsonl",
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		return showList(s, c.Erasures(ctx), "SUBJECT KEY ERASED", func(t *table, e api.Erasure) { t.add(e.Subject, e.Key, when(e.Time)) })
	})
}

func (s *session) keys() *cobra.Command {
	cmd := &cobra.Command{
		Use: "keys", Args: cobra.NoArgs,
		Short:   "See whether destroyed keys are still on disk, and sweep them",
		Example: "baton keys status\nbaton keys sweep",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(s.sweepKeys(), s.remote(&cobra.Command{
		Use: "status", Args: cobra.NoArgs, Short: "Show what a sweep would remove, and when one is due", Example: "baton keys status",
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		status, err := c.KeyStatus(ctx)
		if err != nil {
			return err
		}
		return show(s, status, describeKeys)
	}))
	return cmd
}

func (s *session) sweepKeys() *cobra.Command {
	cmd := unhurried(&cobra.Command{
		Use: "sweep", Args: cobra.NoArgs,
		Short:   "Rewrite the key store without the destroyed keys",
		Long:    "Copy the live keys to a fresh store, and remove the old one whole. The node goes on meanwhile.",
		Example: `baton keys sweep --who support --why "request 4711"`,
	})
	cmd.Flags().BoolP("yes", "y", false, "has no effect: a sweep loses nothing, so it never asks")
	var request api.NewSweep
	whoAndWhy(cmd, &request.Who, &request.Why)
	return s.remote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		stop := s.watchSweep(ctx, c)
		status, err := c.SweepKeys(ctx, request)
		if stop(); err != nil {
			return err
		}
		return show(s, status, describeKeys)
	})
}

// watchSweep shows a sweep's progress until stop is called.
func (s *session) watchSweep(ctx context.Context, c *client.Client) (stop func()) {
	bar, done := s.bar("copying keys", unknownTotal, false)
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second / 2):
			}
			if status, err := c.KeyStatus(ctx); err == nil {
				_ = bar.Set(status.Copied) // Progress is no part of the result.
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
		done()
	}
}

func describeKeys(t *table, k api.KeyStatus) {
	t.field("Erased", number(k.Erased))
	t.field("Being erased", flagged(number(k.Erasing), k.Erasing > 0))
	t.field("Not yet swept", number(k.Unswept))
	t.field("Sweeping", flagged(counted(k.Copied, "key")+" copied", k.Sweeping))
	t.field("Sweep due", when(k.SweepDue))
	t.field("Last sweep", when(k.LastSweep))
}

// erasuresFlags gives a command --erasures, and returns the function that reads that list.
func (s *session) erasuresFlags(cmd *cobra.Command) func() ([]runtime.Erasure, error) {
	list := cmd.Flags().String("erasures", "", "leave out the keys in this `file`, from 'erasures --json'")
	none := cmd.Flags().Bool("no-erasures", false, "accept an empty --erasures file, since nothing has ever been erased")
	return func() ([]runtime.Erasure, error) {
		if *list == "" && !cmd.Flags().Changed("erasures") {
			return nil, nil
		}
		erased, err := s.readErasures(*list)
		if err == nil && len(erased) == 0 && !*none {
			return nil, fault.Invalid.Errorf("%s lists no erasures, so any data erased since would come back: if there were none, give --no-erasures", *list)
		}
		return erased, err
	}
}

// readErasures reads JSON Lines that 'erasures --json' has written, or that hold the data of PersonalDataErased events.
// It returns each key once.
func (s *session) readErasures(path string) (erased []runtime.Erasure, _ error) {
	file, _, err := s.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := bufio.NewScanner(decoded(file))
	n, seen := 1, map[[2]string]bool{}
	for ; lines.Scan(); n++ {
		e, err := parseErasure(lines.Bytes())
		if err != nil {
			return nil, fault.Invalid.Errorf("%s, line %d: %w", path, n, err)
		} else if e != nil && !seen[[2]string{e.Subject, e.Key}] {
			erased, seen[[2]string{e.Subject, e.Key}] = append(erased, *e), true
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fault.Invalid.Errorf("%s, line %d: %w", path, n, err)
	}
	return erased, nil
}

// parseErasure returns nil for a blank line.
func parseErasure(line []byte) (*runtime.Erasure, error) {
	if text, err := wire.Clean(line); err != nil || len(text) == 0 {
		return nil, err
	}
	read, err := wire.Decode[struct {
		api.Erasure
		api.NewSweep
	}](line, 0)
	if err != nil {
		return nil, err
	}
	e := runtime.Erasure(read.Erasure)
	return &e, e.Check()
}
