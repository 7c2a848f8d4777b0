// Package mend is what a partition does for a repair: it keeps the repair's rows, and changes a stream as a step says.
// Every step can be taken twice with the effect of once. Package repairer decides which comes next.
package mend

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// AuditRequest returns the request that adds a record to the audit trail.
func AuditRequest(host *machine.Host, record repair.Audited) (*storepb.Request, error) {
	if err := cmp.Or(record.Check(), messages.CheckName(record.Operation)); err != nil {
		return nil, err
	}
	e, err := host.Encode(record)
	r := &storepb.Request{Message: &storepb.Message{
		Kind: storepb.Message_PUBLISH, To: &storepb.Stream{Name: repair.AuditStream, Id: repair.AuditID},
		Record: journal.NewRecord(storepb.Record_EVENT, e),
	}}
	if record.ID != "" {
		hash := sha256.Sum256(e.Data)
		r.IdempotencyKey = hex.EncodeToString(hash[:16])
	}
	return r, err
}
