package repairer

import (
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/mend"
)

// source reads one stream through the transform.
type source struct {
	stream  journal.Stream
	context *messages.Context
	read    func(func(journal.View) error) error
	run     *repair.Run
	// next is the first sequence that it has not read, and end the last that it may.
	next, end journal.Seq
	events    []journal.Record
	copies    []journal.Record
	// types is those of the events that it has read.
	types []string
}

// fill returns with a copy in hand, unless it has reached its end. If that is the stream's last, nothing stays held back.
func (s *source) fill(last bool) error {
	for len(s.copies) == 0 {
		var err error
		switch {
		case len(s.events) > 0:
			s.copies, err = s.run.Take(s.events[0])
			s.events = s.events[1:]
		case s.next <= s.end:
			err = s.readPage()
		case last && s.run.Holding():
			s.copies, err = s.run.Flush()
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readPage reads events as corrections have left them. The marks of earlier repairs are not copied.
func (s *source) readPage() error {
	var turns []journal.Turn
	err := s.read(func(v journal.View) error {
		p, bytes := v.Partition(), 0
		turns = nil
		for _, t := range journal.History(v, p.Turns(s.stream).From(p.Turn(s.stream, uint64(s.next))).Before(p.Turn(s.stream, uint64(s.end+1)))) {
			if turns, bytes = append(turns, t), bytes+t.SizeVT(); len(turns) == pageRows || bytes >= pageBytes {
				break
			}
		}
		return nil
	})
	if err == nil && len(turns) == 0 {
		err = fault.Truncated.Errorf("event %d of %q is gone", s.next, s.stream)
	}
	if err != nil {
		return err
	}
	for _, t := range turns {
		for i, stored := range t.Records {
			s.types = mend.Union(s.types, stored.Type)
			if stored.Kind == storepb.Record_EVENT && copyable(stored.Type) {
				r := t.Record(i)
				r.Encoded = s.context.Bind(r.Encoded)
				s.events = append(s.events, r)
			}
		}
		s.next = t.Last + 1
	}
	return nil
}

func copyable(eventType string) bool {
	return eventType == repair.InitializedType || !repair.IsStandard(eventType)
}

// earliest returns the source whose next copy comes first, or nil. Until the sources are locked, a copy of several
// must be earlier than the horizon, before which none will get another event.
func earliest(sources []*source, last bool, horizon int64) (first *source, err error) {
	for _, s := range sources {
		if err := s.fill(last); err != nil {
			return nil, err
		}
		if len(s.copies) > 0 && (first == nil || s.copies[0].Time.Before(first.copies[0].Time)) {
			first = s
		}
	}
	heldBack := func(s *source) bool { return len(s.copies) == 0 && s.run.Holding() }
	if first != nil && !last && len(sources) > 1 && (nanos.Of(first.copies[0].Time) >= horizon || slices.ContainsFunc(sources, heldBack)) {
		return nil, nil
	}
	return first, nil
}
