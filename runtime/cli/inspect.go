package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

func (s *session) inspect() *cobra.Command {
	cmd := &cobra.Command{
		Use: "inspect PROCESS|ENTITY ID", Args: cobra.ExactArgs(2),
		Short:   "Show an instance or an entity",
		Example: "baton inspect payment o-1\nbaton inspect payment o-1 --wait --timeout 1m\nbaton inspect household h-1 --json",
	}
	wait := cmd.Flags().Bool("wait", false, "wait until the instance has ended")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		stream, read := api.Stream{Name: args[0], ID: args[1]}, c.Inspect
		if *wait {
			read = c.Wait
		} else if _, err := c.Process(ctx, stream.Name); errors.Is(err, runtime.ErrNotFound) {
			return s.inspectEntity(ctx, c, stream)
		} else if err != nil {
			return err
		}
		instance, err := read(ctx, stream)
		if err != nil {
			return err
		}
		return show(s, instance, describeInstance)
	})
}

func (s *session) inspectEntity(ctx context.Context, c *client.Client, stream api.Stream) error {
	entity, err := c.Entity(ctx, stream)
	if errors.Is(err, runtime.ErrNotFound) {
		return fmt.Errorf("%w, and there is no process %q", err, stream.Name)
	} else if err != nil {
		return err
	}
	return show(s, entity, func(t *table, e api.Entity) {
		t.add("entity", streamName(stream))
		t.add("seq", number(e.Seq))
		t.add("state", string(e.State))
	})
}

func describeInstance(t *table, in api.Instance) {
	t.add("id", in.ID)
	t.add("version", versionName(in.Process, in.Version))
	t.add("status", in.Status)
	t.add("seq", number(in.Seq))
	t.field("started", when(in.Started))
	t.field("ended", when(in.Ended))
	t.field("failure", errorText(in.Failure))
	t.field("parked", in.Parking)
	t.field("stayed", in.Stayed)
	t.field("moved by", in.MovedBy)
	t.field("state", string(in.State))
	for _, timer := range in.Timers {
		t.add("timer", words(timer.Name, timer.Tag, "due", when(timer.Due)))
	}
	for _, c := range in.Calls {
		t.add("call", words(c.Name, c.Tag, counted(c.Attempts, "attempt"), flagged("(in flight)", c.InFlight), flagged("(stopped)", c.Stopped),
			labelled("next", when(c.NextAttempt)), labelled("key", c.IdempotencyKey), labelled("last error:", c.LastError)))
	}
	for _, claim := range in.Claims {
		t.add("claim", words(claim.Key, claim.Value))
	}
	for _, held := range in.Held {
		t.add("held", words(heldText(held), labelled("until", when(held.Expires))))
	}
	t.field("parent", streamName(in.Parent))
	for _, child := range in.Children {
		t.add("child", streamName(child))
	}
	t.field("unanswered", flagged(counted(in.Unanswered, "command"), in.Unanswered > 0))
	t.field("late", flagged(counted(in.Late, "message"), in.Late > 0))
	t.field("note", flagged("a list was too long, and is cut", in.Cut))
}

func streamName(s api.Stream) string { return s.Name + flagged("/"+s.ID, s.ID != "") }

func versionName(process string, version int) string {
	return flagged(process+" "+number(version), version != 0)
}

func messageText(m api.Message) string { return words(m.Type, dataText(m)) }

func dataText(m api.Message) string {
	return words(string(m.Data), flagged("("+counted(len(m.Binary), "byte")+" of protobuf)", m.Binary != nil))
}

func heldText(h api.Held) string { return words(h.Kind, h.Name, h.Tag, messageText(h.Message)) }

func errorText(e *api.Error) string {
	if e == nil {
		return ""
	}
	return e.Code + ": " + e.Detail
}
