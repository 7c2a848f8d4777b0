package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
)

// bulkBytes is the size at which a batch is sent.
const bulkBytes = 1 << 20

// bulk publishes the lines of one file.
type bulk struct {
	client   *client.Client
	source   string
	envelope *envelope
	// seen counts the lines so far by their content.
	seen map[[16]byte]uint32

	batch []api.Input
	lines []int
	bytes int

	published int
}

type bulkSummary struct {
	// Published includes the events that an earlier run had published.
	Published int `json:"published"`
}

func (s *session) publishFile(ctx context.Context, c *client.Client, path string, e *envelope) error {
	file, size, err := s.open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	b := &bulk{client: c, source: sourceName(path), envelope: e, seen: map[[16]byte]uint32{}}
	bar, done := s.bar("publishing", size, true)
	err = b.publish(ctx, decoded(io.TeeReader(file, meter{bar})))
	if done(); err != nil {
		err = fmt.Errorf("%w (it is safe to run the same command again)", err)
	}
	return errors.Join(err, show(s, bulkSummary{b.published}, func(t *table, sum bulkSummary) {
		t.add("Published " + counted(sum.Published, "event") + ", counting any from an earlier run.")
	}))
}

func (b *bulk) publish(ctx context.Context, text io.Reader) error {
	lines, n := bufio.NewScanner(text), 0
	lines.Buffer(make([]byte, 64<<10), maxText)
	for lines.Scan() {
		n++
		// Files that were joined have a byte-order mark where each began.
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		input, err := b.parse(line)
		if err != nil {
			return errors.Join(b.flush(ctx), fault.Invalid.Errorf("%s, line %d: %w", b.source, n, err))
		}
		if len(b.batch) == api.MaxBatch || b.bytes+len(line) > bulkBytes {
			if err := b.flush(ctx); err != nil {
				return err
			}
		}
		b.batch, b.lines, b.bytes = append(b.batch, input), append(b.lines, n), b.bytes+len(line)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errors.Join(b.flush(ctx), fault.TooLarge.Errorf("%s, line %d: it is longer than %d MiB", b.source, n+1, maxText>>20))
	} else if lines.Err() != nil {
		return lines.Err()
	}
	return b.flush(ctx)
}

// parse returns a line's event, with its idempotency key.
func (b *bulk) parse(line []byte) (input api.Input, err error) {
	if err := checkEncoding(line); err != nil {
		return input, err
	}
	// One spelling for all, so that spaces, escapes and the order of fields do not change the key.
	value := jsontext.Value(bytes.Clone(line))
	if err := value.Format(jsontext.ReorderRawObjects(true)); err != nil {
		return input, fmt.Errorf("%s. Each event is one JSON object on one line, which ends in LF or CRLF", explainJSON(err))
	}
	if err := json.Unmarshal(value, &input, json.RejectUnknownMembers(true)); err != nil {
		return input, explainLine(err)
	}
	if input.Stream == "" || input.ID == "" || input.Type == "" {
		return input, errors.New(`an event needs "stream", "id" and "type"`)
	}
	if input.IdempotencyKey == "" {
		input.IdempotencyKey = b.key(input)
	}
	input.CorrelationID = cmp.Or(input.CorrelationID, b.envelope.correlation)
	if own := input.Metadata; len(b.envelope.metadata) > 0 {
		input.Metadata = maps.Clone(b.envelope.metadata)
		maps.Copy(input.Metadata, own)
	}
	return input, nil
}

func explainLine(err error) error {
	wrong, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf(`the field %q is not known: the event's own fields go in "data"`, wrong.JSONPointer.LastToken())
	case wrong.JSONPointer == "":
		return errors.New("this is not a JSON object: each event is one, on a line of its own")
	}
	return fmt.Errorf("the field %q must be a %s", wrong.JSONPointer.LastToken(), wrong.GoType.Kind())
}

// key does not depend on the line's number, which changes when an earlier line is removed.
func (b *bulk) key(e api.Input) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %s", b.envelope.key, e.Stream, e.ID, e.Type, []byte(e.Data)))
	content := [16]byte(sum[:16])
	b.seen[content]++
	return fmt.Sprintf("line-%x-%d", content, b.seen[content])
}

// flush sends the batch, and returns an error for each line that the node refused.
func (b *bulk) flush(ctx context.Context) error {
	if len(b.batch) == 0 {
		return nil
	}
	results, err := b.client.Submit(ctx, b.batch, client.StopAtInvalid())
	if errors.Is(err, fault.UnknownOutcome) {
		// The client's error names its own key. Given to this command, that would make every line a new event.
		err = fault.UnknownOutcome.Errorf("the node did not answer, so the outcome is unknown")
	}
	if err != nil {
		return fmt.Errorf("%s, from line %d: %w", b.source, b.lines[0], err)
	}
	for i, r := range results.Results {
		if r.Error == nil {
			b.published++
		} else {
			err = errors.Join(err, fmt.Errorf("%s, line %d: %w", b.source, b.lines[i], r.Error))
		}
	}
	b.batch, b.lines, b.bytes = b.batch[:0], b.lines[:0], 0
	return err
}
