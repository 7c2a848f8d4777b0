package actors_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

// Users name streams with these IDs, so they can never change.
func TestIDIsStable(t *testing.T) {
	assert.Equal(t, "41231ece-fd60-53c0-8c3c-44f5afbf5e14", actors.ID())
	assert.Equal(t, "54ec3fc6-d71c-5452-9e50-f73c962867e9", actors.ID("ab", "c"))
	assert.Equal(t, "56b21806-ac58-5393-b1e5-ccbe1a8be781", actors.ID("a", "bc"))
}

type raised struct{ By int }

func (raised) MessageName() string { return "test.Raised" }

func raise(total *int, e raised) { *total += e.By }

// recorded is a Reader of one stream.
type recorded []journal.Record

func (h recorded) Forward(context.Context, journal.Stream, journal.Seq) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for _, r := range h {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func (h recorded) Backward(ctx context.Context, s journal.Stream, _ journal.Seq) iter.Seq2[journal.Record, error] {
	reversed := slices.Clone(h)
	slices.Reverse(reversed)
	return reversed.Forward(ctx, s, 0)
}

func TestLoadGivesTheWholeStateOrAnError(t *testing.T) {
	event := func(seq journal.Seq, name, data string) journal.Record {
		return journal.Record{Seq: seq, Encoded: messages.Encoded{Type: name, Data: []byte(data)}}
	}
	entity := actors.Define("total", actors.Apply(raise))
	history := recorded{event(1, "test.Raised", `{"By":2}`), event(2, "test.Unruled", `{}`), event(3, "test.Raised", `{"By":3}`)}
	total, seq, err := entity.Load(t.Context(), history, "a")
	require.NoError(t, err)
	assert.Equal(t, 5, total)
	assert.EqualValues(t, 3, seq)

	_, _, err = entity.Load(t.Context(), history[1:], "a")
	assert.ErrorIs(t, err, journal.ErrTruncated)
	_, _, err = entity.Load(t.Context(), recorded{history[0], history[2]}, "a")
	assert.ErrorIs(t, err, journal.ErrCorrupt)
	total, _, err = entity.Load(t.Context(), append(slices.Clone(history), event(4, "test.Raised", `{"By":"x"}`)), "a")
	assert.ErrorContains(t, err, "cannot decode")
	assert.Zero(t, total)
}

func TestDefineKeepsEveryFault(t *testing.T) {
	faults := errors.Join(actors.Define("total",
		actors.Rule[int]{}, actors.Apply(raise), actors.Origin(func(raised) int { return 0 }),
		actors.Decide[int, raised](nil), actors.Apply(func(*int, string) {}),
	).Machine().Faults...)
	for _, want := range []string{"the zero Rule", "two rules for test.Raised", "a nil function", "string is not a message"} {
		assert.ErrorContains(t, faults, want)
	}
}
