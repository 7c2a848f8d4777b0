package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

// envelope is the flags that go with one message.
type envelope struct {
	flags            *pflag.FlagSet
	key, correlation string
	expect           uint64
	metadata         map[string]string
}

func newEnvelope(flags *pflag.FlagSet) *envelope {
	e := &envelope{flags: flags}
	flags.StringVar(&e.key, "idempotency-key", "", "a repeat with the same `key` gets the first answer, and does nothing")
	flags.StringVar(&e.correlation, "correlation-id", "", "put the message, and all that follows from it, under this `ID`")
	flags.Uint64Var(&e.expect, "expect", 0, "refuse unless the stream is at this `sequence`")
	flags.StringToStringVar(&e.metadata, "metadata", nil, "attach `name=value` to the message and all that follows from it")
	return e
}

func (e *envelope) options() (options []client.Option) {
	if e.key != "" {
		options = append(options, client.IdempotencyKey(e.key))
	}
	if e.correlation != "" {
		options = append(options, client.CorrelationID(e.correlation))
	}
	if e.flags.Changed("expect") {
		options = append(options, client.Expect(e.expect))
	}
	if len(e.metadata) > 0 {
		options = append(options, client.Metadata(e.metadata))
	}
	return options
}

func (s *session) send() *cobra.Command {
	cmd := &cobra.Command{
		Use: "send ID TYPE [JSON]", Args: cobra.RangeArgs(2, 3),
		Short: "Send a command to an entity or an instance",
		Long:  "Send a command to the entity or instance with this ID. Its type says of which kind.\nJSON is the text itself, @FILE, or - for standard input. The default is {}.",
		Example: `baton send h-1 household.Reserve '{"order":"o-1","bags":2}'
baton send c-1 checkout.Place @order.json --wait --idempotency-key c-1`,
	}
	e := newEnvelope(cmd.Flags())
	wait := cmd.Flags().Bool("wait", false, "return when the instance has ended")
	answer := cmd.Flags().String("answer", "", "return with the first event of this `type` that the receiver emits")
	cmd.MarkFlagsMutuallyExclusive("wait", "answer")
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		data, err := s.payload(args[2:])
		if err != nil {
			return err
		}
		options := e.options()
		if *wait {
			options = append(options, client.UntilEnded())
		} else if *answer != "" {
			options = append(options, client.UntilEvent(*answer))
			if err := s.checkAnswer(ctx, c, *answer); err != nil {
				return err
			}
		}
		return s.showReceipt(c.Send(ctx, args[0], api.Message{Type: args[1], Data: data}, options...))
	})
}

// checkAnswer only warns, since the app does not know an event that a process emits and no rule takes.
func (s *session) checkAnswer(ctx context.Context, c *client.Client, name string) error {
	app, err := c.App(ctx)
	if err == nil && !slices.Contains(app.Messages, api.MessageType{Name: name}) {
		fmt.Fprintf(s.Stderr, "%s: warning: no rule of the app names the event %q. If it is mistyped, no answer will come.\n", s.Name, name)
	}
	return err
}

func (s *session) publish() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish {STREAM ID TYPE [JSON] | --file FILE}",
		Short: "Publish an event, or a file of them",
		Long: `Publish an event to a stream, from which it reaches the processes that listen.
JSON is the text itself, @FILE, or - for standard input. The default is {}.

With --file, publish JSON Lines in order, and stop at the first bad line:

  {"stream":"web","id":"o-1","type":"payment.Paid","data":{"order":"o-1"}}

It is safe to run again, also after mending, adding or removing lines, while the node
remembers idempotency keys (7 days by default). A line is known by its content and by how
many identical lines precede it, whatever the file's name. If another file holds lines
that look the same but are new events, give it an --idempotency-key of its own.`,
		Example: `baton publish web o-1 payment.Placed '{"order":"o-1","within_ms":60000}'
baton publish --file events.jsonl
baton publish --file tuesday.jsonl --idempotency-key tuesday`,
	}
	e := newEnvelope(cmd.Flags())
	file := cmd.Flags().String("file", "", "publish the JSON Lines in this `file`, or - for standard input")
	cmd.MarkFlagsMutuallyExclusive("file", "expect")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error { // After the variables have been read.
		if *file == "" {
			return cobra.RangeArgs(3, 4)(cmd, args)
		} else if len(args) > 0 {
			return errors.New("give either an event or --file")
		}
		return nil
	}
	return s.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if *file != "" {
			return s.publishFile(ctx, c, *file, e)
		}
		data, err := s.payload(args[3:])
		if err != nil {
			return err
		}
		return s.showReceipt(c.Publish(ctx, api.Stream{Name: args[0], ID: args[1]}, api.Message{Type: args[2], Data: data}, e.options()...))
	})
}

// showReceipt also shows the receipt of a command that took effect, though the wait for its outcome failed.
func (s *session) showReceipt(r api.Receipt, err error) error {
	if err != nil && r.Stream.ID == "" {
		return err
	}
	return errors.Join(err, show(s, r, func(t *table, r api.Receipt) {
		t.add("stream", streamName(r.Stream))
		t.add("seq", number(r.Seq))
		t.field("status", r.Status)
		for _, e := range r.Events {
			t.add("event", messageText(e.Message))
		}
		if r.Answer != nil {
			t.add("answer", messageText(*r.Answer))
		}
	}))
}
