// Package due keeps messages that are to be delivered at a time. They are rows, ordered by that time,
// and only the nearest are in memory.
package due

import (
	"github.com/tidwall/btree"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// A queue reads readAhead rows at a time, and keeps up to maxNear.
const (
	readAhead = 128
	maxNear   = 512
)

// Queue is one partition's rows under one name.
type Queue struct {
	Name string

	w    *journal.Writer
	rows keys.Range
	// near has every row whose key is before far. So a scan never passes the same deleted rows again.
	near btree.Map[string, row]
	far  string
}

type row struct {
	at      int64
	message *storepb.Message // Nil if it is too large to keep.
}

// NewQueue returns a queue, with whatever rows the store has for it.
func NewQueue(w *journal.Writer, name string) *Queue {
	rows := w.Partition().Queue(name)
	return &Queue{Name: name, w: w, rows: rows, far: rows.Lo}
}

// Names lists the queues that have rows.
func Names(v journal.View) []string {
	var names []string
	all := v.Partition().Queues()
	for rest, found := all, true; found; {
		found = false
		for key := range v.Scan(rest, journal.Ascending) {
			name := all.Rest(key).Text()
			names, rest, found = append(names, name), rest.From(v.Partition().Queue(name).Hi), true
			break
		}
	}
	return names
}

// Add stores a message for a time. Its stream and ID tell it from others at that time.
func (q *Queue) Add(at int64, m *storepb.Message) {
	key := q.w.Partition().Due(q.Name, at, journal.Stream{Name: m.To.GetName(), ID: m.To.GetId()}, m.Id)
	q.w.Insert(key, m)
	if key < q.far {
		q.keep(key, at, m)
	}
	if q.near.Len() > maxNear {
		q.far, _, _ = q.near.PopMax()
	}
}

func (q *Queue) keep(key string, at int64, m *storepb.Message) {
	if len(m.Keys) > 0 {
		m = nil
	}
	q.near.Set(key, row{at, m})
}

// Remove deletes a message.
func (q *Queue) Remove(at int64, s journal.Stream, id uint64) {
	key := q.w.Partition().Due(q.Name, at, s, id)
	q.w.Delete(key)
	q.near.Delete(key)
}

// Next returns the time of the first message, or nanos.Never.
func (q *Queue) Next() int64 {
	if q.near.Len() == 0 && q.far != q.rows.Hi {
		q.read()
	}
	if _, first, ok := q.near.Min(); ok {
		return first.at
	}
	return nanos.Never
}

func (q *Queue) read() {
	rest := q.rows.From(q.far)
	q.far = q.rows.Hi
	for key, m := range journal.Rows[storepb.Message](q.w, rest, journal.Ascending) {
		if q.near.Len() == readAhead {
			q.far = key
			return
		}
		q.keep(key, q.rows.Rest(key).Time(), m)
	}
}

// Pop removes and returns the first message, if it is due.
func (q *Queue) Pop(now int64) *storepb.Message {
	if next := q.Next(); next > now || next == nanos.Never {
		return nil
	}
	key, first, _ := q.near.PopMin()
	if first.message == nil {
		first.message = journal.Load[storepb.Message](q.w, key)
	}
	q.w.Delete(key)
	return first.message
}
