// Package keyring hands the codec the keys of personal data, from a bounded cache in front of a key store.
package keyring

import (
	"context"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

// cached bounds the subjects in memory, at about 1 KiB each. The first to come is the first to go, so a use takes no write lock.
const cached = 8192

// MaxSubject is the most bytes that a subject can have.
const MaxSubject = 512

// Patience runs a step on the key store, under a context of its choice, and as often as it likes.
type Patience func(step func(context.Context) error) error

// Within is the patience of a caller.
func Within(ctx context.Context) Patience {
	return func(step func(context.Context) error) error { return step(ctx) }
}

// Ring is a key store and its cache. It implements messages.Keys, and waits for as long as the store does.
type Ring struct {
	Store journal.Keys
	messages.Keys
	era atomic.Pointer[era]
}

// era lasts until an erasure begins or ends. What a slow read brings back goes to the era in which it began,
// so it cannot put a destroyed key back.
type era struct {
	erasures *storepb.Erasures
	cache    *lru.Cache[string, *entry]
	// synced is set once the store is known to show every erasure before the era.
	synced atomic.Bool
}

type entry struct {
	// live may be nil. row has no secret.
	live *messages.Key
	row  *storepb.SubjectKeys
}

// New returns the ring of a store.
func New(store journal.Keys) *Ring {
	r := &Ring{Store: store}
	r.Keys = r.With(Within(context.Background()))
	r.Learn(nil)
	return r
}

// Learn takes the document of erasures. If one has begun or ended, every key in memory is forgotten.
func (r *Ring) Learn(e *storepb.Erasures) {
	if old := r.era.Load(); old == nil || old.erasures.GetBegun() != e.GetBegun() || old.erasures.GetDone() != e.GetDone() {
		cache, _ := lru.New[string, *entry](cached) // It fails only for a size below one.
		r.era.Store(&era{erasures: e, cache: cache})
	}
}

// Erasures counts the erasures that have begun. Whoever keeps decoded values drops them when it changes.
func (r *Ring) Erasures() uint64 { return r.era.Load().erasures.GetBegun() }

// With returns the ring's keys for one who waits otherwise.
func (r *Ring) With(p Patience) messages.Keys { return holder{r, p} }

// CheckSubject returns an error unless subject can have a key.
func CheckSubject(subject string) error {
	if subject == "" || !utf8.ValidString(subject) {
		return fault.Invalid.Errorf("the subject %.60q is empty, or is not valid UTF-8", subject)
	} else if len(subject) > MaxSubject {
		return fault.TooLarge.Errorf("the subject has %d bytes, and the limit is %d", len(subject), MaxSubject)
	}
	return nil
}

type holder struct {
	ring     *Ring
	patience Patience
}

// Current gives a subject no new key while its erasure is under way: a turn may still hold what it read before.
func (h holder) Current(subject string) (*messages.Key, error) {
	era := h.ring.era.Load()
	if open := Open(era.erasures, subject); open != nil {
		return &messages.Key{ID: open.Key}, nil
	} else if e, ok := era.cache.Peek(subject); ok && e.live != nil {
		return e.live, nil
	} else if err := CheckSubject(subject); err != nil {
		return nil, err
	}
	e, err := h.load(era, subject, func(ctx context.Context) (*storepb.SubjectKeys, error) { return h.ring.Store.Provide(ctx, subject) })
	if err != nil {
		return nil, err
	}
	return e.live, nil
}

func (h holder) Find(subject string, id uint64) (*messages.Key, error) {
	era := h.ring.era.Load()
	if open := Open(era.erasures, subject); open != nil && open.Key == id {
		return &messages.Key{ID: id}, nil
	} else if e, ok := era.cache.Peek(subject); ok && e.find(id) != nil {
		return e.find(id), nil
	}
	e, err := h.load(era, subject, func(ctx context.Context) (*storepb.SubjectKeys, error) {
		row, err := h.ring.Store.Get(ctx, subject)
		if err != nil || row.GetLive().GetId() == id || journal.KeyDestroyed(row, id) {
			return row, err
		} else if err := h.ring.Store.Sync(ctx); err != nil { // Another node may just have made it.
			return nil, err
		}
		return h.ring.Store.Get(ctx, subject)
	})
	if err != nil {
		return nil, err
	} else if key := e.find(id); key != nil {
		return key, nil
	}
	return nil, fault.KeyMissing.Errorf("the key %016x of the subject %.60q is not in the key store, and was not erased", id, subject)
}

func (h holder) load(era *era, subject string, read func(context.Context) (*storepb.SubjectKeys, error)) (*entry, error) {
	var row *storepb.SubjectKeys
	err := h.patience(func(ctx context.Context) (err error) {
		if !era.synced.Load() {
			if err := h.ring.Store.Sync(ctx); err != nil {
				return err
			}
			era.synced.Store(true)
		}
		row, err = read(ctx)
		return err
	})
	e := &entry{row: &storepb.SubjectKeys{Destroyed: row.GetDestroyed()}}
	if live := row.GetLive(); live != nil && err == nil {
		e.live, err = messages.NewKey(live.Id, live.Secret)
	}
	if err == nil && row != nil {
		era.cache.Add(subject, e)
	}
	return e, err
}

func (e *entry) find(id uint64) *messages.Key {
	if e.live != nil && e.live.ID == id {
		return e.live
	} else if journal.KeyDestroyed(e.row, id) {
		return &messages.Key{ID: id}
	}
	return nil
}

// Open returns the erasure of a subject that is under way, or nil.
func Open(e *storepb.Erasures, subject string) *storepb.Erasure {
	if i := slices.IndexFunc(e.GetOpen(), func(o *storepb.Erasure) bool { return o.Subject == subject }); i >= 0 {
		return e.Open[i]
	}
	return nil
}
