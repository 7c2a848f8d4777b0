package cli

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/process"
)

// session is one run of a program, with the flags that its commands share.
type session struct {
	Program
	json, yes bool
}

func (s *session) root() *cobra.Command {
	root := &cobra.Command{
		Use:   s.Name,
		Short: "Run and operate a Baton node",
		Long: `Run and operate a Baton node.

Every flag is also a variable: --read-token is BATON_READ_TOKEN. A flag wins over its variable.

` + exitCodesHelp,
		Example: `baton serve --data ./data
baton send h-1 household.Reserve '{"order":"o-1","bags":2}'
baton rollout start payment 1 2`,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return s.readVariables(cmd.Flags()) },
	}
	root.PersistentFlags().BoolVar(&s.json, "json", false, "print JSON, and lists as JSON Lines")
	root.SetIn(s.Stdin)
	root.SetOut(s.Stdout)
	root.SetErr(s.Stderr)
	group(root, "Run a node:", s.serve(), s.cluster(), s.backup(), s.restore(), s.verify())
	group(root, "Move a store:", s.export(), s.importFile(), s.copyStore())
	group(root, "Send messages:", s.send(), s.publish())
	group(root, "Look:", s.inspect(), s.list(), s.search(), s.history(), s.correlation(), s.processes(), s.diagram(), s.throughput(), s.problems(), s.causes())
	group(root, "Read events:", s.events(), s.subscription(), s.projection(), s.findStreams())
	group(root, "Mend:", s.retry(), s.dismiss(), s.resume(), s.skip(), s.terminate(), s.moveTimer(), s.truncate(), s.repair(), s.audit())
	group(root, "Change versions:", s.promote(), s.preview(), s.rollout(), s.rollback())
	group(root, "Erase personal data:", s.erase(), s.erasures(), s.keys())
	root.AddCommand(s.version())
	s.finish(root)
	return root
}

func group(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, c := range commands {
		c.GroupID = title
		root.AddCommand(c)
	}
}

var shopNames = regexp.MustCompile(`payment|household|checkout`)

// finish gives every command what follows from its help: the program's name in the examples, and completion.
func (s *session) finish(cmd *cobra.Command) {
	if names, _ := s.completeProcess(nil, nil, ""); !slices.Contains(names, "payment") && shopNames.MatchString(cmd.Example) {
		cmd.Example += "\n# These names are from the shop example. Use your own, which 'baton processes' lists."
	}
	cmd.Example = "  " + strings.NewReplacer("baton ", s.Name+" ", "\n", "\n  ").Replace(cmd.Example)
	switch _, args, _ := strings.Cut(cmd.Use, " "); {
	case strings.HasPrefix(strings.TrimPrefix(args, "["), "PROCESS"):
		cmd.ValidArgsFunction = s.completeProcess
	case args != "FILE" && !cmd.HasSubCommands():
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, child := range cmd.Commands() {
		s.finish(child)
	}
}

func (s *session) completeProcess(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	for _, d := range s.App {
		if v, ok := d.(process.Definition); ok && len(args) == 0 {
			names = append(names, v.Machine().Version.Process)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

// readVariables sets each flag that was not given from its variable.
func (s *session) readVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "BATON_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := s.Getenv(name); value != "" && !f.Changed && f.Name != "help" {
			if wrong := flags.Set(f.Name, value); wrong != nil {
				err = errors.Join(err, fault.Invalid.Errorf("%s: %w", name, wrong))
			}
		}
	})
	return err
}

// action makes do a command's work. Its errors are told from those of the command line itself.
func action(cmd *cobra.Command, do func(ctx context.Context, args []string) error) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := do(cmd.Context(), args); err != nil {
			return failure{err}
		}
		return nil
	}
	return cmd
}

// dataFlag adds the required flag for the store's directory.
func dataFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "data", "", "the store's `directory` (required)")
	_ = cmd.MarkFlagRequired("data") // These fail only for a flag that does not exist.
	_ = cmd.MarkFlagDirname("data")
}
