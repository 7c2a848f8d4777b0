package behaviourtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/dispatch"
)

// monkey does random things to a few flows, as their rules and as their operator. Each event has a number for
// its text, and that number decides what its step does.
type monkey struct {
	*fixture
	random *rand.Rand
	events int
}

const monkeyMoves = 300

func anyOf(r *rand.Rand, prefix string, n int) string { return prefix + strconv.Itoa(r.IntN(n)) }

func randomStep(r *rand.Rand, step *process.Step) {
	for range r.IntN(4) {
		tag := anyOf(r, "t", 12)
		switch r.IntN(14) {
		case 0, 1:
			alarm.For(tag).Start(step, time.Duration(r.IntN(5))*time.Second)
		case 2:
			alarm.For(tag).Stop(step)
		case 3:
			work.For(tag).Start(step, "")
		case 4:
			work.For(tag).Stop(step)
		case 5:
			work.Fire(step, "")
		case 6, 7:
			charge.Claim(step, anyOf(r, "v", 8))
		case 8:
			charge.Release(step, anyOf(r, "v", 8))
		case 9:
			step.Send(anyOf(r, "a", 5), Do{"command"})
		case 10:
			askFlow.For(anyOf(r, "a", 5)).Start(step, Open{"asked"})
		case 11:
			step.Emit(Done{})
		case 12:
			step.End()
		case 13:
			askList.For(tag).Start(step, Add{"x"})
		}
	}
}

func newMonkey(t suite.T, seed uint64) *monkey {
	s := script{}
	for i, text := range numbered("", monkeyMoves) {
		s[text] = func(step *process.Step) { randomStep(rand.New(rand.NewPCG(seed, uint64(i))), step) }
	}
	m := &monkey{fixture: prepare(t, runtime.App{list, s.version(1).Cyclic()}), random: rand.New(rand.NewPCG(seed, monkeyMoves))}
	m.config.MaxActive, m.config.Wiring.Seed = int(seed%2), seed+1
	m.service.answer(func(_ context.Context, a process.Attempt) (string, error) {
		return "ok", []error{nil, errNo, errBroken}[(a.Number+len(a.Tag)+len(m.service.made()))%3]
	})
	m.reopen()
	return m
}

func (m *monkey) reopen() {
	m.config.Wiring.Dispatcher = dispatch.NewSerial(m.random.Uint64())
	require.NoError(m.t, m.open())
}

func (m *monkey) move() {
	id, text := anyOf(m.random, "a", 5), strconv.Itoa(m.events)
	var err error
	switch n := m.random.IntN(100); {
	case n < 60:
		m.post([]any{Begin{id, text}, Note{id, text}, Note{id, text}, Hook{anyOf(m.random, "v", 8), text}}[n%4])
		m.events++
	case n < 80:
		err = m.Skip(m.ctx, flow(id))
	case n < 88:
		err = m.Resume(m.ctx, flow(id))
	case n < 92:
		err = m.Terminate(m.ctx, flow(id))
	case n < 99:
		m.clock.Advance(time.Second)
	default:
		require.NoError(m.t, m.Close())
		m.reopen()
	}
	require.NotErrorIs(m.t, err, runtime.ErrUnknownOutcome)
	require.NoError(m.t, m.Err())
}

// number returns the number of an event, or false for any other message.
func number(e messages.Encoded) (int, bool) {
	event, err := messages.Decode[Done](e)
	n, notNumber := strconv.Atoi(event.Text)
	return n, err == nil && notNumber == nil
}

// check lets the flows finish, and requires that each event was handled, skipped, late or listed, exactly once.
func (m *monkey) check() {
	for m.advance(time.Hour); m.count(runtime.Query{Status: runtime.Parked}) > 0; m.advance(time.Hour) {
		for _, in := range collect(m.t, m.Instances(m.ctx, runtime.Query{Status: runtime.Parked})) {
			m.done(m.Skip(m.ctx, in.Stream))
		}
	}
	m.advance(2 * week)
	var accounted []int
	for _, p := range collect(m.t, m.Problems(m.ctx)) {
		if n, ok := number(p.Message.Encoded); ok {
			accounted = append(accounted, n)
		}
	}
	for _, id := range numbered("a", 5) {
		accounted = append(accounted, m.checkFlow(id)...)
	}
	slices.Sort(accounted)
	require.Equal(m.t, numbered("", m.events), each(accounted, strconv.Itoa))
}

func (m *monkey) checkFlow(id string) (taken []int) {
	last := map[string]int{} // By address: the flow's ID, or a key's value.
	for _, r := range m.history(flow(id)) {
		n, ok := number(r.Encoded)
		if !ok {
			continue
		}
		if taken = append(taken, n); r.Kind == journal.EventReceived && !r.Late && r.Type != "test.Begin" {
			assert.GreaterOrEqual(m.t, n, last[r.Tag], "the order of %s", r.ID)
			last[r.Tag] = n
		}
	}
	in := m.inspect(flow(id))
	assert.Empty(m.t, in.Held, id)
	assert.Empty(m.t, in.Timers, id)
	assert.Zero(m.t, in.Unanswered, id)
	for _, call := range in.Calls {
		assert.Equal(m.t, "flow", call.Name, "only an ask can still be open")
	}
	return taken
}

func TestNoEventVanishesOrRepeatsWhateverRulesAndOperatorsDo(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newMonkey(suite.Embedded(t), seed)
			for range monkeyMoves {
				m.move()
			}
			m.check()
		})
	}
}
