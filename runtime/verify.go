package runtime

import (
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime/internal/verify"
)

// Verified is what Verify has read and found.
//
//	Rows, Streams, Records, Instances  how many it checked
//	Faults                             how many faults it found
//	Damage                             the first hundred of them, each with its Check, Partition and Text
type Verified = verify.Report

// VerifyOptions are Verify's settings. The zero value is right for most uses.
type VerifyOptions struct {
	// FS is the file system. Nil is the operating system's.
	FS vfs.FS
	// Progress, if set, is told how many of the partitions are done.
	Progress func(done, total int)
}

// Verify checks that the store in dir is whole: its sequences, feed, indexes, counts, timers, calls, inboxes,
// outboxes and rollouts. No node may have it open. It works on any app's store, in bounded memory, and changes nothing.
// If it finds damage it returns ErrCorrupt, with the details in the result.
func Verify(ctx context.Context, dir string, o VerifyOptions) (v Verified, err error) {
	if o.Progress == nil {
		o.Progress = func(int, int) {}
	}
	err = journal.ReadClosed(ctx, dir, o.FS, func(views []journal.View) (err error) {
		v, err = verify.Check(ctx, views, o.Progress)
		return err
	})
	return v, errors.Join(err, damageOf(v))
}

func damageOf(v Verified) error {
	if v.Faults == 0 {
		return nil
	}
	return fault.Corrupt.Errorf("the store is damaged, with %d faults in all. The first is in %s", v.Faults, v.Damage[0])
}
