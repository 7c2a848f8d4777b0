package jetkeys

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
)

const (
	// patience is how long a read or a write waits for its answer, and adminPatience a change to the streams.
	patience      = time.Second
	adminPatience = 10 * time.Second
	// pageRows is how many messages are read at a time.
	pageRows = 512
)

// errBehind means that a replica has answered before it had applied enough, or that a write came second.
var errBehind = errors.New("the replica is behind")

// stream is one generation of the keys. It keeps every message, so a reader can tell when one is left out.
type stream struct {
	log        *jetlog.Log
	generation string
}

func (s stream) name() string { return s.log.Names.Keys(s.generation) }

func (s stream) markSubject() string { return s.log.Names.Subject("keys", s.generation, "mark") }

// rowSubject keeps users' text out of NATS's subjects.
func (s stream) rowSubject(subject string) string {
	sum := sha256.Sum256([]byte(subject))
	return s.log.Names.Subject("keys", s.generation, hex.EncodeToString(sum[:20]))
}

func (s stream) create(ctx context.Context, replicas int, mark *storepb.KeyMark) error {
	creating, cancel := context.WithTimeout(ctx, adminPatience)
	defer cancel()
	_, err := s.log.JetStream().CreateStream(creating, jetstream.StreamConfig{
		Name: s.name(), Subjects: []string{s.log.Names.Subject("keys", s.generation, "*")},
		Replicas: replicas, Storage: jetstream.FileStorage, AllowDirect: true, DenyDelete: true, DenyPurge: true,
	})
	if err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return err
	}
	if _, err = s.put(ctx, s.markSubject(), mark, 0); err != nil {
		_, err = s.read(ctx, 0) // Another node, or an earlier try, may have marked it.
	}
	return err
}

// put writes a message unless its subject has gone on since a sequence. After any error the outcome is unknown.
func (s stream) put(ctx context.Context, subject string, value interface{ MarshalVT() ([]byte, error) }, after uint64) (uint64, error) {
	data, err := value.MarshalVT()
	if err != nil {
		return 0, err
	}
	return s.publish(ctx, subject, data, jetstream.WithExpectLastSequencePerSubject(after))
}

func (s stream) publish(ctx context.Context, subject string, data []byte, options ...jetstream.PublishOpt) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ack, err := s.log.JetStream().Publish(ctx, subject, data, append(options, jetstream.WithRetryAttempts(0))...)
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// glimpse is the mark and some rows, as one replica had them at one moment.
type glimpse struct {
	mark    *storepb.KeyMark
	markSeq uint64
	// rows is by NATS's subject.
	rows map[string]version
}

type version struct {
	row *storepb.SubjectKeys
	seq uint64
}

type getRequest struct {
	Seq       uint64   `json:"seq,omitempty"`
	NextFor   string   `json:"next_by_subj,omitempty"`
	Batch     int      `json:"batch,omitempty"`
	MultiLast []string `json:"multi_last,omitempty"`
}

// read returns the mark and the last message of each subject, from a replica that has applied the stream up to floor.
// A plain get cannot tell how far its replica has come, and even a leader may have been deposed.
func (s stream) read(ctx context.Context, floor uint64, subjects ...string) (glimpse, error) {
	g := glimpse{rows: map[string]version{}}
	end, err := s.get(ctx, getRequest{MultiLast: append([]string{s.markSubject()}, subjects...)}, func(subject string, seq uint64, data []byte) error {
		if subject == s.markSubject() {
			g.mark, g.markSeq = &storepb.KeyMark{}, seq
			return g.mark.UnmarshalVT(data)
		}
		v := version{&storepb.SubjectKeys{}, seq}
		g.rows[subject] = v
		return v.row.UnmarshalVT(data)
	})
	if err != nil {
		return g, err
	} else if applied, _ := strconv.ParseUint(end.Get("Nats-UpTo-Sequence"), 10, 64); g.mark == nil || applied < max(floor, 1) {
		return g, errBehind
	}
	return g, nil
}

// get is a batched direct get, for which the client library has no call. It returns the header of the batch's end.
func (s stream) get(ctx context.Context, r getRequest, take func(subject string, seq uint64, data []byte) error) (nats.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	answer := make(chan *nats.Msg, r.Batch+len(r.MultiLast)+1) // SubscribeSync would allocate half a megabyte.
	sub, err := s.log.Conn.ChanSubscribe(s.log.Conn.NewInbox(), answer)
	if err != nil {
		return nil, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	err = s.log.Conn.PublishRequest("$JS.API.DIRECT.GET."+s.name(), sub.Subject, request)
	if err != nil {
		return nil, err
	}
	for last := "0"; ; {
		var m *nats.Msg
		select {
		case m = <-answer:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		switch status := m.Header.Get("Status"); {
		case status == "503":
			return nil, nats.ErrNoResponders
		case status == "404" || status != "" && status != "204":
			return nil, fmt.Errorf("%w: %s %s", errBehind, status, m.Header.Get("Description"))
		case m.Header.Get(jetstream.LastSequenceHeader) != last: // Core NATS has lost a part of the answer.
			return nil, errBehind
		case status == "204":
			return m.Header, nil
		}
		last = m.Header.Get(jetstream.SequenceHeader)
		seq, _ := strconv.ParseUint(last, 10, 64)
		if err := take(m.Header.Get(jetstream.SubjectHeader), seq, m.Data); err != nil {
			return nil, fault.Corrupt.Errorf("the message %d of %s is damaged: %w", seq, s.name(), err)
		}
	}
}

// page returns the rows that some messages after a sequence have written, as they stand at end or later,
// and the sequence of the last of those messages.
func (s stream) page(ctx context.Context, after, end uint64) (rows []*storepb.SubjectKeys, last uint64, err error) {
	var subjects []string
	written, last := map[string]uint64{}, after
	request := getRequest{Seq: after + 1, NextFor: s.log.Names.Subject("keys", s.generation, "*"), Batch: int(min(end-after, pageRows))}
	_, err = s.get(ctx, request, func(subject string, seq uint64, _ []byte) error {
		if seq != last+1 { // A damaged replica leaves a message out without a word.
			return nil
		}
		if last = seq; subject != s.markSubject() && subject != s.log.Names.KeysBarrier(s.generation) {
			if written[subject] == 0 {
				subjects = append(subjects, subject)
			}
			written[subject] = seq
		}
		return nil
	})
	if err != nil || last == after {
		return nil, after, errors.Join(err, errBehind)
	}
	g, err := s.read(ctx, end, subjects...)
	for _, subject := range subjects {
		if v := g.rows[subject]; v.seq < written[subject] {
			return nil, after, errors.Join(err, errBehind)
		} else if v.seq == written[subject] || v.seq > end { // Otherwise a later page has it.
			rows = append(rows, v.row)
		}
	}
	return rows, last, err
}
