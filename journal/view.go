package journal

import (
	"iter"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
)

// View reads the rows of one partition. It is for one goroutine.
//
// Its first error sticks, and a read that fails finds nothing. Check Err before acting on what was read.
type View interface {
	Partition() keys.Partition
	Get(key string) (value []byte, found bool)
	// Scan yields the rows of a range. A value is valid until the next one is yielded.
	Scan(r keys.Range, order Order) iter.Seq2[string, []byte]
	// Fail records an error that the caller found in what it read.
	Fail(err error)
	Err() error
}

// Order is the direction of a scan.
type Order bool

// The directions.
const (
	Ascending  Order = false
	Descending Order = true
)

// Row is a pointer to a stored type.
type Row[T any] interface {
	*T
	UnmarshalVT([]byte) error
}

// Load returns the row under a key, or nil.
func Load[T any, P Row[T]](v View, key string) *T {
	value, found := v.Get(key)
	if !found {
		return nil
	}
	return decode[T, P](v, key, value)
}

// Rows yields the decoded rows of a range.
func Rows[T any, P Row[T]](v View, r keys.Range, order Order) iter.Seq2[string, *T] {
	return func(yield func(string, *T) bool) {
		for key, value := range v.Scan(r, order) {
			if row := decode[T, P](v, key, value); row == nil || !yield(key, row) {
				return
			}
		}
	}
}

func decode[T any, P Row[T]](v View, key string, value []byte) *T {
	row := new(T)
	if err := P(row).UnmarshalVT(value); err != nil {
		v.Fail(fault.Corrupt.Errorf("the row %q is damaged: %w", key, err))
		return nil
	}
	return row
}
