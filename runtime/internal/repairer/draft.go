package repairer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// draft stores a request's changes as they come. None is made until the last is stored.
type draft struct {
	*Repairer
	request repair.Request
	// stored is nil until the first changes are.
	stored *storepb.Repair
	kind   storepb.Repair_Kind
	page   []*storepb.Change
	bytes  int
	digest hash.Hash
}

// Begin stores a repair, and returns it once it will run whatever becomes of this node.
func (r *Repairer) Begin(ctx context.Context, request repair.Request, changes repair.Changes) (*storepb.Repair, error) {
	if err := request.Check(); err != nil {
		return nil, err
	} else if key := request.IdempotencyKey; key != "" {
		if err := r.Engine.App.CheckID("idempotency key", key); err != nil {
			return nil, err
		}
	}
	d := &draft{Repairer: r, request: request, digest: sha256.New()}
	if err := d.gather(ctx, changes); err != nil {
		if d.stored != nil && d.stored.Digest == nil {
			_, _ = r.Home(ctx, &storepb.Step{Kind: storepb.Step_STOP, Number: d.stored.Number}) // A draft that stays does no harm.
		}
		return nil, err
	}
	return r.Home(ctx, &storepb.Step{Kind: storepb.Step_START, Number: d.stored.Number, Repair: &storepb.Repair{Digest: d.digest.Sum(nil)}})
}

// Home has the home partition take a caller's step.
func (r *Repairer) Home(ctx context.Context, step *storepb.Step) (*storepb.Repair, error) {
	p, request := Request(r.Engine, journal.Stream{}, step)
	a, err := r.Engine.Do(ctx, p, request)
	return a.GetStepped().GetRepair(), err
}

func (d *draft) gather(ctx context.Context, changes repair.Changes) error {
	n := 0
	for change, err := range changes {
		if n++; err == nil {
			if err = d.add(change, n == 1); err != nil {
				err = fmt.Errorf("change %d: %w", n, err)
			}
		}
		if err == nil && (len(d.page) == pageRows || d.bytes >= pageBytes) {
			err = d.flush(ctx)
		}
		if err != nil {
			return err
		}
	}
	if n == 0 {
		return fault.NotFound.Errorf("there is nothing to repair: the list of changes is empty")
	}
	return d.flush(ctx)
}

func (d *draft) add(change repair.Change, first bool) error {
	c, kind, err := Store(d.Engine, change)
	switch {
	case err != nil:
		return err
	case !first && kind != d.kind:
		return fault.Invalid.Errorf("the changes of one repair are all corrections, all replacements or all closings")
	case first && kind == storepb.Repair_CLOSE:
		err = d.Archives.Prepare()
	}
	d.kind, d.page, d.bytes = kind, append(d.page, c), d.bytes+c.SizeVT()
	return cmp.Or(err, d.sum(c))
}

// sum leaves out events with personal data, whose stored form differs each time.
func (d *draft) sum(c *storepb.Change) error {
	c = c.CloneVT()
	for _, fix := range c.Fixes {
		if messages.HasSealed(fix.Event.GetData()) {
			fix.Event.Data = nil
		}
	}
	text, err := c.MarshalVT()
	fmt.Fprintln(d.digest, d.kind, len(text))
	d.digest.Write(text)
	return err
}

func (d *draft) flush(ctx context.Context) (err error) {
	if len(d.page) == 0 {
		return nil
	}
	if d.stored == nil {
		r := d.request
		d.stored, err = d.Home(ctx, &storepb.Step{Kind: storepb.Step_BEGIN, Key: r.IdempotencyKey, Repair: &storepb.Repair{
			Kind: d.kind, Who: r.Who, Why: r.Why, AcceptLoss: r.AcceptLoss, First: d.page[0].Streams[0],
		}})
	}
	if err == nil {
		_, err = d.Home(ctx, &storepb.Step{Kind: storepb.Step_ADD, Number: d.stored.Number, Changes: d.page})
	}
	d.page, d.bytes = nil, 0
	return err
}
