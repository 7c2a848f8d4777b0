package runtime

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/claims"
	"github.com/baton/baton/runtime/internal/instance"
	"github.com/baton/baton/runtime/internal/rollout"
	"github.com/baton/baton/runtime/internal/turn"
	"github.com/baton/baton/takeover"
)

// previewed is a result whose new claims have yet to be checked, in their own partitions.
type previewed struct {
	takeover.Result
	claims []machine.Item
	// refused is the result if one is taken, less its reason.
	refused takeover.Result
}

// Preview yields what a rollout with these options would do with each instance, on live data. It runs the same
// handoff, adopt included, with the commit left out, and so changes nothing. takeover.Summarize counts the results.
func (n *Node) Preview(ctx context.Context, plan takeover.Definition, o takeover.Options) iter.Seq2[takeover.Result, error] {
	r, err := n.newRollout(plan, o)
	if err != nil {
		return failed[takeover.Result](err)
	}
	return func(yield func(takeover.Result, error) bool) {
		claimed := map[machine.Item]string{} // By earlier results, which a rollout would have moved by then.
		for p, err := range everyPartition(n, func(p keys.Partition) iter.Seq2[previewed, error] { return n.previewPartition(ctx, p, r) }) {
			if err == nil {
				err = n.checkClaims(ctx, r.Family, &p, claimed)
			}
			if !yield(p.Result, err) || err != nil {
				return
			}
		}
	}
}

func (n *Node) previewPartition(ctx context.Context, p keys.Partition, r *storepb.Rollout) iter.Seq2[previewed, error] {
	cursor := ""
	return paged(ctx, n, p, func(v journal.View, add func(previewed, int) bool) {
		for at, id := range rollout.Candidates(v, n.Partitions(), r, cursor) {
			if id == "" {
				continue
			}
			stored, _ := instance.Read(v, journal.Stream{Name: r.Family, ID: id})
			if result := n.preview(stored, r); !add(result, len(result.Before)+len(result.After)) {
				cursor = at + "\x00"
				return
			}
		}
	})
}

func (n *Node) preview(stored instance.Stored, r *storepb.Rollout) (p previewed) {
	p.ID, p.Before, p.Held = stored.Stream.ID, n.stateJSON(stored.Version(), stored.Head.State), int(stored.Head.InboxRows)
	h, err := stored.Prepare(n.engine.Node, r, nanos.Of(n.Now()))
	if err != nil {
		p.Reason = fault.Text(err)
		carry(&p.Result, stored.Set())
		return p
	}
	if p.claims = h.Claims(); len(p.claims) > 0 {
		p.refused = p.Result
		carry(&p.refused, stored.Set())
	}
	p.After = n.stateJSON(catalog.Version(r.To), h.State)
	carry(&p.Result, h.Pending)
	for _, output := range h.Outputs {
		record := journal.Turn{Turn: &storepb.Turn{Records: []*storepb.Record{output}}, Last: 1}.Record(0)
		p.Outputs = append(p.Outputs, journal.Record{
			Encoded: n.engine.App.Context.Bind(record.Encoded), Kind: record.Kind, Name: record.Name, Former: record.Former, Tag: record.Tag, Due: record.Due, Err: record.Err,
		})
	}
	return p
}

func carry(r *takeover.Result, pending *machine.Set) {
	lists := map[storepb.Pending_Kind]*[]takeover.Carried{storepb.Pending_TIMER: &r.Timers, storepb.Pending_CALL: &r.Calls, storepb.Pending_CLAIM: &r.Claims}
	for _, item := range pending.Items() {
		carried := takeover.Carried{Name: item.Name, Tag: item.Tag}
		if entry, _ := pending.Lookup(item); item.Kind == storepb.Pending_TIMER {
			carried.Due = nanos.Time(entry.Due)
		}
		*lists[item.Kind] = append(*lists[item.Kind], carried)
	}
}

func (n *Node) checkClaims(ctx context.Context, family string, p *previewed, claimed map[machine.Item]string) error {
	for _, claim := range p.claims {
		owner, err := n.liveOwner(ctx, family, claim)
		if owner = cmp.Or(owner, claimed[claim]); err != nil || owner != "" && owner != p.ID {
			p.Result = p.refused
			p.Reason = claims.Taken(claim.Name, claim.Tag, owner).Error()
			return err
		}
	}
	for _, claim := range p.claims {
		claimed[claim] = p.ID
	}
	return nil
}

// liveOwner returns the instance that has a value of a key and still needs it, or "".
func (n *Node) liveOwner(ctx context.Context, family string, claim machine.Item) (owner string, err error) {
	key := turn.KeyStream(family, claim.Name, claim.Tag)
	err = n.engine.Read(ctx, n.engine.Store.PartitionOf(key), func(v journal.View) error {
		owner = journal.Load[storepb.Head](v, v.Partition().Head(key)).GetOwnership().GetOwner()
		return nil
	})
	if err != nil || owner == "" {
		return "", err
	}
	err = n.readInstance(ctx, journal.Stream{Name: family, ID: owner}, func(stored instance.Stored) error {
		if stored.Find(claim) == nil {
			return ErrNotFound
		}
		return nil
	})
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return owner, err
}
