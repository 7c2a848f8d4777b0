package runtime

import (
	"context"
	"encoding/base64"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/runtime/internal/instance"
)

// Search chooses instances and entities by the beginning of their IDs.
type Search struct {
	// Name is a process or an entity. Empty covers them all.
	Name   string
	Prefix string
	// OnlyInstances leaves out entities.
	OnlyInstances bool
	// Limit and After are as in Query.
	Limit int
	After string
}

// Search returns a page of instances and entities: the shorter IDs first, so that an exact match leads and o-9 precedes o-10.
// An entity's Summary has only its Stream. The cost follows the size of the page, not that of the store.
func (n *Node) Search(ctx context.Context, s Search) (Page, error) {
	names, err := n.searched(s)
	if err != nil {
		return Page{}, err
	}
	if err := n.engine.App.CheckID("prefix", s.Prefix); s.Prefix != "" && err != nil {
		return Page{}, err
	}
	after, limit, err := pageBounds(s.After, s.Limit)
	if err != nil {
		return Page{}, err
	}
	found, err := gather(ctx, n, func(v journal.View) (first []listed) {
		for _, name := range names {
			taken := 0
			for stream := range withPrefix(v, name, s.Prefix, placedID(after)) {
				if place := placeOf(stream); place > after {
					first, taken = append(first, listed{Summary{Stream: stream}, place}), taken+1
				}
				if taken > limit {
					break
				}
			}
		}
		return first
	})
	if err != nil {
		return Page{}, err
	}
	page := pageOf(slices.SortedFunc(slices.Values(slices.Concat(found...)), func(a, b listed) int { return strings.Compare(a.place, b.place) }), limit)
	return page, n.summarize(ctx, page.Instances)
}

// summarize fills in the summaries of those that are instances. Only a page's own heads are decoded, since they hold states.
func (n *Node) summarize(ctx context.Context, page []Summary) error {
	streams := make([]journal.Stream, len(page))
	for i, s := range page {
		streams[i] = s.Stream
	}
	_, err := gather(ctx, n, func(v journal.View) struct{} {
		for i, s := range streams {
			if n.engine.App.Families[s.Name] != nil && n.engine.Store.PartitionOf(s) == v.Partition() {
				stored, _ := instance.Read(v, s)
				page[i] = summaryOf(stored)
			}
		}
		return struct{}{}
	})
	return err
}

// searched returns the names of the streams that a search covers.
func (n *Node) searched(s Search) (names []string, _ error) {
	if !s.OnlyInstances {
		names = slices.Collect(maps.Keys(n.engine.App.Entities))
	}
	for _, f := range n.engine.App.Families {
		names = append(names, f.Name)
	}
	if resolved := n.resolve(journal.Stream{Name: s.Name}).Name; slices.Contains(names, resolved) {
		return []string{resolved}, nil
	} else if s.Name != "" {
		return nil, fault.NotFound.Errorf("there is no process or entity %.200q", s.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// placeOf orders a stream among those of every name and partition: by its ID as keys order that, then by its name.
func placeOf(s journal.Stream) string {
	return strings.TrimPrefix(keys.Home.Head(journal.Stream{ID: s.ID}), keys.Home.Heads("").Lo) + s.Name
}

// placedID returns the ID in a place.
func placedID(place string) string {
	heads := keys.Home.Heads("")
	return heads.Rest(heads.Lo + place).Text()
}

// withPrefix yields the streams of one name whose IDs begin with prefix, from an ID on. Keys sort by the
// length of their IDs first, so the matches form one run for each length, and the scan leaps between those.
func withPrefix(v journal.View, name, prefix, from string) iter.Seq[journal.Stream] {
	p := v.Partition()
	heads := p.Heads(name)
	padded := func(start, filler string, length int) string {
		return p.Head(journal.Stream{Name: name, ID: start + strings.Repeat(filler, length-len(start))})
	}
	// leap returns where the next match may be, after an ID that is none.
	leap := func(id string) string {
		if len(id) >= len(prefix) && id < prefix {
			return padded(prefix, "\x00", len(id))
		}
		return padded("", "\xff", len(id)) + "\x00"
	}
	return func(yield func(journal.Stream) bool) {
		for rest, more := heads.From(p.Head(journal.Stream{Name: name, ID: from})), true; more; {
			more = false
			for key := range v.Scan(rest, journal.Ascending) {
				id := heads.Rest(key).Text()
				if more = !strings.HasPrefix(id, prefix); more {
					rest = rest.From(leap(id))
					break
				} else if !yield(journal.Stream{Name: name, ID: id}) {
					return
				}
			}
		}
	}
}

// pageBounds returns the place after which a page starts, and its size.
func pageBounds(next string, limit int) (after string, size int, _ error) {
	place, err := base64.RawURLEncoding.DecodeString(next)
	switch {
	case err != nil:
		return "", 0, fault.Invalid.Errorf("%.60q is not the Next of a page", next)
	case limit < 0 || limit > MaxListed:
		return "", 0, fault.Invalid.Errorf("a page has 1 to %d instances, not %d", MaxListed, limit)
	case limit == 0:
		limit = 100
	}
	return string(place), limit, nil
}

// pageOf returns the first of some instances in order. Any beyond the limit show that another page follows.
func pageOf(first []listed, limit int) (page Page) {
	for _, in := range first[:min(len(first), limit)] {
		page.Instances = append(page.Instances, in.Summary)
	}
	if len(first) > limit {
		page.Next = base64.RawURLEncoding.EncodeToString([]byte(first[limit-1].place))
	}
	return page
}
