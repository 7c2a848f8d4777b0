package runtime

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages"
)

// Events yields every stored event of some types, or of all: stream by stream, and in order within each.
// It leaves out streams that a repair has invalidated. projection.View.Run folds them.
func (n *Node) Events(ctx context.Context, types ...string) iter.Seq2[journal.Record, error] {
	return n.events(ctx, "", types)
}

func (n *Node) events(ctx context.Context, name string, types []string) iter.Seq2[journal.Record, error] {
	codec, wanted := n.engine.App.Context, map[string]bool{}
	for _, t := range types {
		wanted[codec.Latest(t)] = true
	}
	return func(yield func(journal.Record, error) bool) {
		for t, err := range everyPartition(n, func(p keys.Partition) iter.Seq2[journal.Turn, error] { return n.turns(ctx, p, name) }) {
			if err != nil {
				yield(journal.Record{}, err)
				return
			}
			for i, stored := range t.Records {
				if journal.Kind(stored.Kind) != journal.Event || len(types) > 0 && !wanted[codec.Latest(stored.Type)] {
					continue
				}
				r := t.Record(i)
				if r.Encoded, err = codec.Upcast(r.Encoded); err != nil {
					err = fmt.Errorf("reading %s: %w", r.ID, err)
				}
				if !yield(r, err) || err != nil {
					return
				}
			}
		}
	}
}

// turns yields a partition's turns, or those of the streams with a name.
func (n *Node) turns(ctx context.Context, p keys.Partition, name string) iter.Seq2[journal.Turn, error] {
	rest := p.AllTurns()
	if name != "" {
		rest = p.NamedTurns(name)
	}
	return paged(ctx, n, p, func(v journal.View, add func(journal.Turn, int) bool) {
		last := ""
		for key, t := range journal.History(v, rest) {
			if last = key; !add(t, t.SizeVT()) {
				break
			}
		}
		rest = rest.After(last)
	})
}

// EventSearch chooses events in history. An empty field chooses all.
type EventSearch struct {
	// Type is the events' type, and Name that of their streams.
	Type, Name string
	// Since is the first time that counts, and Until the first that does not.
	Since, Until time.Time
	// Where gives fields of the JSON of the events' newest form, in any case, by paths such as "address.country" or "items.0", and the text of their values.
	Where map[string]string
}

// Match is a stream that has events which a search chose.
type Match struct {
	Stream journal.Stream
	// Events counts them, and First and Last are the sequences of the outer two.
	Events      int
	First, Last journal.Seq
}

// FindStreams reads history, and yields the streams that have events which a search chooses, such as those that
// a bug wrote. For a question that a search cannot put, run a projection once with projection.View.Run.
func (n *Node) FindStreams(ctx context.Context, s EventSearch) iter.Seq2[Match, error] {
	var types []string
	if s.Type != "" {
		if err := cmp.Or(messages.CheckName(s.Type), n.engine.App.CheckEvent(s.Type)); err != nil {
			return failed[Match](err)
		}
		types = []string{s.Type}
	}
	if !s.Until.IsZero() && s.Until.Before(s.Since) {
		return failed[Match](fault.Invalid.Errorf("the search ends at %s, before it begins at %s", s.Until.Format(time.RFC3339), s.Since.Format(time.RFC3339)))
	}
	return func(yield func(Match, error) bool) {
		var m Match
		for r, err := range n.events(ctx, n.resolve(journal.Stream{Name: s.Name}).Name, types) {
			chosen := false
			if err == nil {
				chosen, err = n.chooses(s, r)
			}
			switch {
			case err != nil:
				yield(Match{}, err)
				return
			case !chosen:
			case r.Stream == m.Stream:
				m.Events, m.Last = m.Events+1, r.Seq
			case m.Events > 0 && !yield(m, nil):
				return
			default:
				m = Match{r.Stream, 1, r.Seq, r.Seq}
			}
		}
		if m.Events > 0 {
			yield(m, nil)
		}
	}
}

func (n *Node) chooses(s EventSearch, r journal.Record) (bool, error) {
	if r.Time.Before(s.Since) || !s.Until.IsZero() && !r.Time.Before(s.Until) {
		return false, nil
	} else if len(s.Where) == 0 {
		return true, nil
	}
	t := n.engine.App.Types[r.Type]
	if t == nil && r.Codec != messages.JSON {
		return false, nil
	} else if t == nil {
		t = messages.TypeOf[jsontext.Value]()
	}
	text, err := t.JSON(r.Encoded)
	if err == nil {
		text, err = n.Context().Reveal(text)
	}
	return err == nil && hasFields(text, s.Where), err
}

func hasFields(text []byte, fields map[string]string) bool {
	d, missing := jsontext.NewDecoder(bytes.NewBuffer(text)), maps.Clone(fields)
	for len(missing) > 0 {
		token, err := d.ReadToken()
		if err != nil {
			return false
		}
		enclosing, read := d.StackIndex(d.StackDepth())
		if strings.ContainsRune("{}[]", rune(token.Kind())) || enclosing == '{' && read%2 == 1 {
			continue
		}
		value := token.String()
		path := strings.Join(slices.Collect(d.StackPointer().Tokens()), ".")
		maps.DeleteFunc(missing, func(field, want string) bool { return want == value && strings.EqualFold(field, path) })
	}
	return true
}
