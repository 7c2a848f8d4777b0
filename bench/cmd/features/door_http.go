package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

// httpDoor is the Go client. That puts a key on every message, so keyless takes it off again, and never retries.
type httpDoor struct{ keyed, keyless *client.Client }

func newHTTPDoor(urls string) (httpDoor, error) {
	keyed, err := client.New(urls, client.Options{})
	if err != nil {
		return httpDoor{}, err
	}
	keyless, err := client.New(urls, client.Options{Attempts: 1, HTTP: &http.Client{Transport: withoutKey{&http.Transport{MaxIdleConnsPerHost: 1024}}}})
	return httpDoor{keyed, keyless}, err
}

type withoutKey struct{ *http.Transport }

func (t withoutKey) RoundTrip(r *http.Request) (*http.Response, error) {
	r.Header.Del(api.HeaderIdempotencyKey)
	return t.Transport.RoundTrip(r)
}

func (in input) wire() (api.Input, error) {
	m, err := client.Encode(in.message)
	return api.Input{Stream: in.stream, ID: in.id, Type: m.Type, Data: m.Data, IdempotencyKey: in.key}, err
}

func wireAll(inputs []input) (all []api.Input, err error) {
	all = make([]api.Input, len(inputs))
	for i := 0; i < len(all) && err == nil; i++ {
		all[i], err = inputs[i].wire()
	}
	return all, err
}

func (d httpDoor) clientFor(in input) (*client.Client, []client.Option) {
	if in.key == "" {
		return d.keyless, nil
	}
	return d.keyed, []client.Option{client.IdempotencyKey(in.key)}
}

func (d httpDoor) send(ctx context.Context, in input) (journal.Seq, error) {
	c, options := d.clientFor(in)
	if in.stream != "" {
		receipt, err := c.Publish(ctx, api.Stream{Name: in.stream, ID: in.id}, in.message, options...)
		return journal.Seq(receipt.Seq), err
	}
	receipt, err := c.Send(ctx, in.id, in.message, options...)
	return journal.Seq(receipt.Seq), err
}

func (d httpDoor) sendAll(ctx context.Context, inputs []input) error {
	all, err := wireAll(inputs)
	if err != nil {
		return err
	}
	c, _ := d.clientFor(inputs[0])
	results, err := c.Submit(ctx, all)
	return errors.Join(err, results.Err())
}

func (d httpDoor) run(ctx context.Context, in input) error {
	receipt, err := d.keyed.Send(ctx, in.id, in.message, client.IdempotencyKey(in.key), client.UntilEnded())
	return endedWell(receipt.Status, receipt.Failure, err)
}

func endedWell(status string, failure *api.Error, err error) error {
	return expect("the status", status, "ended", errors.Join(err, failure.Err()))
}

func (d httpDoor) await(ctx context.Context, instance journal.Stream) error {
	_, err := client.Await[done](ctx, d.keyed, api.Stream(instance), 0)
	return err
}

func (d httpDoor) history(ctx context.Context, s journal.Stream) (int, error) {
	return count(d.keyed.Forward(ctx, api.Stream(s), 0))
}

func (d httpDoor) instances(ctx context.Context, process string) (int, error) {
	return count(d.keyed.Instances(ctx, client.Query{Process: process}))
}

func (d httpDoor) rebuild(ctx context.Context) error {
	_, err := d.keyed.RebuildProjection(ctx, deposits.Name(), 1, api.Rebuild{})
	if err == nil {
		_, err = d.keyed.AwaitProjection(ctx, deposits.Name(), 1)
	}
	return err
}

func (d httpDoor) folded(ctx context.Context) (int, error) {
	return sum(d.keyed.Rows(ctx, deposits.Name(), client.RowQuery{}), func(row api.Row) int {
		var b balance
		_ = json.Unmarshal(row.Row, &b) // A bad row spoils the sum.
		return b.Cents
	})
}

func (d httpDoor) backup(ctx context.Context, file string) error {
	return save(ctx, file, d.keyed.Backup)
}

func (httpDoor) restore(context.Context, string, string) error { return errors.ErrUnsupported }
