package engine

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keyring"
	"github.com/baton/baton/runtime/internal/commit"
)

const (
	// keyTry bounds one try to reach a cluster's keys, and keyWait a read that has no context to bound it.
	keyTry  = 2 * time.Second
	keyWait = 10 * time.Second
)

// Keeper is a fabric that keeps the keys of personal data elsewhere than beside the node's journal.
type Keeper interface{ Keys() journal.Keys }

// connectKeys gives the codec its keys. Callers get an error if a cluster's cannot be reached. Turns and calls wait,
// as they do for the log: an error there would be taken for a rule's, and park an instance or stop a projection.
func (e *Engine) connectKeys() {
	turns := e.Node.App
	e.AtHand = turns
	keeper, remote := e.Fabric.(Keeper)
	if !remote {
		e.Keys = keyring.New(e.Store.Keys())
		turns.Context = turns.Context.WithKeys(e.Keys)
		return
	}
	e.Keys = keyring.New(keeper.Keys())
	e.AtHand = turns.With(turns.Context.WithKeys(e.Keys.With(func(func(context.Context) error) error { return fault.KeysAway })))
	e.App = turns.With(turns.Context.WithKeys(e.Keys.With(func(step func(context.Context) error) error { return try(step, keyWait) })))
	turns.Context = turns.Context.WithKeys(e.Keys.With(e.awaitKeys))
}

func try(step func(context.Context) error, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return step(ctx)
}

// awaitKeys gives up only when the node stops, and then nothing more is committed.
func (e *Engine) awaitKeys(step func(context.Context) error) error {
	for tries := 0; ; tries++ {
		err := try(step, keyTry)
		if !errors.Is(err, fault.KeysAway) {
			return err
		} else if tries%15 == 0 {
			e.Log.Warn("a turn or a call is waiting for the keys of personal data", "error", err)
		}
		select {
		case <-e.stopping.Done():
			e.keysAbandoned.Store(true)
			return err
		case <-time.After(keyTry / 100):
		}
	}
}

// keyedLog drops the batches of a node that has given up on a key, as a crash would. The next owner runs their turns again.
type keyedLog struct {
	commit.Log
	engine *Engine
}

func (l keyedLog) Commit(b *journal.Batch, done func(error)) {
	if !l.engine.keysAbandoned.Load() {
		l.Log.Commit(b, done)
	}
}
