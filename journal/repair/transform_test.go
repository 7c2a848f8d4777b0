package repair_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
)

type (
	paid     struct{ N int }
	refunded struct{ N int }
	noted    struct{ Text string }
)

func (paid) MessageName() string     { return "paid" }
func (refunded) MessageName() string { return "refunded" }
func (noted) MessageName() string    { return "noted" }

var source = journal.Stream{Name: "s", ID: "1"}

// transcript runs a transform, and describes each copy as "stream source-sequence type data".
func transcript(t *testing.T, transform *repair.Transform, events ...any) (lines []string, err error) {
	t.Helper()
	require.NoError(t, transform.Err())
	run := transform.Start(messages.Encode)
	add := func(copies []journal.Record, failure error) {
		for _, c := range copies {
			lines = append(lines, fmt.Sprintf("%s %d %s %s", c.Stream, c.Seq, c.Type, c.Data))
		}
		err = errors.Join(err, failure)
	}
	for i, event := range events {
		e, err := messages.Encode(event)
		require.NoError(t, err)
		seq := journal.Seq(i + 1)
		add(run.Take(journal.Record{Envelope: messages.Envelope{ID: journal.MessageID(source, seq)}, Encoded: e, Stream: source, Seq: seq}))
	}
	add(run.Flush())
	return lines, err
}

func TestEachKindOfRule(t *testing.T) {
	events := []any{paid{1}, paid{2}, paid{3}, noted{"x"}, refunded{4}, paid{5}}
	sum := func(a, b paid) (paid, bool) { return paid{a.N + b.N}, true }
	for name, c := range map[string]struct {
		rules []repair.Rule
		want  []string
	}{
		"map and drop": {
			[]repair.Rule{repair.Map(func(e refunded) paid { return paid{-e.N} }), repair.Drop(func(e paid) bool { return e.N < 5 }), repair.Drop[noted](nil)},
			[]string{`s/1 5 paid {"N":-4}`, `s/1 6 paid {"N":5}`},
		},
		"merge, then split what is left": {
			[]repair.Rule{repair.Merge(sum), repair.Split(func(e paid) []any { return []any{e, noted{"after"}} }), repair.Drop[refunded](nil)},
			[]string{`s/1 1 paid {"N":6}`, `s/1 1 noted {"Text":"after"}`, `s/1 4 noted {"Text":"x"}`, `s/1 6 paid {"N":5}`, `s/1 6 noted {"Text":"after"}`},
		},
		"a merge that declines": {
			[]repair.Rule{repair.Merge(func(a, b paid) (refunded, bool) { return refunded{a.N + b.N}, b.N == 3 }), repair.Drop[noted](nil)},
			[]string{`s/1 1 paid {"N":1}`, `s/1 2 refunded {"N":5}`, `s/1 5 refunded {"N":4}`, `s/1 6 paid {"N":5}`},
		},
		"move": {
			[]repair.Rule{
				repair.Move(func(r journal.Record) journal.Stream { return journal.Stream{Name: r.Type, ID: r.Stream.ID} }), repair.Drop[paid](nil),
				repair.On(func(c *repair.Copy, e refunded) error {
					c.To(journal.Stream{Name: "other", ID: "2"}).Keep()
					return nil
				}),
			},
			[]string{`noted/1 4 noted {"Text":"x"}`, `other/2 5 refunded {"N":4}`},
		},
	} {
		got, err := transcript(t, repair.Define("t", c.rules...), events...)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
}

func TestAFailingRuleNamesItsEvent(t *testing.T) {
	for want, rule := range map[string]repair.Rule{
		"boom":          repair.Map(func(noted) noted { panic("boom") }),
		"not a message": repair.Map(func(noted) int { return 1 }),
		"no thanks":     repair.On(func(*repair.Copy, noted) error { return errors.New("no thanks") }),
	} {
		_, err := transcript(t, repair.Define("t", rule), paid{1}, noted{})
		assert.ErrorContains(t, err, "transform t failed at s/1/2")
		assert.ErrorContains(t, err, want)
	}
}

func TestAWrongDefinitionSaysWhy(t *testing.T) {
	err := repair.Define("", repair.Drop[paid](nil), repair.Drop[paid](nil), repair.Split[noted](nil), repair.Rule{}, repair.Drop[int](nil)).Err()
	for _, want := range []string{"not a valid name", "two rules for paid", "nil function", "zero Rule", "not a message"} {
		assert.ErrorContains(t, err, want)
	}
}

// These bytes are in stores, so they must stay readable.
func TestTheStandardEventsAreAsStored(t *testing.T) {
	s, payload := repair.Stream(source), repair.PayloadOf(messages.Encoded{Type: "paid", Data: []byte(`{"N":1}`)})
	const stream = `{"name":"s","id":"1"}`
	for want, event := range map[string]messages.Named{
		`baton.Corrected {"stream":` + stream + `,"seq":2,"event":{"type":"paid","json":{"N":1}}}`: repair.Corrected{Stream: s, Seq: 2, Event: payload},
		`baton.Cancelled {"stream":` + stream + `,"seq":2}`:                                        repair.Cancelled{Stream: s, Seq: 2},
		`baton.StreamInvalidated {"stream":` + stream + `,"to":[` + stream + `]}`:                  repair.StreamInvalidated{Stream: s, To: []repair.Stream{s}},
		`baton.StreamRewritten {"from":[` + stream + `],"through":9}`:                              repair.StreamRewritten{From: []repair.Stream{s}, Through: 9},
		`baton.Initialized {"stream":` + stream + `,"state":{"protobuf":"CAE="},"shape":{"$":"protobuf"}}`: repair.Initialized{
			Stream: s, State: repair.Payload{Protobuf: []byte{8, 1}}, Shape: messages.Shape{"$": "protobuf"},
		},
		`baton.Audited {"who":"a","why":"b","operation":"c"}`: repair.Audited{Operator: repair.Operator{Who: "a", Why: "b"}, Operation: "c"},
	} {
		e, err := messages.Encode(event)
		require.NoError(t, err)
		assert.Equal(t, want, e.Type+" "+string(e.Data))
	}
}
