// Package jetlog is the cluster's log: one replicated JetStream stream, with a subject for each partition.
//
// Each append states the subject's last sequence, and only one is in flight for a partition. That is the fence:
// of two writers, the log takes one. Nothing is decided by an error code or by "not found", only by a committed entry.
package jetlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

const (
	// patience is how long an append or a read waits for its answer.
	patience = 500 * time.Millisecond
	// longestPatience bounds what a read of many entries waits, when those before it were slow.
	longestPatience = 16 * time.Second
	// pause follows an attempt that failed at once, as while the stream elects a leader.
	pause = 20 * time.Millisecond
	// A read asks for up to this many entries or bytes.
	readEntries = 256
	readBytes   = 4 << 20
)

// ErrFenced means that the log has gone on without the entry, or that it can no longer be told whether it has.
var ErrFenced = errors.New("another node has written to the partition's log")

// Record is an entry that the log has committed.
type Record struct {
	*storepb.Entry
	Seq, Hash uint64
}

// Decode returns the record in a message from Tail or from a read.
func Decode(m *nats.Msg) (Record, error) {
	seq, err := strconv.ParseUint(m.Header.Get(jetstream.SequenceHeader), 10, 64)
	if err != nil {
		return Record{}, fmt.Errorf("a message of the log has no sequence: %w", err)
	}
	return decode(seq, m.Data)
}

func decode(seq uint64, data []byte) (Record, error) {
	r := Record{&storepb.Entry{}, seq, xxhash.Sum64(data)}
	if err := r.UnmarshalVT(data); err != nil {
		return r, fault.Corrupt.Errorf("the log's entry %d is damaged: %w", seq, err)
	}
	return r, nil
}

// PieceBytes is the most data that one message can carry.
func (l *Log) PieceBytes() int { return int(min(l.Conn.MaxPayload(), 1<<20)) - 8<<10 }

// Append commits an entry after the one that it names. It goes on trying until the log has that place filled,
// so after any error but ErrFenced the context has ended and the outcome is unknown.
func (l *Log) Append(ctx context.Context, p keys.Partition, e *storepb.Entry) (Record, error) {
	data, err := e.MarshalVT()
	if err != nil {
		return Record{}, err
	}
	hash, sound := xxhash.Sum64(data), time.Now()
	for ctx.Err() == nil {
		seq, err := l.attempt(ctx, p, e.PreviousSeq, data)
		if err == nil {
			return Record{e, seq, hash}, nil
		}
		if !lacks(err, e.PreviousSeq) {
			sound = time.Now()
		} else if time.Since(sound) > unseatAfter {
			l.unseat(ctx, err)
		}
		next, _ := read(ctx, l.Conn, l.Names, getRequest{Seq: e.PreviousSeq + 1, NextFor: l.subject(p)}, patience)
		switch {
		case len(next) == 0:
			Sleep(ctx, pause)
		case next[0].Hash == hash:
			return next[0], nil
		default:
			return Record{}, ErrFenced
		}
	}
	return Record{}, ctx.Err()
}

// attempt tries an append once. It sets no Nats-Msg-Id: a rival's "duplicate" would look like success.
func (l *Log) attempt(ctx context.Context, p keys.Partition, after uint64, data []byte) (seq uint64, err error) {
	now := time.Since(l.opened)
	if acked := time.Duration(l.acked[p].Load()); acked == 0 || now-acked > trustTime {
		if err := l.vet(ctx, after); err != nil {
			return 0, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ack, err := l.js.Publish(ctx, l.subject(p), data, jetstream.WithExpectLastSequencePerSubject(after), jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, err
	}
	l.acked[p].Store(int64(now))
	return ack.Sequence, nil
}

// Read returns some of a partition's entries after a sequence. Any replica may answer, so none does not mean that there is none.
//
// It waits twice as long as the partition's last read took. A slow server still does a read that was given up,
// so with a fixed patience it would do nothing else, and no answer would ever be in time.
func (l *Log) Read(ctx context.Context, p keys.Partition, after uint64) ([]Record, error) {
	began, wait := time.Now(), min(max(2*time.Duration(l.readTimes[p].Load()), patience), longestPatience)
	defer func() { l.readTimes[p].Store(int64(time.Since(began))) }()
	return read(ctx, l.Reads, l.Names, getRequest{after + 1, l.subject(p), readEntries, readBytes}, wait)
}

type getRequest struct {
	Seq      uint64 `json:"seq,omitempty"`
	NextFor  string `json:"next_by_subj,omitempty"`
	Batch    int    `json:"batch,omitempty"`
	MaxBytes int    `json:"max_bytes,omitempty"`
}

// read is a batched direct get, for which the client library has no call.
func read(ctx context.Context, conn *nats.Conn, names Names, get getRequest, wait time.Duration) (records []Record, err error) {
	request, err := json.Marshal(get)
	if err != nil {
		return nil, err
	}
	sub, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	if err := conn.PublishRequest("$JS.API.DIRECT.GET."+names.Log(), sub.Subject, request); err != nil {
		return nil, err
	}
	for len(records) < max(get.Batch, 1) {
		waiting, cancel := context.WithTimeout(ctx, wait)
		m, err := sub.NextMsgWithContext(waiting)
		if cancel(); err != nil {
			return records, err
		}
		switch status := m.Header.Get("Status"); status {
		case "":
		case "204", "404": // The end of the batch, or nothing.
			return records, nil
		default:
			return records, fmt.Errorf("reading the log: %s %s", status, m.Header.Get("Description"))
		}
		r, err := Decode(m)
		if err != nil {
			return records, err
		}
		records = append(records, r)
	}
	return records, nil
}

// ReadFromLeader returns the entry after a sequence as the stream's leader has it. A damaged replica leaves one out without a word.
func (l *Log) ReadFromLeader(ctx context.Context, p keys.Partition, after uint64) (Record, error) {
	var answer struct {
		Message *struct {
			Seq  uint64
			Data []byte
		}
	}
	if err := Request(ctx, l.Conn, "$JS.API.STREAM.MSG.GET."+l.Names.Log(), getRequest{Seq: after + 1, NextFor: l.subject(p)}, &answer); err != nil {
		return Record{}, err
	} else if answer.Message == nil {
		return Record{}, jetstream.ErrMsgNotFound
	}
	return decode(answer.Message.Seq, answer.Message.Data)
}

// Last returns a partition's last entry, or one shortly before it. Its Entry is nil if there is none.
func (l *Log) Last(ctx context.Context, p keys.Partition) (Record, error) {
	ctx, cancel := context.WithTimeout(ctx, 4*patience)
	defer cancel()
	m, err := l.stream.GetLastMsgForSubject(ctx, l.subject(p))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return Record{}, nil
	} else if err != nil {
		return Record{}, err
	}
	return decode(m.Sequence, m.Data)
}

// Tail sends a partition's entries as they commit. It drops what finds no room, and may miss any.
func (l *Log) Tail(p keys.Partition, to chan *nats.Msg) (*nats.Subscription, error) {
	return l.Conn.ChanSubscribe(l.Names.Subject("tail", strconv.Itoa(int(p))), to)
}

// Request makes a JSON request of NATS's own API, and returns the error in its answer.
func Request(ctx context.Context, conn *nats.Conn, subject string, request, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	m, err := conn.RequestWithContext(ctx, subject, body)
	if err != nil {
		return err
	}
	var failure struct{ Error *jetstream.APIError }
	if err := json.Unmarshal(m.Data, &failure); err != nil {
		return err
	} else if failure.Error != nil {
		return failure.Error
	}
	return json.Unmarshal(m.Data, answer)
}

// Sleep waits for a time, and reports whether the context is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
