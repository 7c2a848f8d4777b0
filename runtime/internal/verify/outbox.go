package verify

import (
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// outbox checks that the parcels for each receiver count on from the last that it acknowledged,
// and that its mark lies among them. A mark below them would lose messages, and one above would drop new ones.
func (c *checker) outbox() {
	var stored int64
	for _, receiver := range c.all {
		to := receiver.Partition()
		acknowledged := load[storepb.Counter](c, c.p.Acknowledged(to)).GetValue()
		last := acknowledged
		for key, parcel := range rows[storepb.Parcel](c, keys.Range{Lo: c.p.Parcel(to, 0), Hi: c.p.Parcel(to, ^uint64(0))}) {
			n := keys.LastNumber(key)
			if n != last+1 {
				c.fault(Outbox, "the parcels for partition %d go from %d to %d", to, last, n)
			} else if parcel.Number != n || parcel.From != uint32(c.p) || parcel.To != uint32(to) {
				c.fault(Outbox, "parcel %d for partition %d is labelled as parcel %d from %d to %d", n, to, parcel.Number, parcel.From, parcel.To)
			}
			last = n
			stored++
		}
		if received := load[storepb.Counter](receiver, to.Received(c.p)).GetValue(); received < acknowledged || received > last {
			c.fault(Outbox, "partition %d has taken %d parcels, but it was sent %d and has acknowledged %d", to, received, last, acknowledged)
		}
	}
	if all := c.count(c.p.Outbox()); all != stored {
		c.fault(Outbox, "%d of the %d parcels cannot be delivered", all-stored, all)
	}
}

func (c *checker) problems() {
	last := load[storepb.Counter](c, c.p.LastProblem()).GetValue()
	for key := range rows[storepb.Problem](c, c.p.Problems()) {
		if n := keys.LastNumber(key); n > last {
			c.fault(Problems, "problem %d is above the last number given out, %d, so a new one would replace it", n, last)
		}
	}
}
