package machine

import (
	"iter"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// Plan is a way from one version to another.
type Plan struct {
	From, To *Version
	// Via is the versions that a chain passes through.
	Via []*Version
	// Run works out a handoff. An error means that the instance stays.
	Run    func(*Move) (*Moved, error)
	Faults []error
}

// Move is an instance as a handoff finds it.
type Move struct {
	Host *Host
	ID   string
	Now  int64
	// Start is set for an instance that parked on its first input, and so has no state. It is the rule that
	// this input needs. Again says that an earlier run has ended.
	Start *Trigger
	Again bool
	State []byte
	// Pending is a copy, which the handoff changes.
	Pending *Set
	// Inputs is the message types that the old version continues on.
	Inputs []string
	// Rejections is the commands whose rejection the old version handles, while any may still come.
	Rejections []string
	// History reads the present run's records, oldest first.
	History iter.Seq2[journal.Record, error]
}

// Moved is what a handoff will commit.
type Moved struct {
	State []byte
	// Outputs is the renames and stops of timers, and what adopt did, in order. Renames that
	// stand next to each other happen at once, and Cuts has the index at which each stage of a chain ends.
	Outputs []*storepb.Record
	Cuts    []int
	// Renamed has the old name of each renamed timer, by its RenameKey.
	Renamed map[string]string
	// Dropped is the message types that the new version gives up.
	Dropped map[string]bool
}

// RenameKey tells a timer from all others of its instance.
func RenameKey(name, tag string) string { return name + "/" + tag }

// Schedule starts a process at set times.
type Schedule struct {
	Name string
	// Spec changes whenever the times do.
	Spec    string
	Type    *messages.Type
	CatchUp bool
	// Next returns the first time after another, or the zero time if there is none.
	Next    func(after time.Time) time.Time
	Command func(at time.Time) (id string, command any)
	Faults  []error
}
