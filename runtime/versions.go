package runtime

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/catalog"
)

// ProcessInfo is a process, with those that replace it.
type ProcessInfo struct {
	// Name is that of its streams.
	Name string
	// Versions is every version that has run on the store, in the order of their first deployment.
	Versions []VersionInfo
}

// Current returns the version on which new instances start, apart from a canary's share.
// Its number is zero if this build has no rules for the process.
func (p ProcessInfo) Current() VersionInfo {
	if i := slices.IndexFunc(p.Versions, func(v VersionInfo) bool { return v.Current }); i >= 0 {
		return p.Versions[i]
	}
	return VersionInfo{}
}

// VersionInfo is one version and its instances.
type VersionInfo struct {
	Process string
	Number  int
	// Current is set on the promoted version. Percent is the share of new instances that start on this one.
	Current bool
	Percent int
	// Deployed is set if this build has the version, and Retired if it has it without rules.
	Deployed, Retired bool

	Running, Parked, Ended int
	// Late counts the messages that came too late, and Skipped those that NoHold let go.
	Late, Skipped int

	// Needed says why the version's code cannot be deleted yet. It is empty once it can.
	Needed []string
}

// Processes returns every process that has run on the store.
func (n *Node) Processes(ctx context.Context) ([]ProcessInfo, error) {
	return n.describe(ctx, n.engine.Catalog.Load().Catalog().GetFamilies()...)
}

// Process returns one process, under any of its names.
func (n *Node) Process(ctx context.Context, name string) (ProcessInfo, error) {
	f, err := n.family(name)
	if err != nil {
		return ProcessInfo{}, err
	}
	all, err := n.describe(ctx, n.engine.Catalog.Load().Family(f.Name))
	return all[0], err
}

func (n *Node) describe(ctx context.Context, families ...*storepb.Family) ([]ProcessInfo, error) {
	all := make([]ProcessInfo, len(families))
	for i, f := range families {
		all[i] = ProcessInfo{f.Name, make([]VersionInfo, len(f.Versions))}
	}
	err := n.readAll(ctx, func(v journal.View) {
		for i, f := range families {
			for j, d := range f.Versions {
				c, info := journal.Load[storepb.Counts](v, v.Partition().Counts(catalog.Version(d.Version))), &all[i].Versions[j]
				info.Running, info.Parked, info.Ended = info.Running+int(c.GetRunning()), info.Parked+int(c.GetParked()), info.Ended+int(c.GetEnded())
				info.Late, info.Skipped = info.Late+int(c.GetLate()), info.Skipped+int(c.GetSkipped())
			}
		}
	})
	for i, f := range families {
		for j, d := range f.Versions {
			n.describeVersion(&all[i].Versions[j], f, catalog.Version(d.Version))
		}
	}
	return all, err
}

func (n *Node) describeVersion(info *VersionInfo, f *storepb.Family, v keys.Version) {
	deployed := n.engine.App.Version(v)
	info.Process, info.Number, info.Current = v.Process, int(v.Number), v == catalog.Version(f.Current)
	info.Deployed, info.Retired = deployed != nil, deployed != nil && deployed.Retired()
	if info.Current {
		info.Percent = 100 - int(f.CanaryPercent)
	} else if v == catalog.Version(f.Canary) {
		info.Percent = int(f.CanaryPercent)
	}
	if info.Percent > 0 {
		info.Needed = append(info.Needed, "new instances start on it")
	}
	if live := info.Running + info.Parked; live > 0 {
		info.Needed = append(info.Needed, "it has "+catalog.LiveInstances(int64(live)))
	}
	for _, r := range n.engine.Catalog.Load().Rollouts() {
		if open := r.Status == storepb.Rollout_RUNNING || r.Status == storepb.Rollout_PAUSED; open && catalog.Version(r.To) == v {
			info.Needed = append(info.Needed, r.Id+" moves instances to it")
		}
	}
}

// Live counts a version's running and parked instances. At zero, and when it is not promoted, its code can go.
// VersionInfo.Needed has the whole answer.
func (n *Node) Live(ctx context.Context, v process.Definition) (int, error) {
	version, err := n.deployed(v)
	if err != nil {
		return 0, err
	}
	info, err := n.Process(ctx, version.Process)
	for _, v := range info.Versions {
		if v.Process == version.Process && v.Number == int(version.Number) {
			return v.Running + v.Parked, err
		}
	}
	return 0, err
}

// Health returns what needs an operator, though the node runs: instances on retired versions, paused rollouts,
// and finished ones whose instances have since parked beyond their threshold.
func (n *Node) Health(ctx context.Context) ([]string, error) {
	processes, err := n.Processes(ctx)
	warnings, parked := append(n.clusterWarnings(), n.projectionWarnings()...), map[VersionName]int{}
	for _, p := range processes {
		for _, v := range p.Versions {
			parked[VersionName{v.Process, v.Number}] = v.Parked
			if live := v.Running + v.Parked; v.Retired && live > 0 {
				warnings = append(warnings, fmt.Sprintf("%d instances are on the retired %s %d, and hold their inputs until a rollout moves them", live, v.Process, v.Number))
			}
		}
	}
	for _, r := range n.engine.Catalog.Load().Rollouts() {
		if r.Status == storepb.Rollout_PAUSED {
			warnings = append(warnings, fmt.Sprintf("%s is paused: %s", r.Id, r.Reason))
		} else if r.Status == storepb.Rollout_DONE && r.MaxParked >= 0 && int64(parked[nameOf(r.To)]) > r.MaxParked && err == nil {
			var p Progress
			if p, err = (&Rollout{r.Id, n}).Progress(ctx); int64(p.Parked)-r.ParkedAccepted > r.MaxParked {
				warnings = append(warnings, fmt.Sprintf("%d instances that %s moved have parked since: mend them, or roll it back", p.Parked, r.Id))
			}
		}
	}
	if err != nil {
		return warnings, err
	}
	for p, err := range n.Repairs(ctx) {
		if over, obstacle := p.Outcome(); err != nil {
			return warnings, err
		} else if over && p.Obstacle != nil {
			warnings = append(warnings, obstacle.Error())
		}
	}
	copying, err := n.copyWarnings(ctx)
	return append(warnings, copying...), err
}

// PromoteOption changes a Promote.
type PromoteOption struct{ percent int }

// Percent sends only a share of new instances, from 0 to 100, to the version, chosen by a hash of their IDs.
// The rest start where they did. Zero ends that.
func Percent(percent int) PromoteOption { return PromoteOption{percent} }

// Promote makes new instances start on a version. Running ones stay where they are until a rollout moves them.
// A process that is new to a store starts on its highest version, and after that only Promote changes it.
func (n *Node) Promote(ctx context.Context, v process.Definition, options ...PromoteOption) error {
	version, err := n.deployed(v)
	if err != nil {
		return err
	}
	percent := 100
	for _, o := range options {
		percent = o.percent
	}
	if percent < 0 || percent > 100 {
		return fault.Invalid.Errorf("a share is 0 to 100 percent, not %d", percent)
	} else if version.Retired() {
		return fault.Invalid.Errorf("%s is retired, and nothing can start on it", version)
	}
	name := n.engine.App.Families[version.Process].Name
	return n.engine.Update(ctx, func(s *catalog.State) (*storepb.Document, error) {
		if err := s.Require(app.VersionPart(version.Version)); err != nil {
			return nil, err
		}
		c := s.Catalog().CloneVT()
		f := c.Families[slices.IndexFunc(c.Families, func(f *storepb.Family) bool { return f.Name == name })]
		switch {
		case percent == 100:
			f.Current, f.Canary, f.CanaryPercent = catalog.Stored(version.Version), nil, 0
		case catalog.Version(f.Current) == version.Version:
			return nil, fault.Conflict.Errorf("%s is the promoted version: give the share to another", version)
		case percent > 0:
			f.Canary, f.CanaryPercent = catalog.Stored(version.Version), uint32(percent)
		case catalog.Version(f.Canary) == version.Version:
			f.Canary, f.CanaryPercent = nil, 0
		}
		return &storepb.Document{Catalog: c}, nil
	})
}

// deployed returns the app's own definition of a version.
func (n *Node) deployed(v process.Definition) (*machine.Version, error) {
	if v == nil {
		return nil, fault.Invalid.Errorf("the version is nil")
	}
	if deployed := n.engine.App.Version(v.Machine().Version); deployed != nil {
		return deployed, nil
	}
	return nil, fault.NotFound.Errorf("%s is not in the app", v.Describe())
}
