package journal

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// Keys is a store of the keys of personal data, one row for each subject. It is apart from the journal and its log,
// so that it can be rewritten whole. Nothing may change a row that it returns or is given.
type Keys interface {
	// Get returns a subject's row, or nil. It shows all that was written before the last Sync, and may miss
	// what another node has written since.
	Get(ctx context.Context, subject string) (*storepb.SubjectKeys, error)
	// Update stores what change makes of a subject's row, unless that is nil, and returns the row as it then is.
	// change may run again, and so must return nil for a row that has had it.
	// The row is durable before any later commit of the journal is.
	Update(ctx context.Context, subject string, change func(*storepb.SubjectKeys) *storepb.SubjectKeys) (*storepb.SubjectKeys, error)
	// Provide returns a subject's row, once it has given that a live key if it had none.
	// The key is durable no later than the journal's next commit.
	Provide(ctx context.Context, subject string) (*storepb.SubjectKeys, error)
	// Sync makes all that has been written durable, and visible to Get.
	Sync(ctx context.Context) error
	// Each visits every row that was there when it began. A row that changes meanwhile may come twice.
	Each(ctx context.Context, visit func(*storepb.SubjectKeys) error) error
	// Sweep copies the rows to a fresh store and removes the old one, with whatever that has kept of keys
	// that were destroyed before Sweep began. It tells progress how many rows it has copied.
	Sweep(ctx context.Context, progress func(rows int)) error
}

// DrawKey is the change that gives a subject a random key, unless it has a live one.
func DrawKey(subject string) func(*storepb.SubjectKeys) *storepb.SubjectKeys {
	return func(old *storepb.SubjectKeys) *storepb.SubjectKeys {
		if old.GetLive() != nil {
			return nil
		}
		return &storepb.SubjectKeys{Subject: subject, Live: &storepb.SubjectKeys_Live{Id: drawID(), Secret: draw(messages.SecretSize)}, Destroyed: old.GetDestroyed()}
	}
}

func draw(size int) []byte {
	random := make([]byte, size)
	_, _ = rand.Read(random) // It never fails.
	return random
}

func drawID() uint64 { return binary.BigEndian.Uint64(draw(8)) }

// LoadKeys merges a row from a backup, an export or a list of erasures into a store. It can be repeated, and
// a key that either side has destroyed is destroyed. It returns ErrConflict if two keys would be live.
func LoadKeys(ctx context.Context, into Keys, row *storepb.SubjectKeys) error {
	if row.GetSubject() == "" || row.Live != nil && len(row.Live.Secret) != messages.SecretSize {
		return fault.Invalid.Errorf("the keys of %.60q have no subject, or a secret of the wrong size", row.GetSubject())
	}
	clash := false
	_, err := into.Update(ctx, row.Subject, func(old *storepb.SubjectKeys) (merged *storepb.SubjectKeys) {
		merged, clash = mergeKeys(old, row)
		return merged
	})
	if err == nil && clash {
		return fault.Conflict.Errorf("the store has another key for the subject %.60q", row.Subject)
	}
	return err
}

// DestroyKey destroys the key that an erasure names, or keeps it from ever being loaded.
func DestroyKey(ctx context.Context, in Keys, e *storepb.Erasure) error {
	destroyed := &storepb.SubjectKeys_Destroyed{Id: e.Key, Time: e.Time, IdempotencyKey: e.IdempotencyKey}
	return LoadKeys(ctx, in, &storepb.SubjectKeys{Subject: e.Subject, Destroyed: []*storepb.SubjectKeys_Destroyed{destroyed}})
}

// mergeKeys returns nil if there is nothing to store.
func mergeKeys(old, row *storepb.SubjectKeys) (merged *storepb.SubjectKeys, clash bool) {
	merged = &storepb.SubjectKeys{Subject: row.Subject, Destroyed: slices.Clone(old.GetDestroyed())}
	for _, d := range row.Destroyed {
		if !KeyDestroyed(merged, d.Id) {
			merged.Destroyed = append(merged.Destroyed, d)
		}
	}
	for _, live := range []*storepb.SubjectKeys_Live{old.GetLive(), row.Live} {
		switch {
		case live == nil || KeyDestroyed(merged, live.Id):
		case merged.Live == nil:
			merged.Live = live
		case merged.Live.Id != live.Id || !bytes.Equal(merged.Live.Secret, live.Secret):
			return nil, true
		}
	}
	if merged.Live == old.GetLive() && len(merged.Destroyed) == len(old.GetDestroyed()) {
		return nil, false
	}
	return merged, false
}

// KeyDestroyed reports whether a row lists a key as destroyed.
func KeyDestroyed(row *storepb.SubjectKeys, id uint64) bool {
	return slices.ContainsFunc(row.GetDestroyed(), func(d *storepb.SubjectKeys_Destroyed) bool { return d.Id == id })
}
