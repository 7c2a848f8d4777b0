package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/transfer/table"
)

// MaxRowLine bounds a line of an export. A row may hold a whole parcel of messages.
const MaxRowLine = 256 << 20

// Line is one line of a file. One of its fields other than Value is set.
type Line struct {
	Header *storepb.Format
	Key    table.Key
	Value  []byte
	Keys   *storepb.SubjectKeys
	Event  *Event
}

// Event is an event from another event store.
type Event struct {
	Stream journal.Stream
	Type   string
	// Data is JSON, unless Protobuf is set.
	Data     []byte
	Protobuf bool
	// Seq is zero if the line has none.
	Seq journal.Seq
	// Turn has the line's IDs and metadata, and if Timed is set, its time.
	Turn  *storepb.Turn
	Timed bool
}

// Reader reads an export, or events from another store.
type Reader struct {
	scanner *bufio.Scanner
	maxLine int
	// number is that of the last line, and taken counts those that were not blank.
	number, taken int
	unterminated  bool

	tables map[string]*table.Table
	parser parser
	header *storepb.Format
	ended  bool
}

// NewReader returns a reader. maxEventLine bounds the lines of a file that is no export.
func NewReader(from io.Reader, maxEventLine int) *Reader {
	r := &Reader{maxLine: maxEventLine, tables: map[string]*table.Table{}}
	for _, t := range table.All() {
		if t.Fate != table.Local {
			r.tables[t.Name] = t
		}
	}
	r.scanner = bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	r.scanner.Buffer(make([]byte, 256<<10), 2*max(MaxRowLine, maxEventLine))
	searched := 0 // So that a long line is searched once.
	r.scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.IndexByte(data[searched:], '\n')
		if r.unterminated = end < 0; r.unterminated {
			end = len(data) - searched
		}
		end, searched = searched+end, 0
		switch {
		case end > r.maxLine:
			return 0, nil, bufio.ErrTooLong
		case r.unterminated && (!atEOF || end == 0):
			searched = end
			return 0, nil, nil
		}
		return min(end+1, len(data)), data[:end], nil
	})
	return r
}

// At returns err with the number of the line that was read last.
func (r *Reader) At(err error) error {
	if _, coded := errors.AsType[*fault.Error](err); coded {
		return fmt.Errorf("line %d: %w", r.number, err)
	}
	return fault.Invalid.Errorf("line %d: %w", r.number, err)
}

// Next returns the next line, or io.EOF after the last of a file that is whole.
func (r *Reader) Next() (Line, error) {
	for r.scanner.Scan() {
		r.number++
		text := bytes.TrimSpace(bytes.TrimPrefix(r.scanner.Bytes(), []byte("\ufeff"))) // Files that were joined have marks within.
		if r.scanner.Err() != nil {
			break
		} else if len(text) == 0 {
			continue
		}
		r.taken++
		if line, err := r.parse(text); err != nil {
			return line, r.At(err)
		} else if !r.ended {
			return line, nil
		}
	}
	return Line{}, r.end()
}

func (r *Reader) end() error {
	switch err := r.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		r.number++
		return r.At(fault.TooLarge.Errorf("it is longer than the limit of %d bytes", r.maxLine))
	case err != nil:
		return err
	case r.taken == 0:
		return fault.Invalid.Errorf("the file is empty")
	case r.header != nil && !r.ended:
		return r.At(errors.New("the export is cut off here: its last line, which has \"end\", is missing"))
	}
	return io.EOF
}

func (r *Reader) parse(text []byte) (line Line, err error) {
	m := &members{}
	if err := json.Unmarshal(text, &m.left); err != nil || m.left == nil {
		return line, r.explain(text, err)
	}
	switch {
	case r.ended:
		return line, errors.New("it comes after the end of the export")
	case m.left["baton_archive"] != nil || m.left["baton_archives"] != nil:
		return line, errors.New("this is an archive of closed books, which makes no store: read it with repair.ReadArchive or repair.ReadStoreArchive")
	case m.left["baton"] != nil && r.taken == 1:
		line.Header = r.parseHeader(m)
	case r.header == nil && (m.left["row"] != nil || m.left["baton"] != nil):
		return line, errors.New("it belongs to an export, but the file does not begin with that export's first line")
	case r.header == nil:
		line.Event = r.parseEvent(m)
	case m.left["end"] != nil:
		r.parseEnd(m)
	default:
		line = r.parseRow(m)
	}
	return line, m.done()
}

func (r *Reader) explain(text []byte, err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF) && r.unterminated:
		return errors.New("the file is cut off in the middle of this line")
	case bytes.HasPrefix(text, []byte("BATON BACKUP")):
		return errors.New("this is a backup: restore it")
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return errors.New("this is not UTF-8 text: unpack the file, or save it as UTF-8")
	case text[0] != '{' || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is not a whole JSON object: put one object on each line, as `jq -c` does")
	}
	return fmt.Errorf("it is not valid JSON: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
}

func (r *Reader) parseHeader(m *members) *storepb.Format {
	var kind string
	var form, format, partitions uint64
	r.header, r.maxLine = &storepb.Format{}, MaxRowLine
	m.require("baton", m.text("baton", &kind) && kind == "export")
	m.require("version", m.number("version", 32, &form))
	m.require("format", m.number("format", 32, &format))
	m.require("store", m.text("store", &r.header.StoreId) && r.header.StoreId != "")
	m.require("partitions", m.number("partitions", 8, &partitions) && partitions > 0)
	if form > version || format > journal.FormatVersion {
		clear(m.left)
		m.err = fault.NewerFormat.Errorf("the export has version %d and store format %d, and this build of Baton reads up to %d and %d: run a newer build",
			form, format, version, journal.FormatVersion)
	}
	r.header.Version, r.header.Partitions = uint32(format), uint32(partitions)
	return r.header
}

func (r *Reader) parseEnd(m *members) {
	var rows uint64
	m.number("end", 64, &rows)
	if r.ended = true; m.err == nil && rows != uint64(r.taken-2) {
		m.err = fmt.Errorf("the export was written with %d rows, and the file has %d", rows, r.taken-2)
	}
}

func (r *Reader) parseRow(m *members) (line Line) {
	var name string
	m.require("row", m.text("row", &name))
	t := r.tables[name]
	switch {
	case name == subjectKeysRow:
		line.Keys = &storepb.SubjectKeys{}
		m.require("value", m.take("value", r.parser.into(line.Keys.ProtoReflect())))
		return line
	case t == nil:
		if clear(m.left); m.err == nil {
			m.err = fmt.Errorf("this build knows no rows named %.60q", name)
		}
		return line
	}
	line.Key = r.parseKey(m, t)
	if !m.base64("value", &line.Value) && t.Value != nil {
		m.take("value", func(v jsontext.Value) (err error) {
			stored := t.New()
			if err = r.parser.into(stored.ProtoReflect())(v); err == nil {
				line.Value, err = stored.MarshalVT()
			}
			return err
		})
	}
	return line
}

func (r *Reader) parseKey(m *members, t *table.Table) table.Key {
	k := table.Key{Table: t, Parts: make([]table.Part, len(t.Fields))}
	for i, f := range t.Fields {
		m.require(f.Name, parsePart(m, f, &k.Parts[i]))
	}
	var partition uint64
	if home, ok := k.Home(int(r.header.Partitions)); m.number("partition", 8, &partition) {
		k.Partition = keys.Partition(partition)
	} else {
		k.Partition = home
		m.require("partition", ok)
	}
	if m.err == nil && partition >= uint64(r.header.Partitions) {
		m.err = fmt.Errorf("the store has no partition %d", partition)
	}
	return k
}

func parsePart(m *members, f table.Field, part *table.Part) (found bool) {
	switch f.Kind {
	case table.Text, table.Rest:
		var data []byte
		if found = m.base64(f.Name, &data); found {
			part.Text = string(data)
		}
		return found || m.text(f.Name, &part.Text)
	case table.Time:
		var at int64
		found = m.time(f.Name, &at)
		part.Number = uint64(at)
		return found
	case table.Small:
		return m.number(f.Name, 8, &part.Number)
	}
	return m.number(f.Name, 64, &part.Number)
}

func (r *Reader) parseEvent(m *members) *Event {
	e := &Event{Turn: &storepb.Turn{}}
	m.require("stream", m.text("stream", &e.Stream.Name))
	m.require("id", m.text("id", &e.Stream.ID))
	m.require("type", m.text("type", &e.Type))
	e.Protobuf = m.base64("data", &e.Data)
	m.require("data", e.Protobuf || m.take("data", func(v jsontext.Value) (err error) {
		e.Data, err = compact(v)
		return err
	}))
	if m.number("seq", 64, (*uint64)(&e.Seq)) && e.Seq == 0 && m.err == nil {
		m.err = errors.New("a stream counts from 1, and \"seq\" is 0: add 1 to each, or leave them out")
	}
	e.Timed = m.time("time", &e.Turn.Time)
	m.text("correlation_id", &e.Turn.Correlation)
	m.text("causation_id", &e.Turn.Causation)
	m.take("metadata", func(v jsontext.Value) error {
		if json.Unmarshal(v, &e.Turn.Metadata) != nil {
			return errors.New("the value must be an object of strings")
		}
		return nil
	})
	return e
}
