package table_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/runtime/internal/transfer/table"
)

func TestEveryTableIsListed(t *testing.T) {
	files, err := filepath.Glob("../../../../journal/keys/*.go")
	require.NoError(t, err)
	var made, listed []string
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, letter := range regexp.MustCompile(`\.table\('(.)'\)`).FindAllSubmatch(source, -1) {
			made = append(made, string(letter[1]))
		}
	}
	for _, table := range table.All() {
		listed = append(listed, string(table.Letter))
	}
	assert.ElementsMatch(t, slices.Compact(slices.Sorted(slices.Values(made))), listed, "say in table.All what a copy does with a new table")
}

func TestKeysComeApartAsPackageKeysMakesThem(t *testing.T) {
	p, s, v, tables := keys.Partition(3), keys.Stream{Name: "n", ID: "id"}, keys.Version{Process: "n", Number: 2}, table.NewSet()
	for _, key := range []string{
		p.Turn(s, 1), p.Feed(1), p.Correlated("c", s, 1), p.Head(s), p.Pending(s, 1, "t", ""), p.InboxRow(s, 1), p.Child(s, keys.Stream{ID: "x"}),
		p.Due("q", -5, s, 1), p.Calling(s), p.Listed(v, keys.Ended, 5, "id"), p.Remembered(s, "\xff"), p.Offer("r", "id"), p.Snapshot(s, 1),
		p.Invalidated(s), p.Amendment(s, 1), p.Problem(1), p.Loss("e"), keys.Document(""), keys.Subscription("s"), p.Counts(v), p.Progress("r"),
		p.LastProblem(), p.Parcel(1, 1), p.Acknowledged(1), p.Received(1), p.Mark(1, 2), p.Cursor(1), p.Row(1, "k"),
	} {
		of, err := tables.Of(key)
		require.NoError(t, err)
		k, err := of.Parse(key, nil)
		require.NoError(t, err)
		assert.Equal(t, key, k.String())
		if of.Fate == table.Follows || of.Fate == table.History {
			assert.Equal(t, "id", k.Get("id").Text, of.Name)
		}
	}
}
