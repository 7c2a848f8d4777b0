package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/project"
)

// Projection is a projection's name and its versions.
type Projection struct {
	Name string `json:"name"`
	// Current is the version that the name points to.
	Current  int                 `json:"current"`
	Versions []ProjectionVersion `json:"versions"`
}

// ProjectionStatus is where a version of a projection stands.
type ProjectionStatus string

// The statuses of a projection's version.
const (
	// ProjectionBuilding has no rows to serve yet.
	ProjectionBuilding ProjectionStatus = "building"
	// ProjectionLive follows commits. It may be rebuilding too.
	ProjectionLive ProjectionStatus = "live"
	// ProjectionStopped has failed on an event. Rows that it has are served as they stand.
	ProjectionStopped ProjectionStatus = "stopped"
	// ProjectionAbsent folds nothing, because some node's build lacks it. It goes on when all have it.
	ProjectionAbsent ProjectionStatus = "absent"
	// ProjectionRetired has no rows.
	ProjectionRetired ProjectionStatus = "retired"
)

// ProjectionVersion is one version of a projection.
type ProjectionVersion struct {
	Version int              `json:"version"`
	Status  ProjectionStatus `json:"status"`
	// Lag counts the records, of any type, that the rows which it serves have yet to pass.
	Lag uint64 `json:"lag"`
	// Build is set while it builds or rebuilds.
	Build *ProjectionBuild `json:"build,omitempty"`
	// Stoppage is set while it is stopped.
	Stoppage *Stoppage `json:"stoppage,omitempty"`
	// Skipped is the IDs of the events that an operator has had it pass over.
	Skipped []string `json:"skipped,omitempty"`
}

// ProjectionBuild counts the records that a build has passed, and all that the store has had. Removed ones are
// passed at the end.
type ProjectionBuild struct {
	Done  uint64 `json:"done"`
	Total uint64 `json:"total"`
}

// Stoppage is the event that a fold has failed on.
type Stoppage struct {
	// Event is its message ID, which journal.ParseMessageID reads.
	Event  string    `json:"event"`
	Type   string    `json:"type"`
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

// maxSkipped bounds the events that a version can skip, since every node holds the list.
const maxSkipped = 1000

// Projections lists the store's projections, by name.
func (n *Node) Projections(ctx context.Context) ([]Projection, error) {
	state, all := n.engine.Catalog.Load(), []Projection{}
	for _, p := range state.Catalog().GetProjections() {
		one := Projection{Name: p.Name, Current: int(p.Current)}
		for _, v := range p.Versions {
			version := n.standingOf(state, p.Name, v)
			if err := n.measure(ctx, v, &version); errors.Is(err, project.ErrReplaced) {
				if err := n.engine.Until(ctx, func(s *catalog.State) bool { return s != state }); err != nil {
					return nil, err
				}
				return n.Projections(ctx)
			} else if err != nil {
				return nil, err
			}
			one.Versions = append(one.Versions, version)
		}
		all = append(all, one)
	}
	slices.SortFunc(all, func(a, b Projection) int { return cmp.Compare(a.Name, b.Name) })
	return all, n.Err()
}

func (n *Node) standingOf(state *catalog.State, name string, v *storepb.ProjectionVersion) ProjectionVersion {
	version := ProjectionVersion{Version: int(v.Number), Status: ProjectionLive, Skipped: slices.Clone(v.Skipped)}
	switch id, s := (app.ProjectionName{Name: name, Number: v.Number}), stoppageOf(v); {
	case catalog.Retired(v):
		version.Status = ProjectionRetired
	case s != nil:
		version.Status, version.Stoppage = ProjectionStopped, &Stoppage{s.Event, s.Type, s.Reason, nanos.Time(s.Time)}
	case n.engine.App.Projections[id] == nil || !state.Active(id.Part()):
		version.Status = ProjectionAbsent
	case v.Serving == nil:
		version.Status = ProjectionBuilding
	}
	return version
}

func stoppageOf(v *storepb.ProjectionVersion) *storepb.Stoppage {
	return cmp.Or(v.Serving.GetStoppage(), v.Building.GetStoppage())
}

func (n *Node) measure(ctx context.Context, v *storepb.ProjectionVersion, into *ProjectionVersion) error {
	for _, g := range []*storepb.Generation{v.Serving, v.Building} {
		if g == nil {
			continue
		}
		done, total, err := n.project(ctx, storepb.Projecting_MEASURE, g.Number, n.engine.Store.AllPartitions(), nil)
		if err != nil {
			return err
		} else if g == v.Serving {
			into.Lag = total - done
		} else {
			into.Build = &ProjectionBuild{done, total}
		}
	}
	return nil
}

func (n *Node) projectionWarnings() (warnings []string) {
	state := n.engine.Catalog.Load()
	for g := range catalog.Generations(state.Catalog()) {
		if g.Stoppage != nil {
			warnings = append(warnings, project.Halted(state, g).Error())
		} else if !catalog.Has(state.Catalog(), n.engine.App, g.Name) {
			warnings = append(warnings, fmt.Sprintf("no build has %s, so it folds nothing, and holds up truncation and retention: retire it", g.Name))
		}
	}
	return slices.Compact(warnings)
}

// projectionVersion returns a version, or with zero, the one that the name points to.
func projectionVersion(c *storepb.Catalog, name string, version int) (*storepb.ProjectionVersion, error) {
	p, v := catalog.Projection(c, name, uint32(version))
	switch {
	case p == nil:
		return nil, fault.NotFound.Errorf("there is no projection %.200q", name)
	case v == nil || version < 0 || version > math.MaxInt32:
		return nil, fault.NotFound.Errorf("projection %s has no version %d", name, version)
	}
	return v, nil
}

// editProjection changes what the catalog has of a version.
func (n *Node) editProjection(ctx context.Context, name string, version int, edit func(*storepb.Catalog, app.ProjectionName, *storepb.ProjectionVersion) error) error {
	return n.engine.UpdateCatalog(ctx, func(c *storepb.Catalog) error {
		v, err := projectionVersion(c, name, version)
		if err != nil {
			return err
		}
		return edit(c, app.ProjectionName{Name: name, Number: v.Number}, v)
	})
}

// SwitchProjection points a name to one of its versions, forward or back, at once. The version must be live.
func (n *Node) SwitchProjection(ctx context.Context, name string, version int) error {
	return n.editProjection(ctx, name, version, func(c *storepb.Catalog, id app.ProjectionName, v *storepb.ProjectionVersion) error {
		p, _ := catalog.Projection(c, name, 0)
		if p.Current == v.Number {
			return nil
		}
		if err := n.engine.Catalog.Load().Require(id.Part()); err != nil && !catalog.Retired(v) {
			return err
		} else if _, err := n.serving(name, version); err != nil {
			return err
		}
		p.Current = v.Number
		return project.Halted(n.engine.Catalog.Load(), catalog.Fed{Generation: v.Serving, Name: id})
	})
}

// AwaitProjection returns when a version has no build under way, or with projection.ErrStopped if it stops first.
func (n *Node) AwaitProjection(ctx context.Context, name string, version int) (err error) {
	waited := n.engine.Until(ctx, func(s *catalog.State) bool {
		var v *storepb.ProjectionVersion
		if v, err = projectionVersion(s.Catalog(), name, version); err != nil {
			return true
		}
		id := app.ProjectionName{Name: name, Number: v.Number}
		if g := cmp.Or(v.Building, v.Serving); g.GetStoppage() != nil {
			err = project.Halted(s, catalog.Fed{Generation: g, Name: id})
		} else if g == nil || n.engine.App.Projections[id] == nil {
			_, err = n.serving(name, version)
		}
		return err != nil || v.Building == nil
	})
	return cmp.Or(waited, err)
}

// ResumeProjection has a stopped version try its event again. If skip is that event's ID, the version passes over it,
// now and in every rebuild. If the event has several rules, a skip also begins a rebuild, unless that would lose events.
func (n *Node) ResumeProjection(ctx context.Context, name string, version int, skip string) error {
	kept, err := n.irreplaceable(ctx)
	if err != nil {
		return err
	}
	return n.editProjection(ctx, name, version, func(c *storepb.Catalog, id app.ProjectionName, v *storepb.ProjectionVersion) error {
		switch s := stoppageOf(v); {
		case skip == "":
		case slices.Contains(v.Skipped, skip):
			return nil
		case s.GetEvent() != skip:
			return fault.Conflict.Errorf("%s is not stopped at the event %.200q, so it cannot skip that one", id, skip)
		case len(v.Skipped) >= maxSkipped:
			return fault.Conflict.Errorf("%s has skipped %d events, which is the limit: mend its fold", id, maxSkipped)
		default:
			v.Skipped = append(v.Skipped, s.Event)
			// Another rule may have folded the event into a row that it did not fail on.
			if def := n.engine.App.Projections[id]; def != nil && len(def.Rules[n.Context().Latest(s.Type)]) > 1 && !slices.Contains(kept, id) {
				catalog.Rebuild(c, v)
			}
		}
		for _, g := range []*storepb.Generation{v.Serving, v.Building} {
			if g.GetStoppage() != nil {
				g.Stoppage, g.Pass = nil, g.Pass+1
			}
		}
		return nil
	})
}

// RetireProjection stops a version and frees its rows. It refuses the one that the name points to while the app has it.
func (n *Node) RetireProjection(ctx context.Context, name string, version int) error {
	return n.editProjection(ctx, name, version, func(c *storepb.Catalog, id app.ProjectionName, v *storepb.ProjectionVersion) error {
		if p, _ := catalog.Projection(c, name, 0); p.Current == v.Number && catalog.Has(c, n.engine.App, id) {
			return fault.Conflict.Errorf("the name %s points to version %d: switch it to another first, or take the projection out of the app", name, v.Number)
		}
		v.Serving, v.Building, v.Skipped = nil, nil, nil
		return nil
	})
}

// RowJSON returns a row as JSON.
func (n *Node) RowJSON(name string, row projection.Stored) (json.RawMessage, error) {
	id := app.ProjectionName{Name: name, Number: uint32(row.Version)}
	def := n.engine.App.Projections[id]
	if def == nil {
		return nil, fault.NotFound.Errorf("this build lacks %s", id)
	}
	text, err := def.Row.JSON(row.Encoded)
	if err != nil {
		return nil, fmt.Errorf("the row %q of %s: %w", row.Key, id, err)
	}
	return text, nil
}
