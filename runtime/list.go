package runtime

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
)

// Query chooses instances. A zero field does not narrow the choice.
type Query struct {
	// Process covers its whole family, unless Version is set.
	Process string
	Version int
	Status  Status
	// StartedAfter and StartedBefore choose by age. Both leave out the time itself.
	StartedAfter, StartedBefore time.Time

	// NewestFirst reverses the order.
	NewestFirst bool
	// Limit is the size of a page: 100 by default, and at most MaxListed.
	Limit int
	// After is the Next of the page before.
	After string
}

// Page is one page of instances.
type Page struct {
	Instances []Summary
	// Next continues the listing, as Query.After. It is empty on the last page.
	Next string
}

// source is one index of one version.
type source struct {
	family  string
	version keys.Version
	list    keys.List
}

func (n *Node) sources(q Query) ([]source, error) {
	lists, known := map[Status][]keys.List{"": {keys.Live, keys.Ended}, Running: {keys.Live}, Parked: {keys.Parked}, Ended: {keys.Ended}}[q.Status]
	switch {
	case !known:
		return nil, fault.Invalid.Errorf("instances are listed as running, parked or ended, not %q", q.Status)
	case q.Version != 0 && q.Process == "":
		return nil, fault.Invalid.Errorf("a query that names a version must name its process")
	}
	var sources []source
	for _, f := range n.engine.Catalog.Load().Catalog().GetFamilies() {
		for _, d := range f.Versions {
			v := catalog.Version(d.Version)
			inFamily := q.Process == "" || n.resolve(journal.Stream{Name: q.Process}).Name == f.Name
			if q.Version == 0 && inFamily || v.Process == q.Process && int(v.Number) == q.Version {
				for _, list := range lists {
					sources = append(sources, source{f.Name, v, list})
				}
			}
		}
	}
	if len(sources) == 0 && q.Version != 0 {
		return nil, fault.NotFound.Errorf("the store has no process %q with a version %d", q.Process, q.Version)
	} else if len(sources) == 0 && q.Process != "" {
		return nil, fault.NotFound.Errorf("there is no process %q", q.Process)
	}
	return sources, nil
}

// listed is an instance with its place in the order of a listing: start time, ID, then family.
type listed struct {
	Summary
	place string
}

// compare orders two places as the query lists them.
func (q Query) compare(a, b string) int {
	if q.NewestFirst {
		a, b = b, a
	}
	return cmp.Compare(a, b)
}

// size returns how many of a source's instances in one partition have a status, or with "", any. It takes no scan.
func (s source) size(v journal.View, status Status) int {
	c := journal.Load[storepb.Counts](v, v.Partition().Counts(s.version))
	size := [...]int64{keys.Live: c.GetRunning(), keys.Parked: c.GetParked(), keys.Ended: c.GetEnded()}[s.list]
	if s.list == keys.Live && status == "" {
		size += c.GetParked()
	}
	return int(size)
}

// scan yields the instances of a source that a query chooses, from a place on.
func (s source) scan(v journal.View, q Query, from string) iter.Seq[listed] {
	p := v.Partition()
	index := p.Index(s.version, s.list)
	r := index
	if !q.StartedAfter.IsZero() {
		r = r.From(p.Listed(s.version, s.list, nanos.Of(q.StartedAfter.Add(1)), ""))
	}
	if !q.StartedBefore.IsZero() {
		r = r.Before(p.Listed(s.version, s.list, nanos.Of(q.StartedBefore), ""))
	}
	if fields := index.Rest(index.Lo + from); from != "" && q.NewestFirst {
		r = r.Before(p.Listed(s.version, s.list, fields.Time(), fields.Text()) + "\x00")
	} else if from != "" {
		r = r.From(p.Listed(s.version, s.list, fields.Time(), fields.Text()))
	}
	return func(yield func(listed) bool) {
		if s.size(v, q.Status) == 0 { // An index that a rollout has emptied is slow to scan until it is compacted.
			return
		}
		for key, row := range journal.Rows[storepb.Listing](v, r, journal.Order(q.NewestFirst)) {
			fields := index.Rest(key)
			in := Summary{Process: s.version.Process, Version: int(s.version.Number), Status: Running, Started: nanos.Time(fields.Time())}
			in.Stream = journal.Stream{Name: s.family, ID: fields.Text()}
			if row.Parked {
				in.Status = Parked
			} else if s.list == keys.Ended {
				in.Status, in.Ended = Ended, nanos.Time(row.Ended)
			}
			place := key[len(index.Lo):] + s.family
			if (from == "" || q.compare(place, from) > 0) && (q.Status == "" || q.Status == in.Status) && !yield(listed{in, place}) {
				return
			}
		}
	}
}

// List returns a page of the instances that a query chooses, from the indexes. The oldest come first, unless the query says otherwise.
func (n *Node) List(ctx context.Context, q Query) (Page, error) {
	sources, err := n.sources(q)
	if err != nil {
		return Page{}, err
	}
	after, limit, err := pageBounds(q.After, q.Limit)
	if err != nil {
		return Page{}, err
	}
	var first []listed // One more than the page, to tell whether another follows.
	// IDs are spread evenly, so a partition's share and a margin are nearly always enough.
	for each, more := n.share(limit+limit/4)+16, true; more && len(first) <= limit; each *= 2 {
		var run []listed
		if run, more, err = n.listedAfter(ctx, sources, q, after, each); err != nil {
			return Page{}, err
		} else if more {
			after = run[len(run)-1].place
		}
		first = append(first, run...)
	}
	return pageOf(first, limit), nil
}

// listedAfter reads so many instances from each index, and returns those before which none is unread.
func (n *Node) listedAfter(ctx context.Context, sources []source, q Query, after string, each int) (run []listed, more bool, _ error) {
	type head struct {
		read []listed
		// cuts is the last place of each index that may have more.
		cuts []string
	}
	heads, err := gather(ctx, n, func(v journal.View) (h head) {
		for _, s := range sources {
			left := each
			for in := range s.scan(v, q, after) {
				if h.read, left = append(h.read, in), left-1; left == 0 {
					h.cuts = append(h.cuts, in.place)
					break
				}
			}
		}
		return h
	})
	var cuts []string
	for _, h := range heads {
		run, cuts = append(run, h.read...), append(cuts, h.cuts...)
	}
	if more = len(cuts) > 0; more {
		cut := slices.MinFunc(cuts, q.compare)
		run = slices.DeleteFunc(run, func(in listed) bool { return q.compare(in.place, cut) > 0 })
	}
	slices.SortFunc(run, func(a, b listed) int { return q.compare(a.place, b.place) })
	return run, more, err
}

// Instances yields every instance that a query chooses, page after page.
func (n *Node) Instances(ctx context.Context, q Query) iter.Seq2[Summary, error] {
	return func(yield func(Summary, error) bool) {
		q := q
		for q.Limit = cmp.Or(q.Limit, MaxListed); ; {
			page, err := n.List(ctx, q)
			if err != nil {
				yield(Summary{}, err)
				return
			}
			for _, in := range page.Instances {
				if !yield(in, nil) {
					return
				}
			}
			if q.After = page.Next; page.Next == "" {
				return
			}
		}
	}
}

// Count returns how many instances a query chooses. Unless it chooses by age, that takes no scan.
func (n *Node) Count(ctx context.Context, q Query) (count int, err error) {
	sources, err := n.sources(q)
	if err != nil {
		return 0, err
	}
	counts, err := gather(ctx, n, func(v journal.View) (count int) {
		for _, s := range sources {
			if !q.StartedAfter.IsZero() || !q.StartedBefore.IsZero() {
				for range s.scan(v, q, "") {
					count++
				}
				continue
			}
			count += s.size(v, q.Status)
		}
		return count
	})
	for _, some := range counts {
		count += some
	}
	return count, err
}
