package httpapi

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
)

// Write writes a part of a long answer. Each part has its own deadline, so only a stalled client is cut off.
func (q *request) Write(p []byte) (int, error) {
	q.begun = true
	q.limitWrite(time.Now().Add(q.h.options.Timeout))
	defer q.limitWrite(time.Time{})
	n, err := q.w.Write(p)
	if err != nil {
		err = fault.TryAgain.Errorf("the client has gone: %w", err)
	}
	return n, err
}

// streamAs runs write, which writes a long answer to q, and ends it early if the handler drains.
func (q *request) streamAs(media string, write func() error) error {
	ctx, cancel := context.WithCancel(q.ctx)
	defer cancel()
	defer context.AfterFunc(q.h.serving, cancel)()
	q.ctx = ctx
	q.w.Header().Set("Content-Type", media)
	err := write()
	q.limitWrite(time.Now().Add(q.h.options.Timeout)) // For what net/http has yet to flush.
	return err
}

// listing says how to write a streamed list of Ts.
type listing[T, Item any] struct {
	// member is the list's name in the answer.
	member string
	items  func(context.Context) iter.Seq2[T, error]
	show   func(T) Item
	// see, if set, sees every item, even beyond the limit. rest then returns the members that follow the list.
	see  func(T)
	rest func(api.Tail) any
}

// write sends the list as it is read. An error before the first item is the answer, and a later one ends the list.
func (l listing[T, Item]) write(q *request) error {
	limit, err := q.integer("limit")
	if err != nil {
		return err
	}
	return q.streamAs(mediaJSON, func() error {
		out := bufio.NewWriterSize(q, 32<<10) // It keeps its first error for Flush.
		fmt.Fprintf(out, "{%q:[", l.member)
		tail, err := l.writeItems(q, out, limit)
		if err != nil && !q.begun {
			return err
		}
		tail.Error = wire.Problem(err)
		var rest any = tail
		if l.rest != nil {
			rest = l.rest(tail)
		}
		members, err := q.marshal(rest)
		if err != nil {
			return err
		} else if len(members) > len("{}") {
			members[0] = ','
		} else {
			members = members[1:]
		}
		fmt.Fprintf(out, "]%s\n", members)
		return out.Flush()
	})
}

func (l listing[T, Item]) writeItems(q *request, out *bufio.Writer, limit int) (tail api.Tail, _ error) {
	written, comma := 0, ""
	for item, err := range l.items(q.ctx) {
		if err != nil {
			return tail, err
		}
		if l.see != nil {
			l.see(item)
		}
		if tail.Cut = limit > 0 && written == limit; tail.Cut && l.see == nil {
			break
		} else if tail.Cut {
			continue
		}
		text, err := q.marshal(l.show(item))
		if err != nil {
			return tail, err
		}
		if _, err := fmt.Fprintf(out, "%s\n%s", comma, text); err != nil {
			return tail, err
		}
		written, comma = written+1, ","
	}
	return tail, nil
}
