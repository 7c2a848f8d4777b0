package takeover

import (
	"encoding/json"
	"iter"
	"time"

	"github.com/baton/baton/journal"
)

// DefaultMaxParked is how many moved instances may park before a rollout pauses itself.
const DefaultMaxParked = 10

// Options choose which instances a rollout or a preview covers, and how a rollout proceeds.
// The zero value moves every live instance of the plan's first version, and yields to other traffic.
type Options struct {
	// IDs covers only these instances. With Percent, it covers these and that share.
	IDs []string
	// Percent covers a share, from 1 to 100, chosen by a hash of the ID. A larger share includes every smaller one.
	Percent int
	// PerSecond caps the handoffs offered each second, on the node's clock.
	PerSecond float64
	// Lazy offers each instance its handoff just before its next input, and leaves idle ones alone.
	Lazy bool
	// MaxParked pauses the rollout when more than this many moved instances have parked.
	// Zero takes DefaultMaxParked, and a negative number never pauses.
	MaxParked int
	// IdempotencyKey makes a repeat harmless: with the same key and plan, Rollout returns the first rollout.
	IdempotencyKey string
}

// Result is what a handoff would do with one instance.
type Result struct {
	ID string
	// Reason says why the instance would stay. It is empty if it would move.
	Reason string
	// Before and After are the states, as JSON. After is nil if the instance would stay.
	Before, After json.RawMessage
	// Timers, Calls and Claims are what it would have on the new version, or has now if it would stay.
	Timers, Calls, Claims []Carried
	// Held is how many messages wait in its inbox. They are carried too.
	Held int
	// Outputs is what the plan would do: rename and stop timers, and whatever adopt sends or starts.
	Outputs []journal.Record
}

// Moves reports whether the instance would move.
func (r Result) Moves() bool { return r.Reason == "" }

// Summary counts the results of a preview.
type Summary struct {
	Moves, Stays int
	// Reasons counts those that would stay, by reason. Beyond the first 100 reasons, the rest count as OtherReasons.
	Reasons map[string]int
}

// OtherReasons is the key under which a Summary counts the reasons that it has no room for.
const OtherReasons = "other reasons"

// Add counts a result.
func (s *Summary) Add(r Result) {
	if r.Moves() {
		s.Moves++
		return
	}
	if s.Stays++; s.Reasons[r.Reason] == 0 && len(s.Reasons) >= 100 {
		r.Reason = OtherReasons
	}
	s.Reasons = put(s.Reasons, r.Reason, s.Reasons[r.Reason]+1)
}

// Summarize counts a whole preview.
func Summarize(preview iter.Seq2[Result, error]) (s Summary, err error) {
	for r, err := range preview {
		if err != nil {
			return s, err
		}
		s.Add(r)
	}
	return s, nil
}

// Carried is a timer, an open call or a claim. For a claim, Name is the key and Tag the value.
type Carried struct {
	Name, Tag string
	// Due is a timer's deadline.
	Due time.Time
}
