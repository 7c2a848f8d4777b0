package machine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// ShapeHash returns a hash of the state's shape. Snapshots store it.
func (s *State) ShapeHash() uint64 {
	shape, _ := s.Shape()
	return xxhash.Sum64(fmt.Append(nil, map[string]string(shape))) // fmt sorts the keys.
}

// Fits reports whether a snapshot holds the state that this definition would give by replay. A new upcast may
// change that, so it voids a snapshot, unless that is all there is of truncated events.
func (e *Entity) Fits(c *messages.Context, s *storepb.Snapshot) bool {
	hasRule := func(event string) bool { return e.Events[c.Latest(event)] != nil }
	changed := func(event string) bool { return !hasRule(event) || !s.Anchor && c.Latest(event) != event }
	return s.Revision == e.Revision && s.Shape == e.ShapeHash && !slices.ContainsFunc(s.Ignored, hasRule) && !slices.ContainsFunc(s.Applied, changed)
}

// fitting returns the snapshots up to a sequence that fit the definition, newest first.
func (e *Entity) fitting(ctx context.Context, from journal.Reader, s journal.Stream, upTo journal.Seq) ([]journal.Snapshot, error) {
	reader, ok := from.(journal.SnapshotReader)
	if !ok {
		return nil, nil
	}
	all, err := reader.Snapshots(ctx, s)
	return slices.DeleteFunc(all, func(s journal.Snapshot) bool { return s.Seq > upTo || !e.Fits(s.Context, s.Snapshot) }), err
}

// restore returns the state in the first snapshot that can be read, or the zero state.
func (e *Entity) restore(snapshots []journal.Snapshot) (Loaded, error) {
	for _, snapshot := range snapshots {
		l := Loaded{State: e.State.New(), Seq: snapshot.Seq, Bytes: len(snapshot.State), Types: slices.Concat(snapshot.Applied, snapshot.Ignored)}
		if err := e.State.Unmarshal(snapshot.Context, snapshot.State, l.State); err == nil || errors.Is(err, fault.TryAgain) {
			return l, err
		}
	}
	return Loaded{State: e.State.New()}, nil
}

// Snapshot returns a state's stored form. It fails unless that reads back as the very same state,
// so that how a state was loaded never changes what it means.
func (e *Entity) Snapshot(host *Host, l *Loaded) (s *storepb.Snapshot, err error) {
	defer fault.Recover(&err)
	encoded, err := e.State.Marshal(host.Context, l.State)
	if err == nil {
		err = host.CheckState("the state", encoded)
	}
	back := e.State.New()
	if err == nil {
		err = e.State.Unmarshal(host.Context, encoded.Data, back)
	}
	switch {
	case err != nil:
		return nil, err
	case !same(l.State, back):
		return nil, errors.New("the state does not read back as it was written, as with an empty map under omitempty, a field of type any, or one that JSON skips")
	case shares(reflect.ValueOf(l.State), map[uintptr]bool{}):
		return nil, errors.New("two parts of the state share a pointer, a map or a slice, which they would not once read back")
	}
	s = &storepb.Snapshot{State: encoded.Data, Revision: e.Revision, Shape: e.ShapeHash}
	for _, event := range l.Types {
		if event = host.Context.Latest(event); e.Events[event] != nil {
			s.Applied = append(s.Applied, event)
		} else {
			s.Ignored = append(s.Ignored, event)
		}
	}
	return s, nil
}

// same compares two pointers to states.
func same(a, b any) bool {
	if reflect.TypeOf(a).Elem().Kind() == reflect.Pointer {
		a, b = reflect.ValueOf(a).Elem().Interface(), reflect.ValueOf(b).Elem().Interface()
	}
	if m, ok := a.(proto.Message); ok {
		return proto.Equal(m, b.(proto.Message))
	}
	return reflect.DeepEqual(a, b)
}

// shares reports whether exported fields lead to the same memory twice.
func shares(v reflect.Value, seen map[uintptr]bool) bool {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer && !v.IsNil() && v.Type().Elem().Size() > 0, kind == reflect.Map && !v.IsNil(),
		kind == reflect.Slice && v.Len() > 0 && v.Type().Elem().Size() > 0:
		if seen[v.Pointer()] {
			return true
		}
		seen[v.Pointer()] = true
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return !v.IsNil() && shares(v.Elem(), seen)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if (field.IsExported() || field.Anonymous) && shares(value, seen) {
				return true
			}
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		if element := v.Type().Elem().Kind(); element <= reflect.Complex128 || element == reflect.String {
			return false
		}
		for _, value := range v.Seq2() {
			if shares(value, seen) {
				return true
			}
		}
	}
	return false
}
