package journal

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// A backup is a header and one Zstandard frame.
//
//	header  backupMagic, then the backup's version and the store's format, each as 4 bytes, big-endian
//	frame   every row in order, as key and value, each preceded by its length as a uvarint;
//	        an empty key, which marks the end; the SHA-256 of the header and of all before it in the frame
const (
	backupMagic   = "BATON BACKUP\n"
	backupVersion = 1
	backupWindow  = 4 << 20
	backupBuffer  = 64 << 10
	// backupField is above any key or value that Pebble is given, and bounds what a damaged length can ask for.
	backupField = 1 << 30
)

// WriteBackup writes the partitions of the views, and then the keys and the format, unless they are nil.
// The keys are read last, so they cover every value in the views.
func WriteBackup(ctx context.Context, to io.Writer, format *storepb.Format, views []View, subjects Keys) error {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte(backupMagic), backupVersion), FormatVersion)
	frame, err := zstd.NewWriter(to, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(backupWindow), zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return err
	}
	if _, err := to.Write(header); err != nil {
		return err
	}
	sum := sha256.New()
	sum.Write(header)
	rows := bufio.NewWriterSize(io.MultiWriter(frame, sum), backupBuffer)
	for _, v := range views {
		for key, value := range v.Scan(v.Partition().All(), Ascending) {
			if err := errors.Join(ctx.Err(), writeRow(rows, key, value)); err != nil {
				return err
			}
		}
		if err := v.Err(); err != nil {
			return err
		}
	}
	if err := writeKeys(ctx, rows, subjects); err != nil {
		return err
	}
	if format != nil {
		value, err := format.MarshalVT()
		if err = errors.Join(err, writeRow(rows, keys.Format, value)); err != nil {
			return err
		}
	}
	if err := errors.Join(rows.WriteByte(0), rows.Flush()); err != nil {
		return err
	}
	if _, err := frame.Write(sum.Sum(nil)); err != nil {
		return err
	}
	return frame.Close()
}

func writeKeys(ctx context.Context, to *bufio.Writer, from Keys) error {
	if from == nil {
		return nil
	}
	return from.Each(ctx, func(row *storepb.SubjectKeys) error {
		value, err := row.MarshalVT()
		return errors.Join(err, writeRow(to, keys.Subject(row.Subject), value))
	})
}

// writeRow checks only its last write, since a bufio.Writer keeps its first error.
func writeRow(to *bufio.Writer, key string, value []byte) error {
	_, _ = to.Write(binary.AppendUvarint(to.AvailableBuffer(), uint64(len(key))))
	_, _ = to.WriteString(key)
	_, _ = to.Write(binary.AppendUvarint(to.AvailableBuffer(), uint64(len(value))))
	_, err := to.Write(value)
	return err
}

// CheckBackup reads a backup to its end. It returns ErrCorrupt if that is cut or damaged,
// and ErrNewerFormat if a later release wrote it.
func CheckBackup(from io.Reader) error {
	return readBackup(from, func(string, []byte) error { return nil })
}

// readBackup hands take each row. They can be trusted only once it has returned nil.
func readBackup(from io.Reader, take func(key string, value []byte) error) error {
	source := &backupSource{Reader: from}
	header, err := readBackupHeader(source)
	if err != nil {
		return err
	}
	frame, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(backupWindow))
	if err != nil {
		return err
	}
	defer frame.Close()
	sum := sha256.New()
	sum.Write(header)
	rows := backupRows{bufio.NewReaderSize(frame, backupBuffer), bufio.NewWriter(sum), sum}
	for {
		key, value, err := rows.next()
		if err != nil {
			return source.explain(err)
		} else if key == "" {
			return source.explain(rows.finish())
		}
		if err := take(key, value); err != nil {
			return err
		}
	}
}

func readBackupHeader(source *backupSource) ([]byte, error) {
	header := make([]byte, len(backupMagic)+8)
	n, err := io.ReadFull(source, header)
	if !bytes.HasPrefix([]byte(backupMagic), header[:min(n, len(backupMagic))]) {
		return nil, fault.Corrupt.Errorf("this is not a Baton backup: if it is an export, use import")
	} else if err != nil {
		return nil, source.explain(err)
	}
	version, format := binary.BigEndian.Uint32(header[len(backupMagic):]), binary.BigEndian.Uint32(header[len(backupMagic)+4:])
	if version > backupVersion || format > FormatVersion {
		return nil, fault.NewerFormat.Errorf("the backup has version %d and store format %d, and this build of Baton reads up to %d and %d: run a newer build",
			version, format, backupVersion, FormatVersion)
	}
	return header, nil
}

// backupSource tells a failure to read from a fault in what was read.
type backupSource struct {
	io.Reader
	err error
}

func (s *backupSource) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && err != io.EOF {
		s.err = err
	}
	return n, err
}

func (s *backupSource) explain(err error) error {
	switch {
	case err == nil || s.err != nil:
		return s.err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return fault.Corrupt.Errorf("the backup is cut short: its end marker is missing")
	}
	return fault.Corrupt.Errorf("the backup is damaged: %w", err)
}

type backupRows struct {
	from *bufio.Reader
	// summed is the buffer in front of sum.
	summed *bufio.Writer
	sum    hash.Hash
}

// next returns a row, or an empty key at the end marker.
func (r backupRows) next() (key string, value []byte, err error) {
	k, err := r.field()
	if err != nil || len(k) == 0 {
		return "", nil, err
	}
	value, err = r.field()
	return string(k), value, err
}

func (r backupRows) field() ([]byte, error) {
	size, err := binary.ReadUvarint(r.from)
	if err != nil {
		return nil, err
	} else if size > backupField {
		return nil, errors.New("a row has an impossible length")
	}
	// It grows with the bytes that are really there, not with what the length claims.
	field := make([]byte, 0, min(size, backupBuffer))
	for left := int(size); left > 0; {
		piece, err := r.from.Peek(min(left, backupBuffer))
		if err != nil {
			return nil, err
		}
		field, left = append(field, piece...), left-len(piece)
		_, _ = r.from.Discard(len(piece)) // They are buffered.
	}
	_, _ = r.summed.Write(binary.AppendUvarint(r.summed.AvailableBuffer(), size)) // A hash never fails.
	_, _ = r.summed.Write(field)
	return field, nil
}

func (r backupRows) finish() error {
	rest, err := io.ReadAll(io.LimitReader(r.from, sha256.Size+1))
	if err = errors.Join(err, r.summed.Flush()); err == nil && !bytes.Equal(rest, r.sum.Sum(nil)) {
		return errors.New("its checksum is wrong")
	}
	return err
}
