package keys

import "encoding/binary"

// Erasures names the document of erasures, and the streams of their events.
const Erasures = "$erasures"

// Keyed is the key of the row which says that an embedded store has a key store.
func Keyed() string { return string(Home.table('E')) }

// Subject is the key of a subject's row in the key store and in a backup. It is outside all partitions.
func Subject(subject string) string { return "\xffsubject" + subject }

// Subjects is those rows.
func Subjects() Range { return Under(Subject("")) }

// Seeds is the key of the key store's row of seeds.
const Seeds = "\xffseeds"

const keyNote = "\xffkeynote"

// KeyNote is the key of a journal's note of keys that the key store may not have yet. It is outside all partitions.
func KeyNote(number uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(keyNote), number))
}

// KeyNotes is those rows.
func KeyNotes() Range { return Under(keyNote) }
