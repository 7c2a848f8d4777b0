package mend

import (
	"bytes"
	"cmp"

	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/turn"
)

// HomeStream is the address of the steps that go to the home partition. It has no records.
const HomeStream = "$repair"

// Resume has the node go on with the open repairs, if the partition that it has just started is the home of any.
func Resume(env *turn.Env) {
	if env.W.Partition() != keys.Home {
		return
	}
	for range env.W.Scan(keys.OpenRepairs(), journal.Ascending) {
		env.Then(env.Repairer.Wake)
		break
	}
}

// Finished reports whether a change is made or refused.
func Finished(c *storepb.Change) bool { return c.GetPhase() >= storepb.Change_MADE }

// home takes one step that changes a repair's own rows.
type home struct {
	env  *turn.Env
	step *storepb.Step
	*storepb.Repair
}

func takeAtHome(env *turn.Env, step *storepb.Step) Outcome {
	h := &home{env, step, journal.Load[storepb.Repair](env.W, keys.Repair(step.Number))}
	if err := h.take(); err != nil {
		return Outcome{Err: err}
	}
	env.W.Put(keys.Repair(h.Number), h.Repair)
	return Outcome{Stepped: &storepb.Stepped{Repair: h.Repair}}
}

func (h *home) take() error {
	switch kind := h.step.Kind; {
	case kind == storepb.Step_BEGIN:
		h.begin()
	case h.Repair == nil:
		return fault.NotFound.Errorf("there is no %s", Name(h.step.Number))
	case kind == storepb.Step_ADD:
		return h.add()
	case kind == storepb.Step_START:
		return h.start()
	case kind == storepb.Step_STOP:
		h.stop()
	case kind == storepb.Step_CLAIM && h.step.Key == h.env.Repairer.Claimant(): // Only this partition's owner runs repairs.
		h.Epoch, h.Obstacle = h.Epoch+1, nil
	case kind == storepb.Step_CLAIM || h.step.Fence != h.Epoch:
		return ErrFenced
	case kind == storepb.Step_SAVE_CHANGE:
		h.saveChange(h.step.Changes[0])
	case kind == storepb.Step_SAVE_REPAIR:
		h.saveRepair(h.step.Repair)
	}
	return nil
}

// begin finds the repair that a key has started. Otherwise it makes a draft, which takes the place of an earlier one.
func (h *home) begin() {
	w, key := h.env.W, keys.RepairKey(h.step.Key)
	if h.Repair = journal.Load[storepb.Repair](w, keys.Repair(journal.Load[storepb.Counter](w, key).GetValue())); h.Repair != nil {
		if h.Digest != nil {
			return
		}
		h.stop()
		w.Put(keys.Repair(h.Number), h.Repair)
	}
	h.Repair = h.step.Repair.CloneVT()
	h.Number, h.Created = 1, h.env.Now
	for last := range w.Scan(keys.Repairs(), journal.Descending) {
		h.Number = keys.LastNumber(last) + 1
		break
	}
	if h.step.Key != "" {
		w.Put(key, &storepb.Counter{Value: h.Number})
	}
}

func (h *home) checkDraft() error {
	if h.Status == storepb.Repair_DISCARDED {
		return fault.Conflict.Errorf("%s was discarded before its request was complete, and has changed nothing", Name(h.Number))
	}
	return nil
}

func (h *home) add() error {
	if h.Status != storepb.Repair_DRAFT {
		return h.checkDraft()
	}
	fresh := map[string]*storepb.Change{}
	for _, c := range h.step.Changes {
		key := keys.Change(h.Number, turn.Stream(c.Streams[0]))
		switch known := cmp.Or(fresh[key], journal.Load[storepb.Change](h.env.W, key)); {
		case known == nil:
			fresh[key] = c
		case !proto.Equal(known, c):
			return fault.Invalid.Errorf("two changes begin with the stream %q: make them one", turn.Stream(c.Streams[0]))
		}
	}
	for key, c := range fresh {
		h.env.W.Insert(key, c)
	}
	h.Changes += uint64(len(fresh))
	return nil
}

func (h *home) start() error {
	switch digest := h.step.Repair.Digest; {
	case h.Status == storepb.Repair_DRAFT:
		h.Status, h.Digest = storepb.Repair_CHANGING, digest
		h.env.W.Put(keys.OpenRepair(h.Number), nil)
		h.env.Then(h.env.Repairer.Wake)
	case h.Digest != nil && !bytes.Equal(h.Digest, digest):
		return fault.KeyReused.Errorf("the idempotency key is that of %s, which has other changes", Name(h.Number))
	}
	return h.checkDraft()
}

func (h *home) stop() {
	switch h.Status {
	case storepb.Repair_DRAFT:
		h.Status, h.Ended = storepb.Repair_DISCARDED, h.env.Now
	case storepb.Repair_CHANGING:
		h.Stopping = true
		h.env.Then(h.env.Repairer.Wake)
	}
}

// saveChange stores how far a change has come, unless a later step has overtaken this one, and counts it.
func (h *home) saveChange(c *storepb.Change) {
	key := keys.Change(h.Number, turn.Stream(c.Streams[0]))
	old := journal.Load[storepb.Change](h.env.W, key)
	if old == nil || Finished(old) || c.Phase < old.Phase || c.Attempt < old.Attempt || len(c.Parts) < len(old.Parts) {
		return
	}
	h.env.W.Put(key, c)
	h.Events += c.Events - old.Events
	switch c.Phase {
	case storepb.Change_MADE:
		h.Made, h.Types, h.Obstacle = h.Made+1, Union(h.Types, c.Types...), nil
	case storepb.Change_REFUSED:
		h.Refused, h.FirstRefusal = h.Refused+1, cmp.Or(h.FirstRefusal, c.Failure)
	}
}

func (h *home) saveRepair(r *storepb.Repair) {
	if r.Status < h.Status || h.Status == storepb.Repair_DONE {
		return
	}
	h.Status, h.Audited, h.Obstacle = r.Status, h.Audited || r.Audited, r.Obstacle
	if h.Status == storepb.Repair_DONE {
		h.Ended = h.env.Now
		h.env.W.Delete(keys.OpenRepair(h.Number))
	}
}
