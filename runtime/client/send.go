package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime/api"
)

// Send sends a command to the entity or instance with this ID, and returns once its turn is durable.
// The command is a Go message, or an api.Message that holds its type's name and its JSON.
//
// With UntilEnded or UntilEvent, an error comes with a receipt if the command is known to have taken effect.
func (c *Client) Send(ctx context.Context, id string, command any, options ...Option) (api.Receipt, error) {
	m, err := Encode(command)
	if err != nil {
		return api.Receipt{}, err
	}
	r := postMessage(m, "v1", "commands", id).under(options)
	if r.query.Has("wait") {
		r.with("wait", firstWait(ctx).String())
	}
	receipt, err := fetch[api.Receipt](ctx, c, r)
	if errors.Is(err, fault.NotStarted) {
		return receipt, fmt.Errorf("%s to %q: %w", m.Type, id, err)
	} else if err != nil {
		return receipt, err
	}
	for receipt.Waiting {
		next, err := fetch[api.Receipt](ctx, c, r.with("wait", longPoll))
		if err != nil {
			return receipt, fmt.Errorf("the command has taken effect, but the wait for its outcome has ended: %w", cmp.Or(ctx.Err(), err))
		}
		receipt = next
	}
	return receipt, receipt.Failure.Err()
}

// firstWait is short, so that the receipt arrives before ctx ends a longer wait.
func firstWait(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(time.Second, max(time.Until(deadline)/2, time.Millisecond))
	}
	return time.Second
}

// Publish appends an event to a stream, from which it reaches the processes that listen.
// The event is a Go message or an api.Message.
func (c *Client) Publish(ctx context.Context, to api.Stream, event any, options ...Option) (api.Receipt, error) {
	m, err := Encode(event)
	if err != nil {
		return api.Receipt{}, err
	}
	return fetch[api.Receipt](ctx, c, postMessage(m, "v1", "streams", to.Name, to.ID).under(options))
}

func postMessage(m api.Message, segments ...string) *request {
	r := post(struct{}{}, append(segments, m.Type)...)
	r.body = m.Data
	return r
}

// Submit sends and publishes up to api.MaxBatch inputs at once. Each is a turn of its own, so check the results.
func (c *Client) Submit(ctx context.Context, inputs []api.Input, options ...Option) (api.Results, error) {
	batch := api.Batch{Inputs: inputs, StopAtInvalid: get().under(options).stopAtInvalid}
	return fetch[api.Results](ctx, c, post(batch, "v1", "batch").under(options))
}

// Ask sends a command, and returns the first event E that its receiver emits from that turn on. See runtime.Ask.
func Ask[E any](ctx context.Context, c *Client, id string, command any, options ...Option) (event E, err error) {
	name, err := messages.Name(event)
	if err != nil {
		return event, err
	}
	receipt, err := c.Send(ctx, id, command, append(slices.Clip(options), UntilEvent(name))...)
	if err != nil {
		return event, err
	} else if receipt.Answer == nil {
		return event, fault.NoAnswer
	}
	return Decode[E](*receipt.Answer)
}

// Await returns the first event E that a stream emitted after a sequence, or waits for it. See runtime.Await.
func Await[E any](ctx context.Context, c *Client, s api.Stream, after uint64) (event E, err error) {
	name, err := messages.Name(event)
	if err != nil {
		return event, err
	}
	m, err := c.AwaitEvent(ctx, s, after, name)
	if err != nil {
		return event, err
	}
	return Decode[E](m)
}

// AwaitEvent is Await for a type that is known only by name.
func (c *Client) AwaitEvent(ctx context.Context, s api.Stream, after uint64, name string) (api.Message, error) {
	r := get("v1", "streams", s.Name, s.ID, "await").with("type", name).with("after", number(after)).with("wait", longPoll)
	for {
		if awaited, err := fetch[api.Awaited](ctx, c, r); err != nil {
			return api.Message{}, err
		} else if awaited.Answer != nil {
			return *awaited.Answer, nil
		}
	}
}

// Encode returns a Go message as it goes over HTTP, as for an api.Input. It returns an api.Message as it is.
func Encode(message any) (api.Message, error) {
	if m, ok := message.(api.Message); ok {
		return m, nil
	}
	e, err := messages.PlainJSON(message)
	return api.Message{Type: e.Type, Data: json.RawMessage(e.Data)}, err
}

// Decode returns the T in a record, an event or an answer, or among its older forms. Fields that T lacks are ignored.
func Decode[T any](m api.Message) (value T, err error) {
	if name, _ := messages.Name(value); name != "" {
		if m, err = formOf(m, name); err != nil {
			return value, err
		}
	}
	if m.Binary != nil {
		return messages.Decode[T](messages.Encoded{Codec: messages.Protobuf, Data: m.Binary})
	}
	if _, ok := any(value).(proto.Message); !ok {
		return messages.Decode[T](messages.Encoded{Data: m.Data})
	}
	target := reflect.New(reflect.TypeFor[T]().Elem()).Interface()
	if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(m.Data, target.(proto.Message)); err != nil {
		return value, fault.Failed.Errorf("cannot decode %T: %w", value, err)
	}
	return target.(T), nil
}

// formOf returns the form of a message that has a name. Read as another type, it would give zeros.
func formOf(m api.Message, name string) (api.Message, error) {
	if unnamed := m.Type == "" || strings.HasPrefix(m.Type, "baton."); unnamed || m.Type == name {
		return m, nil
	}
	if i := slices.IndexFunc(m.Older, func(older api.Message) bool { return older.Type == name }); i >= 0 {
		return m.Older[i], nil
	}
	return m, fault.Failed.Errorf("a %s cannot be read as a %s: %s", m.Type, name, cmp.Or(m.OlderError, "it has no such older form"))
}
