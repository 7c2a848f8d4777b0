package jetlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// Keys is the name of the stream that holds one generation of the keys of personal data.
func (n Names) Keys(generation string) string { return string(n) + "_keys_" + generation }

// KeysBarrier is the subject of that stream's messages that only prove how far it has come.
func (n Names) KeysBarrier(generation string) string { return n.Subject("keys", generation, "barrier") }

// KeyGenerations lists the generations that have a stream, oldest first.
func (l *Log) KeyGenerations(ctx context.Context) (generations []string, _ error) {
	names := l.js.StreamNames(ctx, jetstream.WithStreamListSubject(l.Names.Subject("keys", ">")))
	for name := range names.Name() {
		if generation, ok := strings.CutPrefix(name, l.Names.Keys("")); ok {
			generations = append(generations, generation)
		}
	}
	slices.Sort(generations)
	return generations, errors.Join(names.Err(), ctx.Err())
}

// Streams lists the cluster's streams. With an error, it lacks those of the keys.
func (l *Log) Streams(ctx context.Context) ([]string, error) {
	streams := l.Names.Streams()
	generations, err := l.KeyGenerations(ctx)
	for _, generation := range generations {
		streams = append(streams, l.Names.Keys(generation))
	}
	return streams, err
}

// JetStream returns the log's client.
func (l *Log) JetStream() jetstream.JetStream { return l.js }

func (l *Log) fenceKeys(ctx context.Context) error {
	generations, err := l.KeyGenerations(ctx)
	for _, generation := range generations {
		if err == nil {
			_, err = l.js.Publish(ctx, l.Names.KeysBarrier(generation), nil)
		}
	}
	if err != nil {
		return fmt.Errorf("the keys: %w", err)
	}
	return nil
}
