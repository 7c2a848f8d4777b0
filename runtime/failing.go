package runtime

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/calls"
	"github.com/baton/baton/runtime/internal/instance"
	"github.com/baton/baton/runtime/internal/turn"
)

// failingSample bounds the waiting attempts of each call that Causes reads.
const failingSample = 256

// FailingCall is a call whose attempts fail in one process. It is no problem yet, since they are still retried.
type FailingCall struct {
	Process, Call string
	// Count is how many wait for their next attempt. Cut is set if there may be more.
	Count int
	Cut   bool
	// Attempts is the most that one has had, and LastError is that one's.
	Attempts  int
	LastError string
	// IDs names up to MaxExamples of the instances, those with the most attempts first.
	IDs []string
}

// failingIn returns each waiting call of one partition that has failed, as a FailingCall of its own.
func (n *Node) failingIn(v journal.View) (found []FailingCall) {
	for _, waiting := range calls.Waiting(v) {
		first, left := len(found), n.share(failingSample)
		for _, m := range waiting {
			if left--; left < 0 {
				if len(found) > first {
					found[first].Cut = true
				}
				break
			}
			item := machine.Item{Kind: storepb.Pending_CALL, Name: m.Record.GetName(), Tag: m.Record.GetTag()}
			if m.Record.GetKind() == storepb.Record_CALL_FIRED {
				item.Kind = storepb.Pending_FIRED_CALL
			}
			stored, _ := instance.Read(v, turn.Stream(m.To))
			if p := stored.Find(item); p.GetLastError() != "" {
				found = append(found, FailingCall{
					Process: stored.Stream.Name, Call: p.Name, Count: 1, Attempts: int(p.Attempts), LastError: p.LastError, IDs: []string{stored.Stream.ID},
				})
			}
		}
	}
	return found
}

// mergeFailing joins those of one process and call.
func mergeFailing(all []FailingCall) (merged []FailingCall) {
	slices.SortFunc(all, func(a, b FailingCall) int {
		return cmp.Or(cmp.Compare(a.Process, b.Process), cmp.Compare(a.Call, b.Call), cmp.Compare(b.Attempts, a.Attempts), cmp.Compare(a.IDs[0], b.IDs[0]))
	})
	for _, f := range all {
		if len(merged) == 0 || merged[len(merged)-1].Process != f.Process || merged[len(merged)-1].Call != f.Call {
			merged = append(merged, f)
			continue
		}
		m := &merged[len(merged)-1]
		if m.Count, m.Cut = m.Count+1, m.Cut || f.Cut; len(m.IDs) < MaxExamples && !slices.Contains(m.IDs, f.IDs[0]) {
			m.IDs = append(m.IDs, f.IDs[0])
		}
	}
	return merged
}
