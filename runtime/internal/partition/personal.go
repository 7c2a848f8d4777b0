package partition

import (
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages/storepb"
)

var errSealedUnaware = fault.Unavailable.Errorf("nothing was done: the node sealed a personal value under a key that it did not yet know was destroyed")

// sealedUnaware reports whether a request may have lost a new value to an erasure that was over before it was made.
// Its sender learns of the erasure with the answer.
func (p *Partition) sealedUnaware(r *storepb.Request) bool {
	return r.ErasuresKnown != nil && *r.ErasuresKnown < p.Catalog.Load().Erasures().GetDone() && p.App.Payload(r.Message.Record).HasErased()
}
