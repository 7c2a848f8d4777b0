// Package catalog keeps what holds for a whole store: its definitions, the promoted versions, and the rollouts.
package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
)

// State is the store's documents at one moment. It never changes: With returns the next.
type State struct {
	// Documents has the catalog under "", the erasures, and each rollout under its ID.
	Documents map[string]*storepb.Document
	// Revision goes up with every write of a document.
	Revision uint64
	// Superseded is closed when there is a newer state.
	Superseded chan struct{}

	families map[string]*storepb.Family
	running  []*storepb.Rollout
	erasures *storepb.Erasures
	active   map[string]bool // Nil outside a cluster.
	mixed    bool
}

// Read returns the documents in the home partition.
func Read(home journal.View) (documents []*storepb.Document) {
	for _, d := range journal.Rows[storepb.Document](home, keys.Documents(), journal.Ascending) {
		documents = append(documents, d)
	}
	return documents
}

// Name returns the name under which a document is kept.
func Name(d *storepb.Document) string {
	if d.Erasures != nil {
		return erasuresName
	}
	return d.Rollout.GetId()
}

// NewState returns the state that has these documents.
func NewState(documents map[string]*storepb.Document) *State {
	s := &State{Documents: documents, Superseded: make(chan struct{}), families: map[string]*storepb.Family{}}
	for _, f := range s.Catalog().GetFamilies() {
		s.families[f.Name] = f
	}
	for _, d := range documents {
		s.Revision += d.Revision
	}
	s.erasures = documents[erasuresName].GetErasures()
	s.active = activeParts(s.Catalog())
	builds := s.Catalog().GetBuilds()
	s.mixed = slices.ContainsFunc(builds, func(b *storepb.Build) bool { return !slices.Equal(b.Parts, builds[0].Parts) })
	s.running = slices.DeleteFunc(s.Rollouts(), func(r *storepb.Rollout) bool { return r.Status != storepb.Rollout_RUNNING })
	return s
}

// With returns the state with those of the documents that are newer than its own. It is s if none is.
func (s *State) With(documents ...*storepb.Document) *State {
	all := map[string]*storepb.Document{}
	maps.Copy(all, s.Documents)
	changed := false
	for _, d := range documents {
		if d.Revision > all[Name(d)].GetRevision() {
			all[Name(d)], changed = d, true
		}
	}
	if !changed {
		return s
	}
	return NewState(all)
}

// Catalog returns the catalog, which is nil in a new store.
func (s *State) Catalog() *storepb.Catalog { return s.Documents[""].GetCatalog() }

// Family returns what is known of a family, or nil.
func (s *State) Family(name string) *storepb.Family { return s.families[name] }

// Deployed returns what is known of a version, or nil.
func (s *State) Deployed(family string, v keys.Version) *storepb.Deployed {
	return deployed(s.families[family], v)
}

func deployed(f *storepb.Family, v keys.Version) *storepb.Deployed {
	for _, d := range f.GetVersions() {
		if Version(d.Version) == v {
			return d
		}
	}
	return nil
}

// Starts returns the version on which an instance with this ID would start.
func (s *State) Starts(family, id string) keys.Version {
	f := s.families[family]
	if f.GetCanary() != nil && inShare(id, f.CanaryPercent) {
		return Version(f.Canary)
	}
	if current := Version(f.GetCurrent()); !s.mixed || s.Active(app.VersionPart(current)) {
		return current
	}
	return keys.Version{} // The process is new, and some member lacks it.
}

// Rollout returns a rollout, or nil.
func (s *State) Rollout(id string) *storepb.Rollout { return s.Documents[id].GetRollout() }

// Rollouts returns all rollouts, oldest first.
func (s *State) Rollouts() []*storepb.Rollout {
	var all []*storepb.Rollout
	for _, d := range s.Documents {
		if d.Rollout != nil {
			all = append(all, d.Rollout)
		}
	}
	// IDs count up, so a shorter one is older.
	slices.SortFunc(all, func(a, b *storepb.Rollout) int {
		return cmp.Or(cmp.Compare(len(a.Id), len(b.Id)), cmp.Compare(a.Id, b.Id))
	})
	return all
}

// Running returns the rollouts that are making their first offers, oldest first.
func (s *State) Running() []*storepb.Rollout { return s.running }

// Covers reports whether a rollout, other than a rollback, is for the instance with this ID.
func Covers(r *storepb.Rollout, id string) bool {
	_, listed := slices.BinarySearch(r.Ids, id)
	return r.Undoes == "" && (listed || inShare(id, r.Percent))
}

// inShare places an ID in a stable share of all IDs. The prefix makes that independent of its partition.
func inShare(id string, percent uint32) bool {
	return percent >= 100 || percent > 0 && xxhash.Sum64String("share:"+id)%100 < uint64(percent)
}

// LiveInstances counts instances for people.
func LiveInstances(n int64) string {
	if n == 1 {
		return "1 live instance"
	}
	return fmt.Sprint(n, " live instances")
}

// Version returns the version that a stored one names.
func Version(v *storepb.Version) keys.Version {
	return keys.Version{Process: v.GetProcess(), Number: v.GetNumber()}
}

// Stored is the reverse of Version.
func Stored(v keys.Version) *storepb.Version {
	return &storepb.Version{Process: v.Process, Number: v.Number}
}
