package lines

import (
	"bufio"
	"io"

	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/transfer/table"
)

// Writer writes an export.
type Writer struct {
	to         *bufio.Writer
	partitions int
	line       formatter
	parts      []table.Part
	rows       uint64
}

// NewWriter begins an export of a store.
func NewWriter(to io.Writer, store *storepb.Format) *Writer {
	w := &Writer{to: bufio.NewWriterSize(to, 256<<10), partitions: int(store.Partitions)}
	header := object("{").text("baton", "export").name("version").number(version).name("format").number(uint64(store.Version))
	_ = w.write(header.text("store", store.StoreId).name("partitions").number(uint64(store.Partitions))) // End has the error too.
	return w
}

func (w *Writer) write(line object) error {
	w.line.object = append(line, '}', '\n')
	_, err := w.to.Write(w.line.object)
	return err
}

func (w *Writer) begin(row string) object {
	w.rows++
	return append(w.line.object[:0], '{').text("row", row)
}

// Row writes a row of a table.
func (w *Writer) Row(t *table.Table, key string, value []byte) error {
	k, err := t.Parse(key, w.parts)
	if w.parts = k.Parts; err != nil {
		return err
	}
	line := w.begin(t.Name)
	if home, ok := k.Home(w.partitions); !ok || home != k.Partition {
		line = line.name("partition").number(uint64(k.Partition))
	}
	for i, f := range t.Fields {
		switch part := k.Parts[i]; f.Kind {
		case table.Text, table.Rest:
			line = line.text(f.Name, part.Text)
		case table.Time:
			line = line.name(f.Name).time(int64(part.Number))
		default:
			line = line.name(f.Name).number(part.Number)
		}
	}
	if len(value) == 0 {
		return w.write(line)
	}
	if t.Value != nil {
		if stored := t.New(); stored.UnmarshalVT(value) == nil {
			w.line = formatter{object: line.name("value")}
			if w.line.message(stored.ProtoReflect()); !w.line.inexact {
				return w.write(w.line.object)
			}
		}
	}
	return w.write(line.name("value" + base64Suffix).base64(value))
}

// Keys writes a row of the key store.
func (w *Writer) Keys(row *storepb.SubjectKeys) error {
	w.line = formatter{object: w.begin(subjectKeysRow).name("value")}
	w.line.message(row.ProtoReflect())
	return w.write(w.line.object)
}

// End writes the last line.
func (w *Writer) End() error {
	_ = w.write(object("{").name("end").number(w.rows)) // Flush has the error too.
	return w.to.Flush()
}
