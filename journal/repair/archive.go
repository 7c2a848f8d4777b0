package repair

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"iter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

const (
	archiveFormat = 1
	// maxArchiveLine is far above any message that a node takes.
	maxArchiveLine = 256 << 20
)

// archiveLine is one line of an archive: the header, an event, or the trailer.
type archiveLine struct {
	Format int    `json:"baton_archive,omitzero"`
	Stream Stream `json:"stream,omitzero"`

	Seq         journal.Seq       `json:"seq,omitzero"`
	Type        string            `json:"type,omitzero"`
	Time        time.Time         `json:"time,omitzero"`
	Data        jsontext.Value    `json:"data,omitzero"`
	Binary      []byte            `json:"data_base64,omitzero"`
	Protobuf    bool              `json:"protobuf,omitzero"`
	StartsTurn  bool              `json:"starts_turn,omitzero"`
	Correlation string            `json:"correlation_id,omitzero"`
	Causation   string            `json:"causation_id,omitzero"`
	Metadata    map[string]string `json:"metadata,omitempty"`

	// SHA256 is that of the lines before it, without their line ends.
	SHA256 string `json:"sha256,omitzero"`
}

// WriteArchive writes one stream's records as JSON Lines. Payloads keep their stored bytes, so personal fields stay sealed.
func WriteArchive(to io.Writer, s journal.Stream, records iter.Seq2[journal.Record, error]) error {
	out, sum := bufio.NewWriterSize(to, 64<<10), sha256.New()
	write := func(line archiveLine) error {
		text, err := json.Marshal(line, json.Deterministic(true), jsontext.PreserveRawStrings(true))
		if err == nil {
			sum.Write(text)
			_, err = out.Write(append(text, '\n'))
		}
		return err
	}
	if err := write(archiveLine{Format: archiveFormat, Stream: Stream(s)}); err != nil {
		return err
	}
	for r, err := range records {
		if err == nil {
			err = write(lineOf(r))
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(write(archiveLine{SHA256: hex.EncodeToString(sum.Sum(nil))}), out.Flush())
}

func lineOf(r journal.Record) archiveLine {
	line := archiveLine{
		Seq: r.Seq, Type: r.Type, Time: r.Time, Protobuf: r.Codec == messages.Protobuf, StartsTurn: r.StartsTurn,
		Correlation: r.CorrelationID, Causation: r.CausationID, Metadata: r.Metadata,
	}
	if compact := jsontext.Value(r.Data).Clone(); !line.Protobuf && compact.IsValid() && compact.Compact() == nil && bytes.Equal(compact, r.Data) {
		line.Data = compact
	} else {
		line.Binary = r.Data
	}
	return line
}

// ReadArchive yields the records of an archive, bound to a node's context, which may be nil. An archive that is cut or
// changed gives journal.ErrCorrupt, at its end at the latest, so read to the end before you trust what it has yielded.
func ReadArchive(from io.Reader, c *messages.Context) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		lines, a := bufio.NewScanner(from), archiveReader{sum: sha256.New(), context: c}
		lines.Buffer(nil, maxArchiveLine)
		for n := 1; lines.Scan(); n++ {
			r, err := a.take(bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))))
			if err != nil {
				yield(r, fault.Corrupt.Errorf("line %d of the archive: %w", n, err))
				return
			} else if r.Seq > 0 && !yield(r, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(journal.Record{}, err)
		} else if !a.ended {
			yield(journal.Record{}, fault.Corrupt.Errorf("the archive is cut short: it lacks its last line"))
		}
	}
}

type archiveReader struct {
	sum     hash.Hash
	context *messages.Context
	stream  journal.Stream
	ended   bool
}

// take returns the record in a line, or a zero one.
func (a *archiveReader) take(text []byte) (none journal.Record, _ error) {
	var line archiveLine
	if len(text) == 0 {
		return none, nil
	} else if err := json.Unmarshal(text, &line); err != nil {
		return none, err
	}
	switch first := a.stream == (journal.Stream{}); {
	case first && line.Format != archiveFormat:
		return none, errors.New("this is not the header of an archive that this release can read")
	case first:
		a.stream = journal.Stream(line.Stream)
	case a.ended:
		return none, errors.New("it follows the last line")
	case line.SHA256 != "":
		if a.ended = true; line.SHA256 != hex.EncodeToString(a.sum.Sum(nil)) {
			return none, errors.New("the checksum is wrong, so the file has been changed")
		}
	}
	a.sum.Write(text)
	return a.record(line), nil
}

func (a *archiveReader) record(line archiveLine) journal.Record {
	e := messages.Encoded{Type: line.Type, Data: line.Binary}
	if line.Protobuf {
		e.Codec = messages.Protobuf
	} else if line.Data != nil {
		e.Data = line.Data
	}
	return journal.Record{
		Envelope: messages.Envelope{
			ID: journal.MessageID(a.stream, line.Seq), CorrelationID: line.Correlation, CausationID: line.Causation, Time: line.Time, Metadata: line.Metadata,
		},
		Encoded: a.context.Bind(e), Stream: a.stream, Seq: line.Seq, StartsTurn: line.StartsTurn,
	}
}
