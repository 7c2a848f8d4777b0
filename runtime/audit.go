package runtime

import (
	"context"
	"iter"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime/internal/mend"
)

// Audit adds a record to the audit trail, and returns once it is durable. If the record has an ID,
// adding the same record again within Config.RememberKeysFor changes nothing.
func (n *Node) Audit(ctx context.Context, record repair.Audited) error {
	r, err := mend.AuditRequest(&n.engine.App.Host, record)
	if err != nil {
		return err
	}
	_, err = n.post(ctx, r).answer(ctx)
	return err
}

// AuditTrail yields the audit records after a sequence, oldest first. Zero reads them all.
func (n *Node) AuditTrail(ctx context.Context, after journal.Seq) iter.Seq2[repair.AuditEntry, error] {
	return func(yield func(repair.AuditEntry, error) bool) {
		for r, err := range n.Forward(ctx, journal.Stream{Name: repair.AuditStream, ID: repair.AuditID}, after) {
			entry := repair.AuditEntry{Seq: r.Seq, Time: r.Time}
			if err == nil {
				entry.Audited, err = messages.Decode[repair.Audited](r.Encoded)
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}
