package api

import (
	"encoding/json"
	"time"
)

// Process is a process, with those that replace it.
type Process struct {
	Name string `json:"name"`
	// Current is the version on which new instances start.
	Current  int       `json:"current"`
	Versions []Version `json:"versions"`
}

// Processes is every process that has run on the store.
type Processes struct {
	Processes []Process `json:"processes"`
}

// Version is one version and its instances. See runtime.VersionInfo.
type Version struct {
	Process  string `json:"process"`
	Version  int    `json:"version"`
	Current  bool   `json:"current"`
	Percent  int    `json:"percent"`
	Deployed bool   `json:"deployed"`
	Retired  bool   `json:"retired"`
	Running  int    `json:"running"`
	Parked   int    `json:"parked"`
	Ended    int    `json:"ended"`
	Late     int    `json:"late"`
	Skipped  int    `json:"skipped"`
	// Needed says why the version's code cannot be deleted yet.
	Needed []string `json:"needed"`
}

// Promotion chooses where new instances start.
type Promotion struct {
	Version int `json:"version"`
	// Percent is the share of new instances, from 0 to 100. Nil is all.
	Percent *int `json:"percent,omitzero"`
}

// Scope chooses which instances a rollout covers, and how it proceeds. See takeover.Options.
type Scope struct {
	IDs       []string `json:"ids,omitzero"`
	Percent   int      `json:"percent,omitzero"`
	PerSecond float64  `json:"per_second,omitzero"`
	Lazy      bool     `json:"lazy,omitzero"`
	MaxParked int      `json:"max_parked,omitzero"`
}

// Plan names a plan by its versions.
type Plan struct {
	Process string `json:"process"`
	From    int    `json:"from"`
	To      int    `json:"to"`
	// ToProcess is set if the new version belongs to a process that replaces this one.
	ToProcess string `json:"to_process,omitzero"`
}

// NewRollout starts a rollout, or previews one.
type NewRollout struct {
	Plan
	Scope
	// Preview changes nothing, and is answered with a Preview.
	Preview bool `json:"preview,omitzero"`
}

// Rollout is a rollout at one moment. See runtime.Progress.
type Rollout struct {
	ID string `json:"id"`
	Plan
	Scope
	// Status is running, paused, done or stopped, and Reason says why it is paused or stopped.
	Status   string    `json:"status"`
	Reason   string    `json:"reason,omitzero"`
	Undoes   string    `json:"undoes,omitzero"`
	UndoneBy string    `json:"undone_by,omitzero"`
	Created  time.Time `json:"created"`
	// Preview is set if it was only a preview: Moved and Stayed are what would have happened.
	Preview bool `json:"preview,omitzero"`
	Moved   int  `json:"moved"`
	Stayed  int  `json:"stayed"`
	Parked  int  `json:"parked"`
	Left    int  `json:"left"`
}

// Rollouts is every rollout of the store, oldest first.
type Rollouts struct {
	Rollouts []Rollout `json:"rollouts"`
}

// Stay is an instance that did not move, and why.
type Stay struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Stays is a streamed list of the instances that did not move.
type Stays struct {
	Stayed []Stay `json:"stayed"`
	Tail
}

// Preview is a streamed list of what a rollout would do.
type Preview struct {
	Results []Handoff `json:"results"`
	PreviewSummary
	Tail
}

// PreviewSummary counts a whole preview, even if its results were cut.
type PreviewSummary struct {
	// ID finds the counts again, as a rollout, while the node remembers them.
	ID     string `json:"id"`
	Moved  int    `json:"moved"`
	Stayed int    `json:"stayed"`
	// Reasons counts those that would stay, by reason.
	Reasons map[string]int `json:"reasons"`
}

// Handoff is what would happen to one instance. See takeover.Result.
type Handoff struct {
	ID string `json:"id"`
	// Reason says why the instance would stay. It is empty if it would move.
	Reason  string          `json:"reason,omitzero"`
	Before  json.RawMessage `json:"before,omitzero"`
	After   json.RawMessage `json:"after,omitzero"`
	Timers  []Carried       `json:"timers"`
	Calls   []Carried       `json:"calls"`
	Claims  []Carried       `json:"claims"`
	Held    int             `json:"held"`
	Outputs []Record        `json:"outputs"`
}

// Carried is a timer, an open call or a claim. For a claim, Name is the key and Tag the value.
type Carried struct {
	Name string    `json:"name"`
	Tag  string    `json:"tag,omitzero"`
	Due  time.Time `json:"due,omitzero"`
}
