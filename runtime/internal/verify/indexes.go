package verify

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/instance"
)

func listName(list keys.List) string {
	return [...]string{keys.Live: "live", keys.Parked: "parked", keys.Ended: "ended"}[list]
}

// filing checks that an instance is in the indexes that its head implies, and counts it.
func (c *checker) filing(s instance.Stored) {
	parked := s.Head.Parking != nil
	switch {
	case parked:
		c.tally(s.Version()).Parked++
		c.listed(s, keys.Live, true, 0)
		c.listed(s, keys.Parked, true, 0)
	case s.Live():
		c.tally(s.Version()).Running++
		c.listed(s, keys.Live, false, 0)
	case s.Head.Phase == storepb.Head_ENDED && !s.Head.Purged:
		c.tally(s.Version()).Ended++
		c.listed(s, keys.Ended, false, s.Head.Ended)
	default:
		return
	}
	c.report.Instances++
}

func (c *checker) tally(v keys.Version) *storepb.Counts {
	if c.filed[v] == nil {
		c.filed[v] = &storepb.Counts{}
	}
	return c.filed[v]
}

func (c *checker) listed(s instance.Stored, list keys.List, parked bool, ended int64) {
	switch row := load[storepb.Listing](c, c.p.Listed(s.Version(), list, s.Head.Started, s.Stream.ID)); {
	case row == nil:
		c.fault(Indexes, "instance %q is missing from the %s index of %s", s.Stream, listName(list), machine.Label(s.Version()))
	case row.Parked != parked || row.Ended != ended:
		c.fault(Indexes, "the %s index and the head of %q disagree on its status", listName(list), s.Stream)
	}
}

// versions returns, in order, the versions that have instances or rows in a table whose keys start with a version.
func (c *checker) versions(all keys.Range) []keys.Version {
	for key := range c.scan(all) {
		fields := all.Rest(key)
		c.tally(keys.Version{Process: fields.Text(), Number: uint32(fields.Number())})
	}
	return slices.SortedFunc(maps.Keys(c.filed), func(a, b keys.Version) int {
		return cmp.Or(cmp.Compare(a.Process, b.Process), cmp.Compare(a.Number, b.Number))
	})
}

// indexes checks that they list no more than the instances that filing has found there.
func (c *checker) indexes() {
	for _, v := range c.versions(table(c.p.Index(keys.Version{}, keys.Live).Lo)) {
		filed := c.filed[v]
		for list, want := range [...]int64{keys.Live: filed.Running + filed.Parked, keys.Parked: filed.Parked, keys.Ended: filed.Ended} {
			if got := c.count(c.p.Index(v, keys.List(list))); got > want {
				c.fault(Indexes, "the %s index of %s lists %d instances, but the heads give %d", listName(keys.List(list)), machine.Label(v), got, want)
			}
		}
	}
}

func (c *checker) counts() {
	for _, v := range c.versions(table(c.p.Counts(keys.Version{}))) {
		got, want := load[storepb.Counts](c, c.p.Counts(v)), c.filed[v]
		if got.GetRunning() != want.Running || got.GetParked() != want.Parked || got.GetEnded() != want.Ended {
			c.fault(Counts, "%s is counted as %d running, %d parked and %d ended, but the heads give %d, %d and %d",
				machine.Label(v), got.GetRunning(), got.GetParked(), got.GetEnded(), want.Running, want.Parked, want.Ended)
		}
	}
}
