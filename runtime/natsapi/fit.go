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
func shrinkPage(body []byte, limit int) ([]byte, error) {
	const frame = len(`{"records":[],"next":"18446744073709551615"}`)
	return edit(body, func(p *Page) {
		if n := fitting(p.Records, limit-frame, (*Record).omit); n < len(p.Records) {
			p.Records, p.Next = p.Records[:n], decimal(p.Records[n-1].Seq)
		}
	})
}

// shrinkBatch is shrinkPage for a subscription.
func shrinkBatch(body []byte, limit int) ([]byte, error) {
	const frame = len(`{"events":[],"position":"","caught_up":false}`)
	return edit(body, func(b *Batch) {
		if n := fitting(b.Events, limit-frame-len(b.Position), (*Event).omit); n < len(b.Events) {
			b.Events, b.Progress = b.Events[:n], api.Progress{Position: b.Events[n-1].After}
		}
	})
}

// fitting returns how many items to keep. That is at least one, which may have had to be omitted.
func fitting[T any](items []T, room int, omit func(*T)) int {
	for i := range items {
		text, err := wire.Marshal(items[i])
		if room -= len(text) + len(","); err == nil && room >= 0 {
			continue
		} else if i == 0 {
			omit(&items[0])
		}
		return max(i, 1)
	}
	return len(items)
}
