package natsapi

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
)

// fit returns an answer of at most limit bytes. It never says of a write that may have taken effect that it did not.
func (c call) fit(a *answer, limit int) *answer {
	if len(a.body) <= limit {
		return a
	}
	shrink := c.shrink
	if a.failed() {
		shrink = shrinkError
	}
	if shrink != nil {
		if body, err := shrink(a.body, limit); err == nil && len(body) <= limit {
			return &answer{status: a.status, body: body}
		}
	}
	const text = "the answer has %d bytes, and NATS takes %d: ask for less, raise max_payload, or use HTTP"
	if c.method == http.MethodPost {
		return refusal(fault.UnknownOutcome.Errorf(text, len(a.body), limit))
	}
	return refusal(fault.TooLarge.Errorf(text, len(a.body), limit))
}

// edit returns JSON with a change.
func edit[T any](body []byte, change func(*T)) ([]byte, error) {
	var value T
	if err := json.Unmarshal(body, &value); err != nil {
		return nil, err
	}
	change(&value)
	return wire.Marshal(value)
}

func shortenError(e *api.Error) {
	if e != nil {
		e.Detail = fmt.Sprintf("%.300s", e.Detail)
	}
}

func shrinkError(body []byte, _ int) ([]byte, error) { return edit(body, shortenError) }

func shrinkResults(body []byte, _ int) ([]byte, error) {
	return edit(body, func(all *api.Results) {
		for _, r := range all.Results {
			shortenError(r.Error)
		}
	})
}

func shrinkReceipt(body []byte, _ int) ([]byte, error) {
	return edit(body, func(r *Receipt) {
		if r.Events, r.Omitted = nil, true; r.Answer != nil {
			r.Answer = &api.Message{Type: r.Answer.Type}
		}
		shortenError(r.Failure)
	})
}

// shrinkPage ends a page early. A record that is too large by itself loses its data, so that a reader gets past it.
func shrinkPage(place func(Record) uint64) func([]byte, int) ([]byte, error) {
	const frame = len(`{"records":[],"next":"18446744073709551615"}`)
	return func(body []byte, limit int) ([]byte, error) {
		return edit(body, func(p *Page) {
			fitting := countFitting(p.Records, limit-frame)
			if fitting == 0 && len(p.Records) > 0 {
				p.Records[0].omit()
				fitting = 1
			}
			if fitting < len(p.Records) {
				p.Records, p.Next = p.Records[:fitting], decimal(place(p.Records[fitting-1]))
			}
		})
	}
}

func countFitting(records []Record, room int) int {
	for i, r := range records {
		text, err := wire.Marshal(r)
		if room -= len(text) + len(","); err != nil || room < 0 {
			return i
		}
	}
	return len(records)
}
