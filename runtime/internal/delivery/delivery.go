// Package delivery carries messages between partitions, once and in order.
//
// A turn stores what it sends in the batch that it commits in. Parcels are numbered for each pair of partitions.
// The receiver advances its mark in the batch that takes the parcel, drops repeats, and reports gaps.
package delivery

import (
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// parcelMessages bounds a parcel, since its receiver takes it in one batch.
const parcelMessages = 128

// Transport moves parcels and acknowledgements. It may lose, repeat or reorder them.
// It does not block, and what it is given then belongs to the receiver.
type Transport interface {
	Carry(*storepb.Parcel)
	Acknowledge(Ack)
}

// Ack tells the sender of parcels how many the receiver has durably taken.
type Ack struct {
	Sender, Receiver keys.Partition
	Number           uint64
	// Gap asks for the parcels after Number again.
	Gap bool
}

// Post is one partition's outbox, and its marks for what it has received.
type Post struct {
	w     *journal.Writer
	peers []peer
	// unacknowledged is the bytes in the outbox.
	unacknowledged int
}

type peer struct {
	acknowledged uint64
	sizes        []int // Of the stored parcels after that number.
	open         []*storepb.Message
	received     uint64
	// waitingAt is one more than the acknowledged number at the last look, if parcels were waiting then.
	waitingAt uint64
}

// Open reads a partition's outbox and marks.
func Open(w *journal.Writer, partitions int) *Post {
	o, self := &Post{w: w, peers: make([]peer, partitions)}, w.Partition()
	for i := range o.peers {
		o.peers[i].acknowledged = journal.Load[storepb.Counter](w, self.Acknowledged(keys.Partition(i))).GetValue()
		o.peers[i].received = journal.Load[storepb.Counter](w, self.Received(keys.Partition(i))).GetValue()
	}
	for _, parcel := range journal.Rows[storepb.Parcel](w, self.Outbox(), journal.Ascending) {
		o.stored(parcel)
	}
	return o
}

func (o *Post) stored(parcel *storepb.Parcel) {
	to, size := &o.peers[parcel.To], parcel.SizeVT()
	to.sizes = append(to.sizes, size)
	o.unacknowledged += size
}

// Send adds a message to the open batch.
func (o *Post) Send(to keys.Partition, m *storepb.Message) {
	o.peers[to].open = append(o.peers[to].open, m)
}

// Clear reports whether the partition has taken every message that it has sent to itself.
func (o *Post) Clear() bool {
	self := &o.peers[o.w.Partition()]
	return len(self.open) == 0 && self.received == self.acknowledged+uint64(len(self.sizes))
}

// Backlog returns the bytes that receivers have not acknowledged.
func (o *Post) Backlog() int { return o.unacknowledged }

// Seal stores the open batch's messages as parcels, which the caller carries once that batch is durable.
func (o *Post) Seal() (parcels []*storepb.Parcel) {
	self := o.w.Partition()
	for i := range o.peers {
		to := &o.peers[i]
		for len(to.open) > 0 {
			n := min(len(to.open), parcelMessages)
			parcel := &storepb.Parcel{From: uint32(self), To: uint32(i), Number: to.acknowledged + uint64(len(to.sizes)) + 1, Messages: to.open[:n:n]}
			o.w.Insert(self.Parcel(keys.Partition(i), parcel.Number), parcel)
			o.stored(parcel)
			parcels, to.open = append(parcels, parcel), to.open[n:]
		}
		to.open = nil
	}
	return parcels
}

// Unacknowledged reads the parcels that a receiver has not acknowledged, to be carried again
// once the open batch is durable.
func (o *Post) Unacknowledged(to keys.Partition) (parcels []*storepb.Parcel) {
	for i := range o.peers[to].sizes {
		if parcel := journal.Load[storepb.Parcel](o.w, o.w.Partition().Parcel(to, o.peers[to].acknowledged+uint64(i)+1)); parcel != nil {
			parcels = append(parcels, parcel)
		}
	}
	return parcels
}

// Overdue reports whether a receiver has owed an acknowledgement since the last call, and sent none.
func (o *Post) Overdue(to keys.Partition) bool {
	peer := &o.peers[to]
	before := peer.waitingAt
	if peer.waitingAt = 0; len(peer.sizes) > 0 {
		peer.waitingAt = peer.acknowledged + 1
	}
	return before != 0 && before == peer.waitingAt
}

// Acknowledged deletes the parcels that a receiver has taken.
func (o *Post) Acknowledged(ack Ack) {
	self, to := o.w.Partition(), &o.peers[ack.Receiver]
	if ack.Number <= to.acknowledged {
		return
	}
	for ; to.acknowledged < ack.Number && len(to.sizes) > 0; to.sizes = to.sizes[1:] {
		to.acknowledged++
		o.unacknowledged -= to.sizes[0]
		o.w.Delete(self.Parcel(ack.Receiver, to.acknowledged))
	}
	o.w.Put(self.Acknowledged(ack.Receiver), &storepb.Counter{Value: to.acknowledged})
}

// Receive reports whether a parcel is the next from its sender. If so, the caller must take all its messages
// in the open batch. Either way it sends the acknowledgement once that batch is durable.
func (o *Post) Receive(parcel *storepb.Parcel) (next bool, ack Ack) {
	self, from := o.w.Partition(), &o.peers[parcel.From]
	if next = parcel.Number == from.received+1; next {
		from.received++
		o.w.Put(self.Received(keys.Partition(parcel.From)), &storepb.Counter{Value: from.received})
	}
	return next, Ack{keys.Partition(parcel.From), self, from.received, parcel.Number > from.received}
}
