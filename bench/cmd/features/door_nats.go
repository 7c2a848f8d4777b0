package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/natsapi"
)

// natsDoor is a service with one plain NATS connection.
type natsDoor struct{ conn *nats.Conn }

const patience = "1m"

func request[Out, In any](ctx context.Context, d natsDoor, operation string, in In) (out Out, _ error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	reply, err := d.conn.RequestWithContext(ctx, "baton.api."+operation, body)
	if err != nil {
		return out, err
	} else if reply.Header.Get(natsapi.HeaderErrorCode) != "" {
		return out, fmt.Errorf("%s: %s", operation, reply.Data)
	}
	err = json.Unmarshal(reply.Data, &out)
	return out, err
}

func (d natsDoor) post(ctx context.Context, in input, wait string) (natsapi.Receipt, error) {
	body, err := in.wire()
	if err != nil {
		return natsapi.Receipt{}, err
	} else if in.stream != "" {
		return request[natsapi.Receipt](ctx, d, "publish", body)
	}
	return request[natsapi.Receipt](ctx, d, "send", natsapi.Send{Input: body, Wait: wait})
}

func (d natsDoor) send(ctx context.Context, in input) (journal.Seq, error) {
	receipt, err := d.post(ctx, in, "")
	return journal.Seq(receipt.Seq), err
}

func (d natsDoor) sendAll(ctx context.Context, inputs []input) error {
	all, err := wireAll(inputs)
	if err != nil {
		return err
	}
	results, err := request[api.Results](ctx, d, "batch", api.Batch{Inputs: all})
	return errors.Join(err, results.Err())
}

func (d natsDoor) run(ctx context.Context, in input) error {
	receipt, err := d.post(ctx, in, patience)
	return endedWell(receipt.Status, receipt.Failure, err)
}

func (d natsDoor) await(ctx context.Context, instance journal.Stream) error {
	got, err := request[api.Awaited](ctx, d, "await", natsapi.Await{Stream: instance.Name, ID: instance.ID, Type: done{}.MessageName(), Wait: patience})
	return expect("that an answer came", got.Answer != nil, true, err)
}

func (d natsDoor) history(ctx context.Context, s journal.Stream) (records int, _ error) {
	for next := (natsapi.Read{Stream: s.Name, ID: s.ID, Limit: api.MaxBatch}); ; {
		page, err := request[natsapi.Page](ctx, d, "read", next)
		if records += len(page.Records); err != nil || page.Next == "" {
			return records, err
		}
		next.After = page.Records[len(page.Records)-1].Seq
	}
}

func (natsDoor) instances(context.Context, string) (int, error) { return 0, errors.ErrUnsupported }
func (natsDoor) rebuild(context.Context) error                  { return errors.ErrUnsupported }
func (natsDoor) folded(context.Context) (int, error)            { return 0, errors.ErrUnsupported }
func (natsDoor) backup(context.Context, string) error           { return errors.ErrUnsupported }
func (natsDoor) restore(context.Context, string, string) error  { return errors.ErrUnsupported }
