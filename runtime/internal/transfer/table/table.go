// Package table describes every table of a store, for the code that takes a whole store apart.
// A table that it does not list stops a copy or an export, and so is never left behind unnoticed.
package table

import (
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages/storepb"
)

// Value is a stored type.
type Value interface {
	proto.Message
	MarshalVT() ([]byte, error)
	UnmarshalVT([]byte) error
}

// Fate is what becomes of a table's rows when the partitions or the feed change. Otherwise they are copied as they are.
type Fate uint8

// The fates.
const (
	// Follows goes to the partition of the ID in its key.
	Follows Fate = iota
	// History is the turns, which get new positions.
	History
	// Derived is made anew from the history.
	Derived
	// Special goes to a partition that a rule of its own finds.
	Special
	// Gathered is small, and is worked out at the end from the rows of all partitions.
	Gathered
	// Local is about this store itself. No copy or export has it.
	Local
)

// Table is one table. Value is nil if its rows have no value, or values of several types.
type Table struct {
	Letter byte
	Name   string
	Fate   Fate
	Value  Value
	Fields []Field
}

// All returns the tables.
func All() []*Table {
	stream, id, seq := Field{"stream", Text}, Field{"id", Text}, Field{"seq", Number}
	process, version, number := Field{"process", Text}, Field{"version", Number}, Field{"number", Number}
	peer, rollout, generation := Field{"peer", Small}, Field{"rollout", Text}, Field{"generation", Number}
	return []*Table{
		{'t', "turn", History, &storepb.Turn{}, []Field{stream, id, seq}},
		{'f', "feed", Derived, &storepb.Feed{}, []Field{{"position", Number}}},
		{'c', "correlation", Derived, nil, []Field{{"correlation", Text}, stream, id, seq}},

		{'h', "head", Follows, &storepb.Head{}, []Field{stream, id}},
		{'p', "pending", Follows, &storepb.Pending{}, []Field{stream, id, {"kind", Small}, {"name", Text}, {"tag", Text}}},
		{'i', "inbox", Follows, &storepb.Message{}, []Field{stream, id, number}},
		{'y', "child", Follows, nil, []Field{stream, id, {"child_stream", Text}, {"child_id", Text}}},
		{'d', "due", Follows, &storepb.Message{}, []Field{{"queue", Text}, {"at", Time}, stream, id, number}},
		{'b', "calling", Follows, nil, []Field{stream, id}},
		{'x', "index", Follows, &storepb.Listing{}, []Field{process, version, {"list", Small}, {"started", Time}, id}},
		{'k', "idempotency_key", Follows, &storepb.Remembered{}, []Field{stream, id, {"key", Text}}},
		{'r', "offer", Follows, &storepb.Offer{}, []Field{rollout, id}},
		{'s', "snapshot", Follows, &storepb.Snapshot{}, []Field{stream, id, seq}},
		{'V', "invalidated", Follows, nil, []Field{stream, id}},
		{'A', "amendment", Follows, &storepb.Amendment{}, []Field{stream, id, seq}},
		{'q', "problem", Special, &storepb.Problem{}, []Field{number}},
		{'R', "repair", Special, nil, []Field{{"key", Rest}}},

		{'D', "document", Gathered, &storepb.Document{}, []Field{{"name", Text}}},
		{'S', "subscription", Gathered, &storepb.Subscription{}, []Field{{"name", Rest}}},
		{'n', "counts", Gathered, &storepb.Counts{}, []Field{process, version}},
		{'g', "progress", Gathered, &storepb.Progress{}, []Field{rollout}},
		{'l', "last_problem", Gathered, &storepb.Counter{}, nil},
		{'o', "parcel", Gathered, &storepb.Parcel{}, []Field{peer, number}},
		{'a', "acknowledged", Gathered, &storepb.Counter{}, []Field{peer}},
		{'m', "received", Gathered, &storepb.Counter{}, []Field{peer}},

		{'u', "projection_mark", Derived, &storepb.Mark{}, []Field{generation, peer}},
		{'v', "projection_cursor", Gathered, &storepb.Cursor{}, []Field{generation}},
		{'w', "projection_row", Special, &storepb.ProjectedRow{}, []Field{generation, {"key", Rest}}},

		{'T', "copy", Local, nil, nil},
		{'E', "keyed", Local, nil, nil},
	}
}

// Set finds tables by their letters.
type Set [256]*Table

// NewSet returns the set of all tables.
func NewSet() *Set {
	var s Set
	for _, t := range All() {
		s[t.Letter] = t
	}
	return &s
}

// Of returns the table of a key.
func (s *Set) Of(key string) (*Table, error) {
	if len(key) < 2 || s[key[1]] == nil {
		return nil, fault.NewerFormat.Errorf("the row %q is in a table that this build does not know, and would be lost: run the build that wrote it", key)
	}
	return s[key[1]], nil
}

// New returns an empty value of the table's type.
func (t *Table) New() Value { return t.Value.ProtoReflect().New().Interface().(Value) }
