package journal

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/baton/baton/internal/fault"
)

// scratch is where a generation's files wait to be cloned. No generation has this number, so Open removes what a crash leaves.
const scratch = "0"

// CloneInto gives a store that has no keys yet all of these, with the destroyed ones that the next sweep would remove.
// It links the files where it can, so that its time does not grow with the subjects. It can be repeated.
func (k *LocalKeys) CloneInto(to *LocalKeys) error {
	k.sweeping.Lock()
	defer k.sweeping.Unlock()
	if err := k.sync(); err != nil {
		return err
	}
	from := k.track(nil)
	if from == nil {
		return nil
	}
	to.syncing.Lock()
	defer to.syncing.Unlock()
	if to.current == nil {
		if err := errors.Join(k.cloneFiles(from, to.home), k.home.keepOnly(from.number)); err != nil {
			return err
		}
		first, err := to.home.open(1, true)
		if err == nil {
			err = to.begin(first)
		}
		if err != nil {
			return err
		}
	}
	return to.create()
}

func (k *LocalKeys) cloneFiles(from *generation, to keyHome) error {
	if !from.enter() {
		return fault.Closed
	}
	defer from.readers.Done()
	here, there := k.home.options.FS, to.options.FS
	source, target := k.home.path(scratch), there.PathJoin(to.path("1"), "journal")
	if err := from.guard.run(func() error { return from.db.Checkpoint(source, pebble.WithFlushedWAL()) }); err != nil {
		return k.failing(err)
	} else if err := there.RemoveAll(to.path("1")); err != nil {
		return err
	}
	return CloneFiles(here, source, there, target)
}
