package runtimetest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

// Then checks that entities and instances have emitted exactly these events since the last Given or Then returned.
// The events of one stream must be in order, and those of different streams may be in any. Then() checks that there were none.
func (s *Scenario) Then(want ...any) {
	s.t.Helper()
	types := map[string]reflect.Type{}
	for i, event := range want {
		name, err := messages.Name(event)
		if err != nil {
			s.t.Fatalf("Then: event %d: %v", i+1, err)
		}
		types[name] = reflect.TypeOf(event)
	}
	records := s.emitted()
	m := matcher{want: want, failed: map[string]bool{}}
	streams := map[journal.Stream]int{}
	for _, r := range records {
		if _, known := streams[r.Stream]; !known {
			streams[r.Stream], m.streams = len(m.streams), append(m.streams, nil)
		}
		if types[r.Type] == nil { // The test may name the form that was emitted, or the newest.
			r.Encoded, _ = s.node.Context().Upcast(r.Encoded)
		}
		event, err := s.decode(r.Encoded, types[r.Type])
		s.must(err)
		m.streams[streams[r.Stream]] = append(m.streams[streams[r.Stream]], event)
	}
	if len(records) == len(want) && m.match(make([]int, len(m.streams)), 0) {
		return
	}
	var listing strings.Builder
	for _, r := range records {
		fmt.Fprintf(&listing, "\nemitted by %s at %s: %s", r.Stream, r.Time.Format("2006-01-02 15:04:05"), r.Type)
	}
	s.t.Fatalf("Then: the events differ (-want +got):\n%s%s%s", cmp.Diff(want, m.closest(), equality()...), listing.String(), s.hints())
}

// emitted returns the events that entities and instances have emitted since it last ran.
func (s *Scenario) emitted() (records []journal.Record) {
	s.t.Helper()
	s.ready()
	for p := range s.node.Partitions() {
		for r, err := range s.node.Stored().Feed(s.ctx, journal.Position{Partition: p, Number: s.checked[p]}) {
			s.must(err)
			if s.checked[p] = r.Position.Number; r.Kind == journal.Event && (r.Process != "" || s.isEntity(r.Stream.Name)) {
				records = append(records, r)
			}
		}
	}
	slices.SortStableFunc(records, func(a, b journal.Record) int { return a.Time.Compare(b.Time) })
	return records
}

func (s *Scenario) isEntity(name string) bool {
	return slices.ContainsFunc(s.app, func(d messages.Definition) bool {
		e, ok := d.(interface{ Stream(string) journal.Stream })
		return ok && e.Stream("").Name == name
	})
}

// unexpected shows an event in a diff when neither the test nor a rule names its Go type.
type unexpected struct{ Type, Data string }

// decode returns an event as the Go type that the test expects, or with a nil type, as the one that the app knows.
func (s *Scenario) decode(e messages.Encoded, as reflect.Type) (any, error) {
	if as == nil {
		if t, _, err := s.node.FindType(e.Type); err == nil {
			return t.Decode(e)
		}
		return unexpected{e.Type, string(e.Data)}, nil
	}
	if m, ok := reflect.TypeAssert[proto.Message](reflect.Zero(as)); ok {
		m = m.ProtoReflect().New().Interface()
		return m, proto.Unmarshal(e.Data, m)
	}
	into := reflect.New(as)
	target := into.Interface()
	err := messages.Unmarshal(e, &target)
	return into.Elem().Interface(), err
}

func equality() []cmp.Option {
	return []cmp.Option{protocmp.Transform(), cmpopts.EquateEmpty(), cmp.Exporter(func(reflect.Type) bool { return true })}
}

func same(a, b any) bool {
	return reflect.TypeOf(a) == reflect.TypeOf(b) && cmp.Equal(a, b, equality()...)
}

// matcher finds out whether the wanted events are an interleaving of the streams.
type matcher struct {
	want    []any
	streams [][]any
	// failed has the places from which no match was found.
	failed map[string]bool
}

// match reports whether the wanted events from n on are what is left after next events of each stream.
func (m *matcher) match(next []int, n int) bool {
	place := fmt.Sprint(next)
	if n == len(m.want) || m.failed[place] {
		return n == len(m.want)
	}
	var tried [][]any // Streams with equal rests are alike, and trying each would take exponential time.
	for i, stream := range m.streams {
		rest := stream[next[i]:]
		if len(rest) == 0 || !same(m.want[n], rest[0]) || slices.ContainsFunc(tried, func(t []any) bool { return slices.EqualFunc(t, rest, same) }) {
			continue
		}
		next[i]++
		matched := m.match(next, n+1)
		if next[i]--; matched {
			return true
		}
		tried = append(tried, rest)
	}
	m.failed[place] = true
	return false
}

// closest interleaves the streams so that a diff against the wanted events is small.
func (m *matcher) closest() (got []any) {
	rests := slices.Clone(m.streams)
	for _, want := range m.want {
		i := slices.IndexFunc(rests, func(rest []any) bool { return len(rest) > 0 && same(rest[0], want) })
		if i < 0 {
			i = slices.IndexFunc(rests, func(rest []any) bool { return len(rest) > 0 && reflect.TypeOf(rest[0]) == reflect.TypeOf(want) })
		}
		if i >= 0 {
			got, rests[i] = append(got, rests[i][0]), rests[i][1:]
		}
	}
	return append(got, slices.Concat(rests...)...)
}
