package turn

import (
	"fmt"
	"strings"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
)

// Baton's own streams have names that start with InternalPrefix.
const (
	InternalPrefix = "$"
	ScheduleStream = "$schedule"
	keyPrefix      = "$key/"
)

// KeyStream returns the stream that knows who owns a value of a family's key.
func KeyStream(family, key, value string) journal.Stream {
	return journal.Stream{Name: keyPrefix + family + "/" + key, ID: value}
}

// ParseKeyStream is the reverse of KeyStream.
func ParseKeyStream(name string) (family, key string, ok bool) {
	if name, ok = strings.CutPrefix(name, keyPrefix); ok {
		return strings.Cut(name, "/")
	}
	return "", "", false
}

// route sends a turn's event i to the processes that listen. The turn that emits an event decides where
// it goes, so delivery never depends on which build runs later.
func (e *Env) route(t journal.Turn, i int) {
	for _, route := range e.App.Routes[e.App.Context.Latest(t.Records[i].Type)] {
		m := From(t, i, storepb.Message_REROUTE, journal.Stream{Name: route.Family.Name})
		m.Record = journal.NewRecord(storepb.Record_EVENT_RECEIVED, journal.Payload(t.Records[i]))
		e.follow(route, m)
	}
}

// Reroute tries again to find the instance for an event whose ID function had failed.
func (e *Env) Reroute(m *storepb.Message) {
	for _, route := range e.App.Routes[e.App.Context.Latest(m.Record.Type)] {
		if route.Family.Name == m.To.Name {
			e.follow(route, m)
			return
		}
	}
	e.List(storepb.Problem_UNMATCHED, Stream(m.To), fmt.Sprintf("no version of %s has a rule for %s", m.To.Name, m.Record.Type), m)
}

func (e *Env) follow(route app.Route, m *storepb.Message) {
	if state := e.Catalog.Load(); state.Mixed() {
		route = route.Among(state.Active, e.App.Context.Latest(m.Record.Type))
	}
	starts, err := e.address(route.Family, route.Start, m.Record)
	var continues journal.Stream
	if err == nil {
		continues, err = e.address(route.Family, route.Continue, m.Record)
	}
	if err != nil {
		e.List(storepb.Problem_UNMATCHED, Stream(m.To), fmt.Sprintf("cannot find the instance for %s: %s", m.Record.Type, err), m)
		return
	}
	m.Kind = storepb.Message_EVENT
	if starts.ID != "" && starts != continues {
		start := m
		if continues.ID != "" {
			start = m.CloneVT()
		}
		start.To, start.Starts = Address(starts), true
		e.Send(start)
	}
	if continues.ID != "" {
		m.To.Name, m.To.Id, m.Starts, m.Continues = continues.Name, continues.ID, starts == continues, true
		e.Send(m)
	}
}

// address returns where a rule sends an event. The ID is empty if it is not for the family.
func (e *Env) address(f *app.Family, rule *machine.Rule, event *storepb.Record) (journal.Stream, error) {
	if rule == nil {
		return journal.Stream{}, nil
	}
	id, err := rule.Route(e.App.Payload(event))
	if err != nil || id == "" {
		return journal.Stream{}, err
	}
	if rule.Key != "" {
		return KeyStream(f.Name, rule.Key, id), e.App.CheckID("key's value", id)
	}
	return journal.Stream{Name: f.Name, ID: id}, e.App.CheckID("ID", id)
}
