package runtime

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/project"
)

// served is the rows that a version serves.
type served struct {
	def        *machine.Projection
	generation uint64
}

// serving finds the rows of a version or, with zero, of the one that the name points to.
func (n *Node) serving(name string, version int) (served, error) {
	v, err := projectionVersion(n.engine.Catalog.Load().Catalog(), name, version)
	if err != nil {
		return served{}, err
	}
	id := app.ProjectionName{Name: name, Number: v.Number}
	switch def := n.engine.App.Projections[id]; {
	case catalog.Retired(v):
		return served{}, fault.NotFound.Errorf("%s is retired: rebuild it to have its rows again", id)
	case def == nil && len(n.engine.Catalog.Load().Catalog().Builds) > 0:
		return served{}, fault.Unavailable.Errorf("this node's build lacks %s: ask another node", id)
	case def == nil:
		return served{}, fault.NotFound.Errorf("this build lacks %s", id)
	case v.Serving != nil:
		return served{def, v.Serving.Number}, nil
	case v.Building.Stoppage != nil:
		return served{}, project.Halted(n.engine.Catalog.Load(), catalog.Fed{Generation: v.Building, Name: id})
	}
	return served{}, fault.Building.Errorf("%s is still being built: try again", id)
}

// withRows runs read once the rows have the events of the receipts. If a rebuild or a switch takes the rows
// away meanwhile, it runs read again on those that replace them.
func (n *Node) withRows(ctx context.Context, name string, version int, after []journal.Receipt, read func(served) error) error {
	var sources []keys.Partition
	written := map[keys.Partition][]*storepb.Projecting_Event{}
	for _, r := range after {
		s := n.resolve(r.Stream)
		p := n.engine.Store.PartitionOf(s)
		if written[p] == nil {
			sources = append(sources, p)
		}
		written[p] = append(written[p], &storepb.Projecting_Event{Name: strings.ToValidUTF8(s.Name, "?"), Id: strings.ToValidUTF8(s.ID, "?"), Seq: uint64(r.Seq)})
	}
	for {
		state := n.engine.Catalog.Load()
		rows, err := n.serving(name, version)
		if err == nil {
			_, _, err = n.project(ctx, storepb.Projecting_AWAIT, rows.generation, sources, written)
		}
		if err == nil {
			err = read(rows)
		}
		if !errors.Is(err, project.ErrReplaced) {
			return err
		}
		if err := n.engine.Until(ctx, func(s *catalog.State) bool { return s != state }); err != nil {
			return err
		}
	}
}

// project asks some partitions about a generation, all at once. Such a request changes nothing.
func (n *Node) project(ctx context.Context, kind storepb.Projecting_Kind, generation uint64, partitions []keys.Partition,
	written map[keys.Partition][]*storepb.Projecting_Event,
) (done, total uint64, err error) {
	asked := make([]sent, len(partitions))
	for i, p := range partitions {
		asked[i].ticket, asked[i].err = n.engine.Start(ctx, p, &storepb.Request{Projecting: &storepb.Projecting{Kind: kind, Generation: generation, Events: written[p]}})
	}
	for _, s := range asked {
		a, failure := s.answer(ctx)
		if err == nil {
			err = failure
		}
		done, total = done+a.GetProjected().GetDone(), total+a.GetProjected().GetTotal()
	}
	return done, total, err
}

func (n *Node) stored(s served, key string, row *storepb.ProjectedRow) projection.Stored {
	return projection.Stored{Key: key, Version: int(s.def.Number), Encoded: n.Context().Bind(messages.Encoded{Codec: s.def.Row.Codec, Data: row.Data})}
}

// replaced fails a view in which a generation's rows are being deleted.
func (s served) replaced(v journal.View) {
	if journal.Load[storepb.Cursor](v, v.Partition().Cursor(s.generation)).GetDropping() {
		v.Fail(project.ErrReplaced)
	}
}

// Row returns a row of a projection, for code that does not know its type. projection.View.Get returns it typed.
// Version zero is the one that the name points to. Row first waits until the version has folded the events of the receipts.
func (n *Node) Row(ctx context.Context, name string, version int, key string, after ...journal.Receipt) (row projection.Stored, err error) {
	if err := n.engine.App.CheckID("row's key", key); err != nil {
		return row, err
	}
	p := keys.PartitionOf(key, n.Partitions())
	err = n.withRows(ctx, name, version, after, func(s served) error {
		return n.engine.Read(ctx, p, func(v journal.View) error {
			found := journal.Load[storepb.ProjectedRow](v, p.Row(s.generation, key))
			if found == nil {
				s.replaced(v)
				return fault.NotFound.Errorf("projection %s has no row %q", s.def, key)
			}
			row = n.stored(s, key, found)
			return nil
		})
	})
	return row, err
}

// Rows is Row for a scan, in the order of the keys. All its rows are of one version.
func (n *Node) Rows(ctx context.Context, name string, version int, q projection.Query, after ...journal.Receipt) iter.Seq2[projection.Stored, error] {
	return func(yield func(projection.Stored, error) bool) {
		rest, yielded := q, 0
		err := n.withRows(ctx, name, version, after, func(s served) error {
			if yielded != 0 && yielded != int(s.def.Number) {
				return fault.TryAgain.Errorf("projection %s %d was retired during the scan: scan again", name, yielded)
			}
			for row, err := range n.merged(ctx, s, rest) {
				if err != nil || !yield(row, nil) {
					return err
				}
				rest.After, yielded = row.Key, row.Version
			}
			return nil
		})
		if err != nil {
			yield(projection.Stored{}, err)
		}
	}
}

// merged yields the rows of all partitions in one order.
func (n *Node) merged(ctx context.Context, s served, q projection.Query) iter.Seq2[projection.Stored, error] {
	type head struct {
		row  projection.Stored
		next func() (projection.Stored, error, bool)
	}
	return func(yield func(projection.Stored, error) bool) {
		var heads []head // The lowest key is last.
		advance := func(h head) bool {
			row, err, ok := h.next()
			if err != nil {
				yield(row, err)
			} else if ok {
				at, _ := slices.BinarySearchFunc(heads, row.Key, func(h head, key string) int { return strings.Compare(key, h.row.Key) })
				heads = slices.Insert(heads, at, head{row, h.next})
			}
			return err == nil
		}
		for _, p := range n.engine.Store.AllPartitions() {
			next, stop := iter.Pull2(n.rowsOf(ctx, p, s, q))
			defer stop()
			if !advance(head{next: next}) {
				return
			}
		}
		for len(heads) > 0 {
			lowest := heads[len(heads)-1]
			if heads = heads[:len(heads)-1]; !yield(lowest.row, nil) || !advance(lowest) {
				return
			}
		}
	}
}

func (n *Node) rowsOf(ctx context.Context, p keys.Partition, s served, q projection.Query) iter.Seq2[projection.Stored, error] {
	start := len(p.Row(s.generation, ""))
	rest := p.Rows(s.generation, q.Prefix).After(p.Row(s.generation, q.After))
	return paged(ctx, n, p, func(v journal.View, add func(projection.Stored, int) bool) {
		s.replaced(v)
		for key, row := range journal.Rows[storepb.ProjectedRow](v, rest, journal.Ascending) {
			if rest = rest.After(key); !add(n.stored(s, key[start:], row), len(row.Data)) {
				return
			}
		}
	})
}
