package journal

import (
	"cmp"
	"crypto/sha512"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

const seedSize = 32

type seed = storepb.KeySeeds_Seed

// seeds spares a new subject's key an fsync of its own.
//
// The key is derived from its ID and a seed that the key store has made durable before. The journal's next commit
// notes the subject, the ID and the seed's ID, none of which is secret. So after a crash, the key can be derived again.
// Each write to the key store takes all the keys so far and a new seed, and drops the seeds that no other key comes from.
type seeds struct {
	// inUse is nil from the start, and from a sweep, until the key store's next write.
	inUse *seed
	// unnoted has the keys that the journal's next commit notes.
	unnoted []*storepb.KeyNote
	// The journal has the notes from firstNote up to nextNote. Before neededNote, the key store has their keys.
	firstNote, neededNote, nextNote uint64
}

func drawSeed() *seed { return &seed{Id: drawID(), Secret: draw(seedSize)} }

func keptSeeds(some ...*seed) *storepb.KeySeeds {
	return &storepb.KeySeeds{Seeds: slices.DeleteFunc(some, func(s *seed) bool { return s == nil })}
}

// derive hashes an input of fixed length, so no key tells anything of the seed or of another key.
func derive(from *seed, id uint64) *storepb.SubjectKeys_Live {
	secret := sha512.Sum512(binary.BigEndian.AppendUint64(append(make([]byte, 0, seedSize+8), from.Secret...), id))
	return &storepb.SubjectKeys_Live{Id: id, Secret: secret[:]}
}

// give returns a new key for a subject.
func (s *seeds) give(subject string) *storepb.SubjectKeys_Live {
	if len(s.unnoted) == 0 || s.unnoted[len(s.unnoted)-1].Seed != s.inUse.Id {
		s.unnoted = append(s.unnoted, &storepb.KeyNote{Seed: s.inUse.Id})
	}
	note, key := s.unnoted[len(s.unnoted)-1], derive(s.inUse, drawID())
	note.Subjects, note.Ids = append(note.Subjects, subject), append(note.Ids, key.Id)
	return key
}

// addNotes has a commit of the journal note the new keys, and delete the notes that are not needed any more.
func (k *LocalKeys) addNotes(to *pebble.Batch) (err error) {
	if k == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	s := &k.seeds
	for ; s.firstNote < s.neededNote; s.firstNote++ {
		err = errors.Join(err, add(to, keys.KeyNote(s.firstNote), nil, true))
	}
	for _, note := range s.unnoted {
		value, unfit := note.MarshalVT()
		err = errors.Join(err, unfit, add(to, keys.KeyNote(s.nextNote), value, false))
		s.nextNote++
	}
	s.unnoted = nil
	return err
}

// recoverNoted derives the keys that the journal has noted and the key store lacks. They wait as owed rows,
// so the next commit stores them before it deletes their notes. A note whose seed is gone has been stored.
func (k *LocalKeys) recoverNoted() error {
	if k.current == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	journal, store := &reader{from: k.journal.db}, &reader{from: k.current.db}
	kept, s := Load[storepb.KeySeeds](store, keys.Seeds).GetSeeds(), &k.seeds
	for key, note := range Rows[storepb.KeyNote](journal, keys.KeyNotes(), Ascending) {
		if s.nextNote == 0 {
			s.firstNote = keys.LastNumber(key)
		}
		s.nextNote = keys.LastNumber(key) + 1
		if i := slices.IndexFunc(kept, func(s *seed) bool { return s.Id == note.Seed }); i >= 0 {
			if err := k.recoverNote(note, kept[i]); err != nil {
				return err
			}
		}
	}
	s.neededNote = s.nextNote
	return cmp.Or(journal.err, store.err)
}

func (k *LocalKeys) recoverNote(note *storepb.KeyNote, from *seed) error {
	if len(note.Ids) != len(note.Subjects) {
		return fault.Corrupt.Errorf("a note of keys is damaged")
	}
	for i, subject := range note.Subjects {
		old, err := k.get(subject)
		if err != nil {
			return err
		}
		merged, clash := mergeKeys(old, &storepb.SubjectKeys{Subject: subject, Live: derive(from, note.Ids[i])})
		if clash {
			return fault.Corrupt.Errorf("the journal and the key store have different keys for the subject %.60q", subject)
		} else if merged != nil {
			k.waiting[subject] = k.owe(merged)
		}
	}
	return nil
}
