package cli

import (
	"cmp"
	"context"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/baton/baton/journal"
)

const modulePath = "github.com/baton/baton"

type versionInfo struct {
	// Program is the version of the main module, which is Baton's own only in Baton's node.
	Program string `json:"program"`
	Baton   string `json:"baton"`
	Go      string `json:"go"`
	Format  int    `json:"store_format"`
}

func readVersion() versionInfo {
	v := versionInfo{Format: journal.FormatVersion}
	if build, ok := debug.ReadBuildInfo(); ok {
		v.Program, v.Go = build.Main.Version, build.GoVersion
		for _, m := range append(build.Deps, &build.Main) {
			if m.Path == modulePath {
				v.Baton = cmp.Or(m.Replace, m).Version
			}
		}
	}
	return v
}

func (s *session) version() *cobra.Command {
	return action(&cobra.Command{
		Use: "version", Args: cobra.NoArgs, Short: "Show the version of this program", Example: "baton version",
	}, func(context.Context, []string) error {
		return show(s, readVersion(), func(t *table, v versionInfo) {
			t.field("program", v.Program)
			t.field("baton", v.Baton)
			t.field("go", v.Go)
			t.add("store format", number(v.Format))
		})
	})
}
