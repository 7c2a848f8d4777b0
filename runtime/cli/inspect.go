package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages/takeoverpb"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

func (s *session) inspect() *cobra.Command {
	cmd := &cobra.Command{
		Use: "inspect PROCESS|ENTITY ID", Args: cobra.ExactArgs(2),
		Short:   "Show an instance or an entity",
		Example: "baton inspect payment o-1\nbaton inspect payment o-1 --wait --timeout 1m\nbaton inspect household h-1 --as-of 3 --json",
	}
	wait := cmd.Flags().Bool("wait", false, "wait until the instance has ended")
	asOf := cmd.Flags().String("as-of", "", "show an entity's state after this `sequence`, or at this RFC 3339 time")
	cmd.MarkFlagsMutuallyExclusive("wait", "as-of")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		stream := api.Stream{Name: args[0], ID: args[1]}
		if *wait {
			return s.awaitEnd(ctx, c, stream)
		} else if cmd.Flags().Changed("as-of") {
			entity, err := entityAsOf(ctx, c, stream, *asOf)
			return s.showEntity(stream, entity, err)
		} else if _, err := c.Process(ctx, stream.Name); errors.Is(err, runtime.ErrNotFound) {
			return s.inspectEntity(ctx, c, stream)
		} else if err != nil {
			return err
		}
		instance, err := c.Inspect(ctx, stream)
		if err != nil {
			return err
		}
		return show(s, instance, describeInstance)
	})
}

// lastLook bounds the read of an instance after a wait for it has run out.
const lastLook = time.Second

func (s *session) awaitEnd(ctx context.Context, c *client.Client, stream api.Stream) error {
	instance, err := c.Wait(ctx, stream)
	if err == nil {
		return show(s, instance, describeInstance)
	} else if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLook)
	defer cancel()
	switch instance, err = c.Inspect(ctx, stream); {
	case errors.Is(err, runtime.ErrNotFound):
		return fault.TryAgain.Errorf("%s has still not started at the end of --timeout", streamName(stream))
	case err != nil:
		return err
	case instance.Status != "ended":
		err = fault.TryAgain.Errorf("%s is still %s at the end of --timeout", streamName(stream), instance.Status)
	}
	return errors.Join(err, show(s, instance, describeInstance))
}

func (s *session) inspectEntity(ctx context.Context, c *client.Client, stream api.Stream) error {
	entity, err := c.Entity(ctx, stream)
	if errors.Is(err, runtime.ErrNotFound) {
		return fmt.Errorf("%w, and there is no process %q", err, stream.Name)
	}
	return s.showEntity(stream, entity, err)
}

func (s *session) showEntity(stream api.Stream, entity api.Entity, err error) error {
	if err != nil {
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
	if old, err := savedState(m); err == nil && json.Valid(old.GetState()) {
		return words("to", versionName(old.Process, int(old.Version)), "with", string(old.State))
	}
	return words(string(m.Data), flagged("("+counted(len(m.Binary), "byte")+" of protobuf)", m.Binary != nil))
}

// savedState returns nil unless the message holds the state from before a handoff, which its JSON form has in base64.
func savedState(m api.Message) (old *takeoverpb.TakeoverRequested, _ error) {
	if m.Type != string(proto.MessageName(old)) {
		return nil, nil
	}
	return client.Decode[*takeoverpb.TakeoverRequested](m)
}

func heldText(h api.Held) string { return words(h.Kind, h.Name, h.Tag, messageText(h.Message)) }

func errorText(e *api.Error) string {
	if e == nil {
		return ""
	}
	return e.Code + ": " + e.Detail
}
