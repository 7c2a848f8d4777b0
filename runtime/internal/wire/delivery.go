package wire

import (
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
)

// Delivery shows a subscription's event.
func Delivery(d runtime.Delivery) api.Delivery {
	return api.Delivery{Record: Record(d.Record), Previous: uint64(d.Previous), After: d.After}
}
