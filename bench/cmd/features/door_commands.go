package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime/api"
)

// commandsDoor starts a program for each operation, as a script would.
type commandsDoor struct{ url string }

func (d commandsDoor) output(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	var complaint bytes.Buffer
	cmd := baton(ctx, stored, slices.Concat(args, []string{"--json"})...)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(cmd.Env, "BATON_URL="+d.url), bytes.NewReader(stdin), &complaint
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%v: %w: %s", args, err, &complaint)
	}
	return out, nil
}

func decoded[T any](out []byte, err error) (value T, _ error) {
	if err == nil {
		err = json.Unmarshal(out, &value)
	}
	return value, err
}

func lines(out []byte, err error) (int, error) { return bytes.Count(out, []byte("\n")), err }

func (d commandsDoor) post(ctx context.Context, in input, flags ...string) (api.Receipt, error) {
	if in.key == "" {
		return api.Receipt{}, errors.ErrUnsupported // A command always has a key.
	}
	body, err := in.wire()
	if err != nil {
		return api.Receipt{}, err
	}
	verb := []string{"send"}
	if in.stream != "" {
		verb = []string{"publish", in.stream}
	}
	return decoded[api.Receipt](d.output(ctx, body.Data, slices.Concat(verb, []string{in.id, body.Type, "-", "--idempotency-key", in.key}, flags)...))
}

func (d commandsDoor) send(ctx context.Context, in input) (journal.Seq, error) {
	receipt, err := d.post(ctx, in)
	return journal.Seq(receipt.Seq), err
}

func (d commandsDoor) sendAll(ctx context.Context, events []input) error {
	all, err := wireAll(events)
	var file bytes.Buffer
	for i := 0; i < len(all) && err == nil; i++ {
		err = json.NewEncoder(&file).Encode(all[i])
	}
	if err == nil {
		_, err = d.output(ctx, file.Bytes(), "publish", "--file", "-")
	}
	return err
}

func (d commandsDoor) run(ctx context.Context, in input) error {
	receipt, err := d.post(ctx, in, "--wait")
	return endedWell(receipt.Status, receipt.Failure, err)
}

func (d commandsDoor) await(ctx context.Context, instance journal.Stream) error {
	got, err := decoded[api.Instance](d.output(ctx, nil, "inspect", instance.Name, instance.ID, "--wait"))
	return endedWell(got.Status, got.Failure, err)
}

func (d commandsDoor) history(ctx context.Context, s journal.Stream) (int, error) {
	return lines(d.output(ctx, nil, "history", s.Name, s.ID))
}

func (d commandsDoor) instances(ctx context.Context, process string) (int, error) {
	return lines(d.output(ctx, nil, "list", process))
}

func (d commandsDoor) rebuild(ctx context.Context) error {
	_, err := d.output(ctx, nil, "projection", "rebuild", deposits.Name(), "1")
	if err == nil {
		_, err = d.output(ctx, nil, "projection", "wait", deposits.Name(), "1")
	}
	return err
}

func (d commandsDoor) folded(ctx context.Context) (cents int, _ error) {
	out, err := d.output(ctx, nil, "projection", "scan", deposits.Name())
	for line := range bytes.Lines(out) {
		var row struct{ Row balance }
		err = errors.Join(err, json.Unmarshal(line, &row))
		cents += row.Row.Cents
	}
	return cents, err
}

func (d commandsDoor) backup(ctx context.Context, file string) error {
	_, err := d.output(ctx, nil, "backup", file, "--yes")
	return err
}

func (d commandsDoor) restore(ctx context.Context, file, dir string) error {
	_, err := d.output(ctx, nil, "restore", file, "--data", dir)
	return err
}
