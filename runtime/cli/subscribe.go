package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/subscription"
)

func followFlags(cmd *cobra.Command, filter *subscription.Filter, after *subscription.Position) {
	cmd.Flags().StringArrayVar(&filter.Types, "type", nil, "only events of this `type` (may be repeated)")
	cmd.Flags().StringArrayVar(&filter.Streams, "stream", nil, "only events of the entity, process or publisher with this `name` (may be repeated)")
	cmd.Flags().StringVar((*string)(after), "after", "", "begin after this `position`, or \"now\" (default: at the start)")
}

func (s *session) events() *cobra.Command {
	cmd := &cobra.Command{
		Use: "events", Args: cobra.NoArgs,
		Short:   "Print the events after a position, and follow new ones",
		Example: "baton events --stream household\nbaton events --after now --follow\nbaton events --subscription mail --ack --follow --json",
	}
	var o subscription.Options
	followFlags(cmd, &o.Filter, &o.After)
	cmd.Flags().StringVar(&o.Name, "subscription", "", "use the filter and position of the subscription with this `name`")
	follow := cmd.Flags().BoolP("follow", "f", false, "go on with new events")
	ack := cmd.Flags().Bool("ack", false, "acknowledge what has been printed")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		if *ack && o.Name == "" {
			return fault.Invalid.Errorf("--ack needs --subscription")
		}
		t := &table{to: s.Stdout}
		for b, err := range c.Subscribe(ctx, o) {
			if err == nil {
				err = s.printEvents(t, b.Events)
			}
			if err == nil && *ack {
				err = c.Acknowledge(ctx, o.Name, b.Position)
			}
			if err != nil {
				return err
			} else if b.CaughtUp && !*follow {
				s.note("Go on with --after " + string(b.Position))
				break
			}
		}
		return nil
	})
}

func (s *session) printEvents(t *table, events []api.Delivery) error {
	for _, e := range events {
		if s.json {
			if err := printJSON(s.Stdout, e); err != nil {
				return err
			}
			continue
		}
		if t.widths == nil {
			t.add("TIME", "STREAM", "SEQ", "EVENT")
		}
		t.add(when(e.Time), streamName(e.Stream), number(e.Seq), recordText(e.Record))
	}
	return t.flush()
}

func (s *session) subscription() *cobra.Command {
	cmd := &cobra.Command{
		Use: "subscription", Args: cobra.NoArgs,
		Short:   "List, create, reset and delete named subscriptions",
		Example: "baton subscription list\nbaton subscription reset mail start",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(s.listSubscriptions(), s.createSubscription(), s.resetSubscription(), s.deleteSubscription())
	return cmd
}

func (s *session) showSubscriptions(all []api.Subscription, err error) error {
	return showList(s, listOf(all, err), "NAME LAG CHANGED TYPES STREAMS", func(t *table, sub api.Subscription) {
		t.add(sub.Name, number(sub.Lag), when(sub.Changed), cmp.Or(strings.Join(sub.Types, ","), "all"), cmp.Or(strings.Join(sub.Streams, ","), "all"))
	})
}

// showChanged shows a subscription, unless changing it gave an error.
func (s *session) showChanged(ctx context.Context, c *client.Client, name string, err error) error {
	if err != nil {
		return err
	}
	sub, err := c.Subscription(ctx, name)
	if err != nil {
		return err
	}
	return s.showSubscriptions([]api.Subscription{sub}, nil)
}

func (s *session) listSubscriptions() *cobra.Command {
	return s.remote(&cobra.Command{
		Use: "list", Args: cobra.NoArgs, Short: "List the subscriptions, with how many records each is behind", Example: "baton subscription list",
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		return s.showSubscriptions(c.Subscriptions(ctx))
	})
}

func (s *session) createSubscription() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create NAME", Args: cobra.ExactArgs(1),
		Short: "Create a subscription, unless it exists", Example: "baton subscription create mail --type household.Reserved --after now",
	}
	var in api.NewSubscription
	followFlags(cmd, &in.Filter, &in.After)
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		return s.showChanged(ctx, c, args[0], c.CreateSubscription(ctx, args[0], in.Filter, in.After))
	})
}

func (s *session) resetSubscription() *cobra.Command {
	return s.remote(s.destructive(&cobra.Command{
		Use: "reset NAME start|now|POSITION", Args: cobra.ExactArgs(2),
		Short: "Move a subscription back or ahead", Example: "baton subscription reset mail now",
	}), func(ctx context.Context, c *client.Client, args []string) error {
		if args[1] == "" {
			return fault.Invalid.Errorf("the position is empty: say start, now, or a position")
		} else if err := s.confirm(fmt.Sprintf("This makes the consumer of %s get events again, or miss some.", args[0])); err != nil {
			return err
		}
		return s.showChanged(ctx, c, args[0], c.ResetSubscription(ctx, args[0], subscription.Position(args[1])))
	})
}

func (s *session) deleteSubscription() *cobra.Command {
	return s.remote(s.destructive(&cobra.Command{
		Use: "delete NAME", Args: cobra.ExactArgs(1), Short: "Forget a subscription and its position", Example: "baton subscription delete mail",
	}), func(ctx context.Context, c *client.Client, args []string) error {
		if err := s.confirm(fmt.Sprintf("This forgets how far the consumer of %s has come.", args[0])); err != nil {
			return err
		}
		return c.DeleteSubscription(ctx, args[0])
	})
}
