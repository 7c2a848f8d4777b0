package keys_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/journal/keys"
)

const p keys.Partition = 3

// These bytes are in every store. A change to them needs a new format version and a migration.
func TestKeysAreAsStored(t *testing.T) {
	s, v := keys.Stream{Name: "order", ID: "o-1"}, keys.Version{Process: "pay", Number: 2}
	const (
		stream  = "\x05order\x03o-1"
		version = "\x03pay\x00\x00\x00\x00\x00\x00\x00\x02"
		number  = "\x00\x00\x00\x00\x00\x00\x01\x02"
		time    = "\x80\x00\x00\x00\x00\x00\x01\x02"
	)
	for _, c := range [][2]string{
		{keys.Format, "\xffformat"},
		{p.Turn(s, 258), "\x03t" + stream + number},
		{p.Head(s), "\x03h" + stream},
		{p.Feed(258), "\x03f" + number},
		{p.Correlated("c1", s, 258), "\x03c\x02c1" + stream + number},
		{p.Pending(s, 4, "n", "tag"), "\x03p" + stream + "\x04\x01n\x03tag"},
		{p.InboxRow(s, 258), "\x03i" + stream + number},
		{p.Child(s, keys.Stream{Name: "x", ID: "y"}), "\x03y" + stream + "\x01x\x01y"},
		{p.Due("q", 258, s, 258), "\x03d\x01q" + time + stream + number},
		{p.DueAt("q", 258), "\x03d\x01q" + time},
		{p.Calling(s), "\x03b" + stream},
		{p.Listed(v, keys.Live, 258, "i"), "\x03x" + version + "\x00" + time + "\x01i"},
		{p.Listed(v, keys.Parked, 258, "i"), "\x03x" + version + "\x01" + time + "\x01i"},
		{p.Listed(v, keys.Ended, 258, "i"), "\x03x" + version + "\x02" + time + "\x01i"},
		{p.Counts(v), "\x03n" + version},
		{p.Remembered(s, "k"), "\x03k" + stream + "\x01k"},
		{keys.Keyed(), "\x00E"},
		{keys.Home.Copy(), "\x00T\x00"},
		{keys.Home.Change(1), "\x00T\x01\x00\x00\x00\x00\x00\x00\x00\x01"},
		{keys.Subject("s"), "\xffsubjects"},
		{p.Parcel(7, 258), "\x03o\x07" + number},
		{p.Acknowledged(7), "\x03a\x07"},
		{p.Received(7), "\x03m\x07"},
		{p.Problem(258), "\x03q" + number},
		{p.LastProblem(), "\x03l"},
		{p.Progress("r"), "\x03g\x01r"},
		{p.Offer("r", "i"), "\x03r\x01r\x01i"},
		{p.Snapshot(s, 258), "\x03s" + stream + number},
		{p.Mark(258, 7), "\x03u" + number + "\x07"},
		{p.Cursor(258), "\x03v" + number},
		{p.Row(258, "key"), "\x03w" + number + "key"},
		{p.Invalidated(s), "\x03V" + stream},
		{keys.Subscription("sql"), "\x00Ssql"},
		{p.Amendment(s, 258), "\x03A" + stream + number},
		{keys.Repair(258), "\x00Rr" + number},
		{keys.OpenRepair(258), "\x00Ro" + number},
		{keys.RepairKey("k"), "\x00Rk\x01k"},
		{keys.Change(258, s), "\x00Rc" + number + stream},
		{p.Work(keys.Work{Repair: 258, Change: s, Stream: s}), "\x03Rw" + number + stream + stream},
		{p.Staged(keys.Work{Repair: 258, Change: s, Stream: s}, 258, 258), "\x03Rs" + number + stream + stream + number + number},
		{p.Loss("e"), "\x03Rl\x01e"},
		{keys.Document("r"), "\x00D\x01r"},
	} {
		assert.Equal(t, c[1], c[0])
	}
}

func TestThePartitionHashIsAsStored(t *testing.T) {
	for id, want := range map[string][2]keys.Partition{"": {9, 246}, "a": {11, 215}, "o-1": {4, 66}, "household-42": {2, 30}, "größe": {5, 174}} {
		assert.Equal(t, want, [2]keys.Partition{keys.PartitionOf(id, 16), keys.PartitionOf(id, keys.MaxPartitions)}, id)
	}
}

func holds(r keys.Range, key string) bool { return r.Lo <= key && key < r.Hi }

func TestAStreamNeverReadsAnothersRows(t *testing.T) {
	var streams []keys.Stream
	for _, name := range []string{"a", "a/1", "a\x01", "\xff"} {
		for _, id := range []string{"1", "1/1", "1\x00", "\xff", "\xff\xff", string(make([]byte, 300))} {
			streams = append(streams, keys.Stream{Name: name, ID: id})
		}
	}
	for _, a := range streams {
		assert.Equal(t, a, p.AllHeads().Rest(p.Head(a)).Stream())
		for _, b := range streams {
			assert.Equal(t, a == b, holds(p.Turns(a), p.Turn(b, math.MaxUint64)))
			assert.Equal(t, a == b, holds(p.Inbox(a), p.InboxRow(b, 0)))
			assert.Equal(t, a == b, holds(p.Pendings(a, 255), p.Pending(b, 255, "", "")))
			assert.Equal(t, a.Name == b.Name, holds(p.Heads(a.Name), p.Head(b)))
		}
	}
	assert.False(t, holds(keys.Partition(keys.MaxPartitions-1).All(), keys.Format))
}

func TestTimesSortAndReadBack(t *testing.T) {
	var sorted []string
	for _, at := range []int64{math.MinInt64, -1, 0, 1, 255, 256, math.MaxInt64} {
		key := p.Due("q", at, keys.Stream{}, 9)
		assert.Equal(t, at, p.Queue("q").Rest(key).Time())
		assert.EqualValues(t, 9, keys.LastNumber(key))
		sorted = append(sorted, key)
	}
	assert.True(t, slices.IsSorted(sorted))
}

func TestADamagedKeyReadsAsZeroValues(t *testing.T) {
	fields := keys.Under("x").Rest("x\x7fab")
	assert.Equal(t, keys.Stream{Name: "ab"}, fields.Stream())
	assert.Zero(t, fields.Number())
}
