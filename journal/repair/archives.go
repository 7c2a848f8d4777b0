package repair

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"io"
	"iter"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
)

// EndOfStoreArchive is the last line of a whole store's archive, after the archives of its streams.
const EndOfStoreArchive = `{"baton_archives":"end"}`

// ReadStoreArchive is ReadArchive for the file that closing the books of a whole store writes. It yields stream after stream.
func ReadStoreArchive(from io.Reader, c *messages.Context) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		lines, a := bufio.NewScanner(from), archiveReader{ended: true}
		lines.Buffer(nil, maxArchiveLine)
		for n := 1; lines.Scan(); n++ {
			text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
			if a.ended && string(text) == EndOfStoreArchive {
				return
			} else if a.ended && len(text) > 0 {
				a = archiveReader{sum: sha256.New(), context: c}
			}
			if r, err := a.take(text); err != nil {
				yield(r, fault.Corrupt.Errorf("line %d of the archive: %w", n, err))
				return
			} else if r.Seq > 0 && !yield(r, nil) {
				return
			}
		}
		err := lines.Err()
		if err == nil {
			err = fault.Corrupt.Errorf("the archive is cut short: it lacks its last line")
		}
		yield(journal.Record{}, err)
	}
}
