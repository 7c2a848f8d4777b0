package transfer

import (
	"cmp"
	"strings"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keyring"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/transfer/lines"
	"github.com/baton/baton/runtime/internal/turn"
)

const (
	// eventLineFactor is how many times the limit on a message an event's line may be, which leaves room for escapes.
	eventLineFactor = 8
	// maxTails bounds the streams whose ends are kept in memory.
	maxTails = 32 << 10
	// maxAhead allows for another store's clock.
	maxAhead = time.Hour
)

// eventImporter takes events from another store. Only a node's turn routes an event, so no process sees these.
type eventImporter struct {
	*target
	app   *app.App
	check func(*storepb.Turn) error
	now   int64
	tails map[journal.Stream]*journal.Tail
}

func newEventImporter(t *target, o ImportOptions) *eventImporter {
	o.App.Context = o.App.Context.WithKeys(keyring.New(t.store.Keys()))
	return &eventImporter{target: t, app: o.App, check: o.CheckEnvelope, now: nanos.Of(o.Now), tails: map[journal.Stream]*journal.Tail{}}
}

func (im *eventImporter) take(line lines.Line) error {
	e := line.Event
	if err := im.checkEnvelope(e); err != nil {
		return err
	}
	event, err := im.encode(e)
	if err != nil {
		return err
	}
	w, tail := im.of(e.Stream.ID), im.tails[e.Stream]
	if tail == nil {
		if len(im.tails) == maxTails {
			clear(im.tails)
		}
		tail = journal.TailOf(w, e.Stream)
		im.tails[e.Stream] = tail
	}
	if e.Seq != 0 && e.Seq != tail.Seq+1 {
		return fault.Invalid.Errorf("it is event %d of the stream %q, and its \"seq\" is %d: give each stream's events once, in order", tail.Seq+1, e.Stream, e.Seq)
	}
	if e.Turn.Records = []*storepb.Record{journal.NewRecord(storepb.Record_EVENT, event)}; !e.Timed {
		e.Turn.Time = im.now
	}
	w.Append(tail, e.Turn)
	return nil
}

func (im *eventImporter) checkEnvelope(e *lines.Event) error {
	a, name := im.app, e.Stream.Name
	err := cmp.Or(a.CheckID("stream's name", name), a.CheckID("ID", e.Stream.ID), messages.CheckName(e.Type), a.CheckEvent(e.Type), im.check(e.Turn))
	switch {
	case err != nil:
		return err
	case a.Families[name] != nil || strings.HasPrefix(name, turn.InternalPrefix):
		return fault.Invalid.Errorf("only Baton writes the streams named %q: give this one another name", name)
	case repair.IsStandard(e.Type):
		return fault.Invalid.Errorf("only a repair writes %s", e.Type)
	case a.Entities[name] != nil && a.Entities[name].Events[a.Context.Latest(e.Type)] == nil:
		return fault.Invalid.Errorf("the entity %s has no rule for the event %s: correct the type, or add a rule or an upcast", name, e.Type)
	case e.Timed && e.Turn.Time > nanos.Add(im.now, maxAhead):
		return fault.Invalid.Errorf("its time, %s, is in the future, and every later event of the stream would get it", nanos.Time(e.Turn.Time).Format(time.RFC3339))
	}
	return nil
}

// encode stores an event as the app would, if that knows its type. So it is checked, and its personal fields are sealed.
func (im *eventImporter) encode(e *lines.Event) (messages.Encoded, error) {
	given, t := messages.Encoded{Type: e.Type, Data: e.Data}, im.app.Types[e.Type]
	if e.Protobuf {
		given.Codec = messages.Protobuf
	}
	if err := im.app.CheckMessage(e.Type, given); err != nil || t == nil {
		return given, err
	}
	var event any
	var err error
	if e.Protobuf {
		event, err = t.Decode(im.app.Context.Bind(given))
	} else {
		event, err = t.ParseJSON(e.Data)
	}
	if err != nil {
		return given, fault.Invalid.Errorf("%s", err.Error())
	}
	return im.app.Encode(im.app.Context.Attribute(event, e.Stream.ID))
}

func (*eventImporter) finish() error { return nil }
