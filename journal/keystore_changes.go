package journal

import (
	"context"
	"crypto/rand"

	"github.com/baton/baton/messages/storepb"
)

// maxChanged bounds what is remembered for a follower that may have gone away.
const maxChanged = 1 << 18

// Changes implements Keys. It knows only the last cursor that it gave out.
func (k *LocalKeys) Changes(ctx context.Context, cursor string, visit func(*storepb.SubjectKeys) error) (string, error) {
	next := rand.Text()
	k.mu.Lock()
	changed, known := k.changed, k.changed != nil && k.cursor == cursor
	k.changed, k.cursor = map[string]bool{}, next
	k.mu.Unlock()
	if !known {
		return next, k.Each(ctx, visit)
	} else if err := k.sync(); err != nil {
		return "", err
	}
	for subject := range changed {
		row, err := k.Get(ctx, subject)
		if err == nil {
			err = visit(row)
		}
		if err != nil {
			return "", err
		}
	}
	return next, nil
}

func (k *LocalKeys) noteChange(subject string) {
	if len(k.changed) >= maxChanged {
		k.changed = nil
	} else if k.changed != nil {
		k.changed[subject] = true
	}
}
