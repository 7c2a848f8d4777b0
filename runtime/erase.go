package runtime

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keyring"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/erasure"
)

// ErasureStream is the name of the streams that get a personalpb.PersonalDataErased for each erasure. The ID is the subject.
const ErasureStream = erasure.Stream

// notStated is what the audit trail says for a who or a why that is left out.
const notStated = "not stated"

// EraseRequest asks for an erasure. Only Subject is required.
type EraseRequest struct {
	Subject string
	// Operator goes into the audit trail and the event, which are kept for good.
	repair.Operator
	// IdempotencyKey keeps a repeat from destroying the key of a subject who has come back since.
	IdempotencyKey string
	// Preview changes nothing, and only finds the key.
	Preview bool
}

// Erasure names a key that has been destroyed. It holds no secret.
type Erasure struct {
	Subject string
	// Key is the key's ID. It is empty if the subject had no key, and so nothing to erase.
	Key string
	// Time is set in the list of erasures.
	Time time.Time
}

// Erase destroys a subject's key, and returns once no read on any node can return the subject's personal values.
// They then read as erased, wherever they are stored. The key's bytes leave the disks with the next SweepKeys.
// After ErrUnknownOutcome the erasure may have begun, and then the node finishes it.
func (n *Node) Erase(ctx context.Context, subject string) error {
	_, err := n.EraseWith(ctx, EraseRequest{Subject: subject})
	return err
}

// EraseWith is Erase with who asks and why, or its preview.
func (n *Node) EraseWith(ctx context.Context, r EraseRequest) (Erasure, error) {
	by, done := stated(r.Operator), Erasure{Subject: r.Subject}
	err := cmp.Or(keyring.CheckSubject(r.Subject), by.Check())
	if err == nil && r.IdempotencyKey != "" {
		err = n.engine.App.CheckID("idempotency key", r.IdempotencyKey)
	}
	if err != nil {
		return done, err
	}
	if r.Preview {
		row, err := n.eraser.Row(ctx, r.Subject)
		if row.GetLive() != nil {
			done.Key = erasure.KeyName(row.Live.Id)
		}
		return done, err
	}
	key, found, err := n.eraser.Erase(ctx, &storepb.Erasure{Subject: r.Subject, Who: by.Who, Why: by.Why, IdempotencyKey: r.IdempotencyKey})
	if found {
		done.Key = erasure.KeyName(key)
	}
	return done, err
}

func stated(o repair.Operator) repair.Operator {
	return repair.Operator{Who: cmp.Or(o.Who, notStated), Why: cmp.Or(o.Why, notStated)}
}

// Erasures yields every key that has been destroyed, in no order. Keep the list apart from the backups, for Restore and Import.
func (n *Node) Erasures(ctx context.Context) iter.Seq2[Erasure, error] {
	return func(yield func(Erasure, error) bool) {
		enough := errors.New("enough")
		err := cmp.Or(n.Err(), ctx.Err())
		if err == nil {
			err = n.engine.Keys.Store.Each(ctx, func(row *storepb.SubjectKeys) error {
				for _, d := range row.Destroyed {
					if !yield(Erasure{row.Subject, erasure.KeyName(d.Id), nanos.Optional(d.Time)}, nil) {
						return enough
					}
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, enough) {
			yield(Erasure{}, err)
		}
	}
}

// Check returns an error unless the erasure names a subject and a key.
func (e Erasure) Check() error {
	_, err := e.stored()
	return err
}

func (e Erasure) stored() (*storepb.Erasure, error) {
	id, err := strconv.ParseUint(e.Key, 16, 64)
	if err != nil || len(e.Key) != len(erasure.KeyName(0)) {
		return nil, fault.Invalid.Errorf("the key of an erasure is 16 hexadecimal digits, not %.40q", e.Key)
	}
	stored := &storepb.Erasure{Subject: e.Subject, Key: id, Who: "baton", Why: "it was erased after the backup or the export was made"}
	if !e.Time.IsZero() {
		stored.Time = nanos.Of(e.Time)
	}
	return stored, keyring.CheckSubject(e.Subject)
}

func storedErasures(list []Erasure) (stored []*storepb.Erasure, err error) {
	stored = make([]*storepb.Erasure, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		stored[i], err = list[i].stored()
	}
	return stored, err
}

// SweepKeys copies the live keys to a fresh store and removes the old one whole, with what it has kept of
// the keys that were destroyed before. The node goes on meanwhile. It also sweeps unasked: see Config.SweepKeysAfter.
func (n *Node) SweepKeys(ctx context.Context, by repair.Operator) error {
	if by = stated(by); by.Check() != nil {
		return by.Check()
	}
	return n.eraser.Sweep(ctx, by)
}

// KeyStatus is where erasures and sweeps stand.
type KeyStatus struct {
	// Erased counts the erasures that are done, and Erasing those that are under way.
	Erased, Erasing int
	// Unswept counts the destroyed keys whose bytes may still be on a disk. A sweep would remove these.
	Unswept int
	// SweepDue is when the node will sweep unasked, and LastSweep when a sweep last ended. Each may be zero.
	SweepDue, LastSweep time.Time
	// Sweeping is set while a sweep is under way. Copied counts its rows so far, on the node that runs it.
	Sweeping bool
	Copied   int
}

// KeyStatus returns where erasures and sweeps stand, as far as this node has heard.
func (n *Node) KeyStatus() KeyStatus {
	e := n.engine.Catalog.Load().Erasures()
	s := KeyStatus{
		Erased: int(e.GetDone()), Erasing: len(e.GetOpen()), Unswept: int(e.GetDone() - e.GetSwept()),
		LastSweep: nanos.Optional(e.GetSweptAt()), Sweeping: e.GetSweep() != nil, Copied: n.eraser.Copied(),
	}
	if s.Unswept > 0 {
		s.SweepDue = nanos.Time(erasure.Due(e, n.eraser.SweepAfter))
	}
	return s
}

// Reveal makes plain the personal values in JSON that the node has returned, such as a state or a record's data,
// where they are sealed. An erased one becomes null.
func (n *Node) Reveal(ctx context.Context, text []byte) ([]byte, error) {
	if !messages.HasSealed(text) {
		return text, nil
	}
	return n.contextWithin(ctx).Reveal(text)
}

// Mask is Reveal with "[personal]" for each value, and "[erased]" for one that is erased.
func (n *Node) Mask(ctx context.Context, text []byte) ([]byte, error) {
	if !messages.HasSealed(text) {
		return text, nil
	}
	return n.contextWithin(ctx).Mask(text)
}

func (n *Node) contextWithin(ctx context.Context) *messages.Context {
	return n.Context().WithKeys(n.engine.Keys.With(keyring.Within(ctx)))
}

// keepsKeys reports whether the key store is the node's own, and not a cluster's.
func (n *Node) keepsKeys() bool {
	_, local := n.engine.Keys.Store.(*journal.LocalKeys)
	return local
}

// fetchKeys gets a cluster's keys for the inputs at once, and within the caller's deadline, so that encoding finds them at hand.
func (n *Node) fetchKeys(ctx context.Context, inputs ...Input) error {
	if n.keepsKeys() {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(64)
	for _, in := range inputs {
		if n.Context().MayHoldPersonal(in.message) {
			group.Go(func() error {
				if _, err := n.contextWithin(ctx).Encode(in.message); errors.Is(err, fault.KeysAway) {
					return err
				}
				return nil // Any other error comes again, as its input's own.
			})
		}
	}
	return group.Wait()
}
