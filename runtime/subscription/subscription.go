// Package subscription holds what every consumer of events needs, whether it has the node or only its client:
// what to follow, where it stands, and a check of each stream's order.
package subscription

// Position is a place among all the events of a store. Keep it as it is: it is ASCII that needs no escaping,
// of about 100 characters for 16 partitions.
type Position string

// The positions that need no store to make them.
const (
	// Start is before the first event.
	Start Position = ""
	// Now is after the last event that has been committed.
	Now Position = "now"
)

// MaxFilter bounds each list of a Filter.
const MaxFilter = 256

// Filter chooses the events that pass both lists. An empty list does not narrow the choice.
type Filter struct {
	// Types names event types. Any form of an upcast type stands for all its forms.
	Types []string `json:"types,omitzero"`
	// Streams names entities, processes and publishers.
	Streams []string `json:"streams,omitzero"`
}

// Options say what to follow. The zero value is every event, from the start.
type Options struct {
	// Name follows a named subscription: with its filter and, unless After is set, from its stored position.
	Name string
	// Filter must be empty beside a Name.
	Filter
	// After is the position of the last event or batch that has been handled.
	After Position
	// Limit bounds the events of a batch. The default, and the most, is 1,000.
	Limit int
}
