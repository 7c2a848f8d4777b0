//go:build unix

package faulttest

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/internal/cluster/faulttest/testdata/app"
)

// ledger is all that the clients of one cluster have been told.
type ledger struct {
	mu sync.Mutex
	// acknowledged has the sequence of each mark, by tally.
	acknowledged map[string]map[string]uint64
	// unknown is the marks whose outcome their sender never learned.
	unknown map[string]bool
	// errands has the tally of each.
	errands map[string]string
}

func newLedger() *ledger {
	return &ledger{acknowledged: map[string]map[string]uint64{}, unknown: map[string]bool{}, errands: map[string]string{}}
}

func (l *ledger) acknowledge(tally, mark string, seq uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.acknowledged[tally] == nil {
		l.acknowledged[tally] = map[string]uint64{}
	}
	l.acknowledged[tally][mark] = seq
}

func (l *ledger) doubt(mark string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unknown[mark] = true
}

func (l *ledger) begin(errand, tally string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.errands[errand] = tally
}

// snapshot returns what has been acknowledged so far.
func (l *ledger) snapshot() *ledger {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := newLedger()
	for tally, marks := range l.acknowledged {
		s.acknowledged[tally] = maps.Clone(marks)
	}
	maps.Copy(s.errands, l.errands)
	return s
}

func tallyStream(id string) api.Stream { return api.Stream{Name: app.Tally, ID: id} }

// readTally returns the sequence of each mark, and requires them to count 1, 2, 3 with no mark twice.
func readTally(ctx context.Context, t require.TestingT, from *client.Client, tally string) map[string]uint64 {
	marks := map[string]uint64{}
	for record, err := range from.Forward(ctx, tallyStream(tally), 0) {
		require.NoError(t, err)
		added, err := client.Decode[app.Added](record.Message)
		require.NoError(t, err)
		require.Zero(t, marks[added.Mark], "%s has the mark %q again at %d", tally, added.Mark, record.Seq)
		require.EqualValues(t, len(marks)+1, record.Seq, "%s has a gap", tally)
		require.Equal(t, record.Seq, added.Number, "%s decided on a state that was not its latest", tally)
		marks[added.Mark] = record.Seq
	}
	return marks
}

// checkKept requires every acknowledged mark to be where its receipt said. It returns the other marks of their tallies.
func (l *ledger) checkKept(ctx context.Context, t require.TestingT, from *client.Client) (others []string) {
	for tally, acknowledged := range l.acknowledged {
		stored := readTally(ctx, t, from, tally)
		for mark, seq := range acknowledged {
			require.Equal(t, seq, stored[mark], "%s has lost or moved the acknowledged mark %q", tally, mark)
			delete(stored, mark)
		}
		others = slices.AppendSeq(others, maps.Keys(stored))
	}
	return others
}

// checkTallies is checkKept, and requires any other mark to be in doubt.
func (l *ledger) checkTallies(ctx context.Context, t require.TestingT, from *client.Client) {
	for _, mark := range l.checkKept(ctx, t, from) {
		require.True(t, l.unknown[mark], "the mark %q is stored, though its sender was told that nothing was done", mark)
	}
}

// checkErrands requires each errand to have left its marks once and in order, and nothing else to have left any.
func checkErrands(ctx context.Context, t require.TestingT, from *client.Client, errands map[string]string) {
	stored, marks := map[string]map[string]uint64{}, 0
	for id, tally := range errands {
		if stored[tally] == nil {
			stored[tally] = readTally(ctx, t, from, tally)
			marks += len(stored[tally])
		}
		var before uint64
		for _, mark := range app.Marks(id) {
			require.Greater(t, stored[tally][mark], before, "in %s the mark %q is missing or out of order", tally, mark)
			before = stored[tally][mark]
		}
	}
	require.Equal(t, len(errands)*len(app.Marks("")), marks, "the errands' tallies have stray marks")
	ended, err := from.Count(ctx, client.Query{Process: app.Errand, Status: "ended"})
	require.NoError(t, err)
	require.Equal(t, len(errands), ended, "ended errands")
	for problem, err := range from.Problems(ctx) {
		require.Fail(t, "a problem is listed", "%+v %v", problem, err)
	}
}

// checkCalls requires each errand to have called the outside world, always under one key that is its own.
func (l *ledger) checkCalls(t require.TestingT, file string) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	keys, callers := map[string]string{}, map[string]bool{}
	for line := range strings.Lines(string(text)) {
		var id, key string
		_, err := fmt.Sscanln(line, &id, &key)
		require.NoError(t, err)
		require.True(t, keys[id] == "" || keys[id] == key, "%s called under both %s and %s", id, keys[id], key)
		keys[id], callers[key] = key, true
	}
	for id := range l.errands {
		require.NotEmpty(t, keys[id], "%s made no call", id)
	}
	require.Len(t, callers, len(l.errands), "the keys of calls")
}
