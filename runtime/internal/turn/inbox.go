package turn

import (
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// drainRows is how many rows an actor takes before it lets others have a turn.
const drainRows = 64

// InboxBack is added to the number of an ordinary row, which leaves room for rows that go ahead of them all.
const InboxBack = 1 << 56

// Inbox is the messages that a stream has received and not handled, in order of arrival. Those before the head's
// cursor have been offered and are held. Those from the cursor on wait their turn. The caller stores the head.
type Inbox struct {
	Env    *Env
	Stream journal.Stream
	Head   *storepb.Head
}

// Row is a message and its place in the inbox. N is zero for one that is not stored.
type Row struct {
	N uint64
	*storepb.Message
}

func (b Inbox) key(n uint64) string { return b.Env.W.Partition().InboxRow(b.Stream, n) }

// Backlogged reports whether a new message has to wait behind others.
func (b Inbox) Backlogged() bool { return b.Head.InboxCursor > 0 }

// Get returns a row. Its Message is nil if there is none.
func (b Inbox) Get(n uint64) Row { return Row{n, journal.Load[storepb.Message](b.Env.W, b.key(n))} }

// Store writes a row, giving it a place if it has none.
func (b Inbox) Store(r Row) Row {
	if r.N != 0 {
		b.Env.W.Put(b.key(r.N), r.Message)
		return r
	}
	return b.insert(r, InboxBack)
}

func (b Inbox) insert(r Row, part uint64) Row {
	b.Head.LastId++
	b.Head.InboxRows++
	r.N = part + b.Head.LastId
	b.Env.W.Insert(b.key(r.N), r.Message)
	return r
}

// Queue stores a message to wait its turn.
func (b Inbox) Queue(r Row) Row {
	if r = b.Store(r); b.Head.InboxCursor == 0 {
		b.Head.InboxCursor = r.N
	}
	return r
}

// QueueAhead stores a message to take its turn before every row that Queue or Hold has stored.
func (b Inbox) QueueAhead(m *storepb.Message) {
	b.insert(Row{Message: m}, 0)
	b.Rewind()
}

// Hold stores a message that has been offered too early. If it expires, an EXPIRE message follows when its time is up.
func (b Inbox) Hold(r Row, expires bool) {
	if r.N != 0 && expires == (r.Expires != 0) {
		return
	}
	if b.disarm(r); expires {
		r.Expires = nanos.Add(b.Env.Now, b.Env.HoldFor)
	}
	if r = b.Store(r); expires {
		b.Env.Timers.Add(r.Expires, &storepb.Message{Kind: storepb.Message_EXPIRE, To: Address(b.Stream), Id: r.N})
	}
}

func (b Inbox) disarm(r Row) {
	if r.Expires != 0 && r.N != 0 {
		b.Env.Timers.Remove(r.Expires, b.Stream, r.N)
	}
	r.Expires = 0
}

// Remove deletes a row, if it is stored.
func (b Inbox) Remove(r Row) {
	if r.N != 0 {
		b.disarm(r)
		b.Env.W.Delete(b.key(r.N))
		b.Head.InboxRows--
	}
}

// Unmatch moves a row to the list of problems.
func (b Inbox) Unmatch(r Row, reason string) {
	b.Remove(r)
	b.Env.List(storepb.Problem_UNMATCHED, b.Stream, reason, r.Message)
}

// Expire ends the hold of a row. While the stream has a backlog, the row is kept, to be offered again.
func (b Inbox) Expire(n uint64, reason string) {
	switch r := b.Get(n); {
	case r.Message == nil:
	case b.Backlogged():
		b.Hold(r, false)
	default:
		b.Unmatch(r, reason)
	}
}

// Rewind has every row offered again.
func (b Inbox) Rewind() { b.Head.InboxCursor = min(b.Head.InboxRows, 1) }

// Drain offers the rows that wait their turn, while ready reports true. offer may rewind the inbox.
// After a number of rows it sends the stream a NUDGE, which goes on from there.
func (b Inbox) Drain(ready func() bool, offer func(Row)) {
	for taken := 0; b.Backlogged() && ready(); taken++ {
		if taken == drainRows {
			b.Env.Send(&storepb.Message{Kind: storepb.Message_NUDGE, To: Address(b.Stream)})
			return
		}
		var next Row
		if b.Head.InboxRows > 0 {
			rest := b.Env.W.Partition().Inbox(b.Stream).From(b.key(b.Head.InboxCursor))
			for key, m := range journal.Rows[storepb.Message](b.Env.W, rest, journal.Ascending) {
				next = Row{keys.LastNumber(key), m}
				break
			}
		}
		if next.Message == nil {
			b.Head.InboxCursor = 0
			return
		}
		b.Head.InboxCursor = next.N + 1
		offer(next)
	}
}
