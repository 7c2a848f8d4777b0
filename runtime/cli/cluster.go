package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

func (s *session) cluster() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cluster", Args: cobra.NoArgs,
		Short:   "See a cluster's nodes, and drain or remove one",
		Example: "baton cluster status\nbaton cluster drain n2",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(s.clusterStatus(),
		s.onMember(unhurried(&cobra.Command{
			Use: "drain NAME", Short: "Move a node's partitions to the others, and keep them off it", Example: "baton cluster drain n2",
		}), "", (*client.Client).Drain),
		s.onMember(&cobra.Command{
			Use: "undrain NAME", Short: "Let a node have partitions again", Example: "baton cluster undrain n2",
		}, "", (*client.Client).Undrain),
		s.onMember(unhurried(s.destructive(&cobra.Command{
			Use: "remove NAME", Short: "Take a node out of the cluster for good",
			Long: `Take a node out of the cluster for good, whether it is up or lost. This waits until its
partitions and its replicas of the log have moved. After an error, run it again.`,
			Example: "baton cluster remove n2",
		})), "This takes %s out of the cluster for good, and stops it.", (*client.Client).RemoveMember))
	return cmd
}

func (s *session) clusterStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status", Args: cobra.NoArgs,
		Short:   "Show the nodes and the log, as one node sees them",
		Example: "baton cluster status\nbaton cluster status --by-partition",
	}
	each := cmd.Flags().Bool("by-partition", false, "list the partitions in place of the nodes")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		status, err := c.Cluster(ctx)
		if err != nil {
			return err
		} else if *each {
			return show(s, status, describePartitions)
		}
		return show(s, status, describeCluster)
	})
}

// onMember makes a command of an operation on one node. With a consequence, which has a place for the name, it asks first.
func (s *session) onMember(cmd *cobra.Command, consequence string, do func(*client.Client, context.Context, string) (api.Cluster, error)) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if consequence != "" {
			if err := s.confirm(fmt.Sprintf(consequence, args[0])); err != nil {
				return err
			}
		}
		status, err := do(c, ctx, args[0])
		if err != nil {
			return err
		}
		return show(s, status, describeCluster)
	})
}

func describeCluster(t *table, c api.Cluster) {
	t.add("NODE", "STATE", "OWNS", "TURNS/S", "NOTE")
	owned := 0
	for _, m := range c.Members {
		owned += m.Owns
		t.add(m.Name, memberState(m), number(m.Owns), rate(m.Load),
			words(flagged("(answering)", m.Name == c.Self), m.Outdated, labelled("lacks", strings.Join(m.Lacks, ", "))))
	}
	t.section()
	t.add(fmt.Sprintf("%d of %d partitions have an owner.", owned, len(c.Partitions)))
	if t.section(); len(c.Streams) == 0 || c.Streams[0].Leader == "" { // The log's comes first.
		t.add("The log does not answer: it has no quorum, or is electing a leader.")
		return
	}
	t.add("STREAM", "SIZE", "LEADER", "CURRENT", "BEHIND")
	for _, stream := range c.Streams {
		t.add(stream.Name, humanize.IBytes(stream.Bytes), cmp.Or(stream.Leader, "-"), nodeNames(stream.Current), nodeNames(stream.Behind))
	}
}

func describePartitions(t *table, c api.Cluster) {
	t.add("PARTITION", "OWNER", "TURNS/S", "PLACED", "READY")
	for i, p := range c.Partitions {
		t.add(number(i), cmp.Or(p.Owner, "-"), rate(p.Load), nodeNames(p.Placed), nodeNames(p.Ready))
	}
}

func memberState(m api.Member) string {
	state := "up"
	if !m.Up {
		state = "down"
	} else if !m.Started {
		state = "starting"
	}
	return state + flagged(", draining", m.Draining && m.Owns > 0) + flagged(", drained", m.Draining && m.Owns == 0)
}

func rate(perSecond float64) string { return fmt.Sprintf("%.0f", perSecond) }

func nodeNames(names []string) string { return cmp.Or(strings.Join(names, ","), "-") }
