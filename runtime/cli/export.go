package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/client"
)

func (s *session) export() *cobra.Command {
	cmd := s.destructive(&cobra.Command{
		Use: "export FILE", Args: cobra.ExactArgs(1),
		Short: "Write a store as JSON Lines",
		Long: `Write a stopped node's store, or without --data a running node's, as JSON Lines. It works on any app's store.
The file has the keys of personal data, and only its owner can read it. FILE may be - for standard output.`,
		Example: `baton export store.jsonl --data ./data
baton export store.jsonl --url http://127.0.0.1:8080`,
	})
	dir := cmd.Flags().String("data", "", "the store's `directory`")
	_ = cmd.MarkFlagDirname("data") // This fails only for a flag that does not exist.
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if url := cmd.Flag("url"); url.Changed && url.Value.String() != s.Getenv("BATON_URL") && *dir == s.Getenv("BATON_DATA") {
			*dir = "" // A flag wins over the other's variable.
		}
		return s.save(args[0], func(to io.Writer) error {
			bar, done := s.bar("exporting", unknownTotal, true)
			defer done()
			if to = io.MultiWriter(to, meter{bar}); *dir == "" {
				return c.Export(ctx, to)
			}
			return runtime.Export(ctx, *dir, nil, to)
		})
	})
}

type importSummary struct {
	Data      string `json:"data"`
	Preview   bool   `json:"preview,omitzero"`
	Streams   int64  `json:"streams"`
	Records   int64  `json:"records"`
	Instances int64  `json:"instances"`
}

func (s *session) importFile() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import FILE", Args: cobra.ExactArgs(1),
		Short: "Make a store from an export, or from another store's events",
		Long: `Make a store from JSON Lines: an export, or one event on each line, such as
  {"stream":"account","id":"a-1","type":"account.Opened","data":{"owner":"Ada"}}
Processes do not react to imported events. The directory must be empty or absent. A file that is wrong
or cut off is refused with its line's number, and leaves nothing behind. FILE may be - for standard input.
An export has the keys of personal data that were live then: give --erasures, or those erased since come back.`,
		Example: `baton import store.jsonl --data ./new
baton import store.jsonl --data ./new --partitions 32 --who ops --why "more nodes"`,
	}
	o, f := runtime.ImportOptions{App: s.App}, cmd.Flags()
	dataFlag(cmd, &o.Dir)
	whoAndWhy(cmd, &o.Who, &o.Why)
	f.IntVar(&o.Partitions, "partitions", 0, "the new store's partitions (default: the export's)")
	f.BoolVar(&o.Preview, "preview", false, "only check the file")
	f.BoolVar(&o.AcceptLoss, "accept-loss", false, acceptLossHelp)
	f.Var(size[int]{&o.Limits.ID}, "max-id", "the longest ID of another store's event")
	f.Var(size[int]{&o.Limits.Message}, "max-message", "the largest event of another store")
	f.IntVar(&o.Limits.Nesting, "max-nesting", 0, "the deepest JSON in another store's event")
	listed := s.erasuresFlags(cmd)
	return action(cmd, func(ctx context.Context, args []string) (err error) {
		if o.Erased, err = listed(); err != nil {
			return err
		}
		file, size, err := s.open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		o.Who, o.Why = cmp.Or(o.Who, s.Getenv("USER"), "unknown"), cmp.Or(o.Why, "import of "+escape(sourceName(args[0])))
		bar, done := s.bar("importing", size, true)
		found, err := runtime.Import(ctx, io.TeeReader(file, meter{bar}), o)
		if done(); err != nil {
			return fmt.Errorf("%s: %w", sourceName(args[0]), err)
		}
		return show(s, importSummary{o.Dir, o.Preview, found.Streams, found.Records, found.Instances}, describeImport)
	})
}

func describeImport(t *table, i importSummary) {
	verb := "Imported"
	if i.Preview {
		verb = "Would import"
	}
	t.add(fmt.Sprintf("%s %s, %s and %s into %s.", verb, counted(i.Streams, "stream"), counted(i.Records, "record"), counted(i.Instances, "instance"), i.Data))
}
