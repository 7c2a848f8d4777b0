package client

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
)

// errEnough ends a listing whose reader wants no more.
var errEnough = errors.New("the loop has ended")

// listing turns a function that visits items into an iterator, which ends after it yields an error.
func listing[T any](visit func(each func(T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := visit(func(item T) error {
			if !yield(item, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			var zero T
			yield(zero, err)
		}
	}
}

// paged yields the items of page after page, from the request that first returns.
func paged[Page, T any](ctx context.Context, c *Client, first func() *request, split func(Page) (items []T, next string)) iter.Seq2[T, error] {
	return listing(func(each func(T) error) error {
		for r := first(); ; {
			page, err := fetch[Page](ctx, c, r)
			if err != nil {
				return err
			}
			items, next := split(page)
			for _, item := range items {
				if err := each(item); err != nil {
					return err
				}
			}
			if r.with("after", next); next == "" {
				return nil
			}
		}
	})
}

// streamed yields the items of a streamed list as they arrive.
func streamed[T any](ctx context.Context, c *Client, r *request) iter.Seq2[T, error] {
	return listing(func(each func(T) error) error { return readList(ctx, c, r, each, &struct{}{}) })
}

// readList reads an object whose first member is a list. It visits the items, and decodes the other members into rest.
func readList[T, Rest any](ctx context.Context, c *Client, r *request, each func(T) error, rest *Rest) error {
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer body.Close()
	cut := func(err error) error { return fault.TryAgain.Errorf("the list is not complete: %w", err) }
	d := jsontext.NewDecoder(body)
	for range len(`{"[`) {
		if _, err := d.ReadToken(); err != nil {
			return cut(err)
		}
	}
	for d.PeekKind() != ']' {
		var item T
		if err := json.UnmarshalDecode(d, &item); err != nil {
			return cut(err)
		} else if err := each(item); err != nil {
			return err
		}
	}
	var tail api.Tail
	text, err := remainder(d, body)
	if err == nil {
		err = errors.Join(json.Unmarshal(text, &tail), json.Unmarshal(text, rest))
	}
	if err != nil {
		return cut(err)
	}
	return tail.Error.Err()
}

// remainder returns the object that d is in, with an empty list for the one that it has read.
func remainder(d *jsontext.Decoder, body io.Reader) ([]byte, error) {
	text := append([]byte(`{"":[`), d.UnreadBuffer()...)
	more, err := io.ReadAll(body)
	return append(text, more...), err
}
