package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/client"
)

type backupSummary struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
}

func (s *session) backup() *cobra.Command {
	return s.remote(s.destructive(&cobra.Command{
		Use: "backup FILE", Args: cobra.ExactArgs(1),
		Short: "Copy a running node's store to a file",
		Long: `Copy a running node's store, as it is at one moment, to a file that only its owner can read.
The file appears once it is whole and checked. FILE may be - for standard output.`,
		Example: "baton backup monday.baton --url http://127.0.0.1:8080",
	}), func(ctx context.Context, c *client.Client, args []string) error {
		return s.save(args[0], func(to io.Writer) error { return s.download(ctx, c, to) })
	})
}

// save writes a file whole or not at all, or for "-", standard output.
func (s *session) save(path string, write func(io.Writer) error) error {
	if path == "-" {
		return write(s.Stdout)
	}
	if err := s.confirmReplace(path); err != nil {
		return err
	}
	size, err := writeWhole(path, write)
	if err != nil {
		return err
	}
	return show(s, backupSummary{path, size}, func(t *table, b backupSummary) {
		t.add(fmt.Sprintf("Wrote %s, %s.", b.File, humanize.IBytes(uint64(b.Bytes))))
	})
}

func (s *session) confirmReplace(path string) error {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, os.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fault.Invalid.Errorf("%s is not a regular file: name a file, or - for standard output", path)
	case info.Size() == 0:
		return nil
	}
	return s.confirm("This replaces " + path + ".")
}

// download checks a backup while it writes it, so that a bad one is noticed now and not when it is needed.
func (s *session) download(ctx context.Context, c *client.Client, to io.Writer) error {
	bar, done := s.bar("backing up", unknownTotal, true)
	defer done()
	ctx, cancel := context.WithCancel(ctx)
	out, in := io.Pipe()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		in.CloseWithError(c.Backup(ctx, in))
	}()
	err := journal.CheckBackup(io.TeeReader(out, io.MultiWriter(to, meter{bar})))
	cancel()
	out.CloseWithError(err)
	<-finished
	return err
}

// writeWhole makes a private file that appears, durably, only once write has succeeded.
func writeWhole(path string, write func(io.Writer) error) (size int64, err error) {
	dir := filepath.Dir(path)
	file, err := os.CreateTemp(dir, "."+filepath.Base(path)+".partial-*")
	if err != nil {
		return 0, fmt.Errorf("cannot write %s: %w", path, err)
	}
	defer os.Remove(file.Name()) //nolint:errcheck // After the rename there is nothing to remove.
	if err = write(file); err == nil {
		size, err = file.Seek(0, io.SeekCurrent)
	}
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return 0, err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return 0, err
	}
	parent, err := vfs.Default.OpenDir(dir) // It can be synced on every system.
	if err != nil {
		return 0, err
	}
	return size, errors.Join(parent.Sync(), parent.Close())
}

type restoreSummary struct {
	Data     string `json:"data"`
	Erasures int    `json:"erasures"`
}

func (s *session) restore() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore FILE", Args: cobra.ExactArgs(1),
		Short: "Make a store from a backup, in an empty directory",
		Long: `Make a store from a backup. The directory must be empty or absent. A backup that is cut or
damaged is refused, and leaves nothing behind. FILE may be - for standard input.
A backup has the keys of personal data that were live then: give --erasures, or those erased since come back.`,
		Example: "baton restore monday.baton --data ./restored --erasures erasures.jsonl",
	}
	listed := s.erasuresFlags(cmd)
	var dir string
	dataFlag(cmd, &dir)
	return action(cmd, func(ctx context.Context, args []string) error {
		erased, err := listed()
		if err != nil {
			return err
		}
		file, size, err := s.open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		bar, done := s.bar("restoring", size, true)
		err = runtime.Restore(ctx, io.TeeReader(file, meter{bar}), dir, nil, erased...)
		if done(); err != nil {
			return err
		}
		return show(s, restoreSummary{dir, len(erased)}, func(t *table, r restoreSummary) {
			t.add("Restored into " + r.Data + ", and applied " + counted(r.Erasures, "erasure") + ".")
		})
	})
}

func (s *session) verify() *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify", Args: cobra.NoArgs,
		Short:   "Check a stopped node's store",
		Long:    "Check that a store is whole. It works on any app's store, and changes nothing.\nTo check a node that runs, verify a restored backup of it.",
		Example: "baton verify --data ./data",
	}
	var dir string
	dataFlag(cmd, &dir)
	return action(cmd, func(ctx context.Context, _ []string) error {
		if info, err := os.Stat(dir); err == nil && !info.IsDir() {
			return fault.Invalid.Errorf("%s is a file, not a store's directory: if it is a backup, restore it first", dir)
		}
		bar, done := s.bar("verifying", 100, false)
		found, err := runtime.Verify(ctx, dir, runtime.VerifyOptions{Progress: func(n, total int) { _ = bar.Set(100 * n / total) }})
		if done(); err != nil && found.Faults == 0 {
			return err
		}
		return errors.Join(err, show(s, found, describeVerified))
	})
}

func describeVerified(t *table, v runtime.Verified) {
	for _, d := range v.Damage {
		t.add(d.String())
	}
	t.add(fmt.Sprintf("Checked %s, %s and %s: %s.",
		counted(v.Streams, "stream"), counted(v.Records, "record"), counted(v.Instances, "instance"), counted(v.Faults, "fault")))
}
