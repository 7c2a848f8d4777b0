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

// Search returns a page of instances and entities: by name, then the shorter IDs first, so that o-9 precedes o-10.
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
			for stream := range withPrefix(v, name, s.Prefix, after) {
				if first = append(first, listed{n.match(v, stream), placeOf(stream)}); len(first) > limit {
					return first
				}
			}
		}
		return first
	})
	all := slices.SortedFunc(slices.Values(slices.Concat(found...)), func(a, b listed) int { return strings.Compare(a.place, b.place) })
	return pageOf(all, limit), err
}

// searched returns the names of the streams that a search covers, in the order of their keys.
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
	slices.SortFunc(names, func(a, b string) int {
		return strings.Compare(placeOf(journal.Stream{Name: a}), placeOf(journal.Stream{Name: b}))
	})
	return slices.Compact(names), nil
}

func (n *Node) match(v journal.View, s journal.Stream) Summary {
	if n.engine.App.Families[s.Name] == nil {
		return Summary{Stream: s}
	}
	stored, _ := instance.Read(v, s)
	return summaryOf(stored)
}

// placeOf returns the part of a head's key that orders it among those of every partition.
func placeOf(s journal.Stream) string {
	return strings.TrimPrefix(keys.Home.Head(s), keys.Home.AllHeads().Lo)
}

// withPrefix yields the streams of one name whose IDs begin with prefix, after a place. Keys sort by the
// length of their IDs first, so the matches form one run for each length, and the scan leaps between those.
func withPrefix(v journal.View, name, prefix, after string) iter.Seq[journal.Stream] {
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
		for rest, more := heads.After(p.AllHeads().Lo+after), true; more; {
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
